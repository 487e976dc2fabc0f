"""Spares the garbage collector from walking, again and again, what lives until the end."""

import atexit
import gc


def pytest_sessionstart() -> None:
    gc.freeze()  # the modules and the kits


def pytest_collection_finish() -> None:
    gc.freeze()  # the keys and the collected tests
    atexit.register(gc.freeze)  # the reports, once nothing is left to run
