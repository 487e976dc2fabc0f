"""Supplies the API key for each call, and keeps every secret out of what is stored."""

import subprocess
import time
from collections.abc import Iterable
from threading import Lock

from .budget import StopError
from .settings import Settings

TOKEN_LIFE = 300
"""The seconds for which a token from RECON_KEY_COMMAND is used before a new one is fetched."""
COMMAND_DEADLINE = 60
SHORTEST_SECRET = 8
"""The length below which a secret is not removed from text. Otherwise a placeholder API key such as
"none" would remove that word from every reply."""


def redacted(text: str, secrets: Iterable[str], shortest: int = SHORTEST_SECRET) -> str:
    """Replaces each secret in the text, since servers echo API keys, above all in their errors."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= shortest:
            text = text.replace(secret, "[redacted]")
    return text


class Credentials:
    """The API key of one server, which is either fixed or a token from RECON_KEY_COMMAND."""

    def __init__(self, settings: Settings) -> None:
        self._command = settings.key_command
        self._key = settings.api_key.get_secret_value()
        self._keys = [self._key]
        """Every API key that has been in use, so that expired tokens are redacted too."""
        self._header_words: list[str] = []
        for value in settings.headers.values():
            self._header_words += value.get_secret_value().split()
        self._expires = 0.0
        self._lock = Lock()

    def api_key(self) -> str:
        """Gives the API key, after fetching a new token if the last has expired."""
        with self._lock:
            if self._command and time.monotonic() >= self._expires:
                self._key = self._run_command()
                self._keys.append(self._key)
                self._expires = time.monotonic() + TOKEN_LIFE
            return self._key

    def expire(self) -> None:
        """Marks the token as expired, so that the next call fetches a new one."""
        self._expires = 0

    def _run_command(self) -> str:
        try:
            process = subprocess.run(
                self._command, shell=True, capture_output=True, text=True, timeout=COMMAND_DEADLINE
            )
        except subprocess.TimeoutExpired:
            raise StopError(f"RECON_KEY_COMMAND took more than {COMMAND_DEADLINE} s") from None
        token = process.stdout.strip()
        if process.returncode:
            raise StopError(
                f"RECON_KEY_COMMAND exited with {process.returncode}: run it to see why"
            )
        if not (token and token.isascii() and token.isprintable()):
            raise StopError("RECON_KEY_COMMAND must print one token, and nothing else")
        return token

    def redact(self, text: str, shortest_key: int = SHORTEST_SECRET) -> str:
        return redacted(redacted(text, self._keys, shortest_key), self._header_words)
