"""One attempt at one call: streamed, within a total deadline, and with no redirect followed."""

import asyncio
import json
import ssl
import time
from contextlib import suppress
from decimal import Decimal
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx
import truststore

from ..core.calls import FAILED_CALLS, Reply, Request
from ..core.errors import ReconError
from ..core.models import Json
from . import tracing
from .credentials import Credentials
from .prices import Price
from .providers import PROVIDERS, Received, endpoint
from .receipts import price_of, reply_from
from .rejections import BILLING, NO_CREDIT, Attempt, rejected, with_advice
from .settings import Settings

MAX_RESPONSE_BYTES = 64_000_000


def _proxy(settings: Settings) -> str | None:
    """A proxy would take a packet for a loopback server off the machine."""
    address = urlsplit(settings.url)
    if settings.loopback or proxy_bypass(address.netloc):
        return None
    proxy = getproxies().get(address.scheme) or getproxies().get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


class Client:
    """Calls one server, for any of its models."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.provider = settings, PROVIDERS[settings.provider]
        self.credentials = Credentials(settings)
        self._prices: dict[str, Price] = {}
        try:
            self.http = httpx.AsyncClient(
                timeout=httpx.Timeout(None, connect=15),
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=8),
                verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                proxy=_proxy(settings),
                trust_env=False,
            )
        except (ValueError, httpx.InvalidURL):
            raise ReconError(
                "the proxy in HTTPS_PROXY or ALL_PROXY is no http, https or socks5 address"
            ) from None

    def price(self, settings: Settings) -> Price:
        return self._prices.setdefault(f"{settings.model} {settings.rate}", price_of(settings))

    async def attempt(
        self, settings: Settings, request: Request, ceiling: int, key: str
    ) -> Attempt:
        with tracing.span(settings, ceiling) as finish:
            attempt = self._redacted(await self._attempt(settings, request, ceiling, key))
            finish(attempt.reply)
        return attempt

    async def _attempt(
        self, settings: Settings, request: Request, ceiling: int, key: str
    ) -> Attempt:
        received, started = Received(), time.monotonic()
        body = self.provider.body(settings, request, ceiling)
        body |= self.provider.streaming if settings.streams else {}
        attempt = failure = None
        try:
            async with asyncio.timeout(self.settings.deadline):
                attempt = await self._exchange(body, key, received)
        except TimeoutError:
            failure = "timed-out", f"no whole reply within {self.settings.deadline:g} s"
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            cause = f"cannot connect to {self.settings.host}: {error}"
            attempt = Attempt(
                Reply(stop="call-failed", error=cause, cost_usd=Decimal(0)),
                retry=True,
                unreachable=True,
            )
        except httpx.HTTPError as error:
            failure = (
                "no-finish" if received.parts else "call-failed",
                f"{type(error).__name__}: {error}",
            )
        except (ValueError, TypeError, AttributeError) as error:
            received.error = (
                f"the response is not in the {self.settings.provider} format: "
                f"{type(error).__name__}"
            )
        if attempt is None:
            reply = reply_from(
                self.provider, received, self.price(settings), request.system + request.user
            )
            if failure and not received.raw_stop:
                reply.stop, reply.error = failure
            if reply.stop in FAILED_CALLS and received.billed is None:
                reply.cost_usd = None  # its usage is only that of the stream's start
            attempt = Attempt(reply, retry=reply.stop in FAILED_CALLS)
            if received.error and BILLING.search(json.dumps(received.error)):
                attempt.fatal = NO_CREDIT
            elif "invalid_request_error" in json.dumps(received.error):  # a 400, sent as a 200
                attempt.retry, attempt.status = False, 400
                reply.error = with_advice(reply.error or "")
        attempt.reply.latency = round(time.monotonic() - started, 3)
        return attempt

    def _redacted(self, attempt: Attempt) -> Attempt:
        reply = attempt.reply
        # A placeholder key such as "none" must not eat words out of a reply.
        reply.text = self.credentials.redact(reply.text, shortest=8)
        reply.error = reply.error and self.credentials.redact(reply.error)[:500]
        reply.model = reply.model and self.credentials.redact(reply.model, shortest=8)
        reply.raw_stop = reply.raw_stop and self.credentials.redact(reply.raw_stop, shortest=8)
        return attempt

    async def _exchange(self, body: Json, key: str, received: Received) -> Attempt | None:
        headers = self.provider.headers(self.settings, key)
        headers |= {name: value.get_secret_value() for name, value in self.settings.headers.items()}
        async with self.http.stream(
            "POST", endpoint(self.settings), json=body, headers=headers
        ) as response:
            streamed = response.is_success and "json" not in response.headers.get(
                "content-type", ""
            )
            pending, size = bytearray(), 0
            # Lines are split as bytes: httpx would also split on U+2028 inside a JSON string.
            async for chunk in response.aiter_bytes():
                if (size := size + len(chunk)) > MAX_RESPONSE_BYTES:
                    raise httpx.ReadError(
                        f"the response is larger than {MAX_RESPONSE_BYTES:,} bytes"
                    )
                pending += chunk
                if streamed and b"\n" in chunk:
                    *lines, pending = pending.split(b"\n")
                    for line in lines:
                        if self._feed(line, received):
                            return None
            if not response.is_success:
                return rejected(response, pending.decode(errors="replace"))
            if streamed:
                with suppress(ValueError):  # a stream that was cut ends in half an event
                    self._feed(pending, received)
            else:
                self.provider.feed(json.loads(pending), received)
        return None

    def _feed(self, line: bytearray, received: Received) -> bool:
        """Whether the line ends the stream."""
        data = line[5:].strip() if line.startswith(b"data:") else b""
        if data and data != b"[DONE]":
            event = json.loads(data)
            self.provider.feed(event, received)
            return bool(event.get("type") == "message_stop")
        return data == b"[DONE]"
