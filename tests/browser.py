"""A running board, and a real browser to look at it."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

ATTACK = "<img src=x onerror=document.title='owned'>"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@contextmanager
def chromium():
    names = ["chromium", "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        pytest.skip("needs Chromium on PATH, which .ci/run installs")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=QUIET) as browser,
    ):
        yield browser


def address_of(process):
    return re.search(r"http://[\d.:]+", process.stdout.readline())[0]


@contextmanager
def board(project, *options):
    with project.start("recon_pytest", "board", "--port=0", *options) as process:
        try:
            yield address_of(process)
        finally:
            process.terminate()


def upload(page, url, paths):
    """Starts a review, and stays on the page that the board then shows."""
    page.goto(f"{url}/review")
    page.set_input_files("input[type=file]", sorted(paths))
    page.get_by_role("button", name="Review these files").click()
    page.wait_for_url(re.compile("id="))


def drop(page, url, paths):
    """Starts a review, and goes to its queue."""
    upload(page, url, paths)
    if "/review/map" in page.url:
        page.get_by_role("link", name="Decide").click()


def is_cut(page):
    """Whether anything runs off the page, or out of a box that scrolls sideways."""
    return page.evaluate(
        """[...document.querySelectorAll('main *:not(input, select, option, svg *)')].some(
            each => each.getBoundingClientRect().right > innerWidth + 1)"""
    )
