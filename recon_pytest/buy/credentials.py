"""The key for each call, and keeping every secret out of what is stored."""

import asyncio
import subprocess
import time

from .budget import StopError
from .settings import Settings

TOKEN_LIFE, COMMAND_DEADLINE = 300, 60


class Credentials:
    def __init__(self, settings: Settings) -> None:
        self._command, self._key = settings.key_command, settings.api_key.get_secret_value()
        headers = (value.get_secret_value() for value in settings.headers.values())
        self._keys = {self._key}
        self._words = {word for value in headers for word in value.split()}
        self._expires, self._lock = 0.0, asyncio.Lock()

    async def key(self) -> str:
        async with self._lock:
            if self._command and time.monotonic() >= self._expires:
                self._key = await asyncio.to_thread(self._run_command)
                self._keys.add(self._key)
                self._expires = time.monotonic() + TOKEN_LIFE
        return self._key

    def expire(self) -> bool:
        """Gives whether a fresh token can be had."""
        self._expires = 0
        return bool(self._command)

    def _run_command(self) -> str:
        try:
            done = subprocess.run(
                self._command, shell=True, capture_output=True, text=True, timeout=COMMAND_DEADLINE
            )
        except subprocess.TimeoutExpired:
            raise StopError(f"RECON_KEY_COMMAND took more than {COMMAND_DEADLINE} s") from None
        token = done.stdout.strip()
        if done.returncode:
            raise StopError(f"RECON_KEY_COMMAND exited with {done.returncode}: run it to see why")
        if not (token and token.isascii() and token.isprintable()):
            raise StopError("RECON_KEY_COMMAND must print one token, and nothing else")
        return token

    def redact(self, text: str, shortest: int = 1) -> str:
        """Servers echo keys, above all in their errors."""
        secrets = [key for key in self._keys if len(key) >= shortest]
        secrets += (word for word in self._words if len(word) >= max(shortest, 8))
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "[redacted]")
        return text
