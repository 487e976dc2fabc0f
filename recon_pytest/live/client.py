"""One attempt at one call: streamed, within a total deadline, and with no redirect followed."""

import asyncio
import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from email.utils import parsedate_to_datetime

import httpx

from ..core.calls import Reply, Request
from ..store.runs import FAILED_CALLS
from .providers import PROVIDERS, Received, endpoint
from .receipts import error_text, price_of, reply_from
from .settings import Settings

MAX_RESPONSE_BYTES = 64_000_000
LONGEST_WAIT = 120
_BILLING = re.compile(
    r"insufficient_quota|credit_balance|billing_not_active|spend_limit|credit balance|usage limits"
)


@dataclass
class Attempt:
    reply: Reply
    retry: bool = False
    wait: float | None = None
    throttled: bool = False
    fatal: str | None = None
    """Why no further call can succeed."""
    unreachable: bool = False


def _retry_after(headers: httpx.Headers) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _rejected(response: httpx.Response, body: str) -> Attempt:
    status, message = response.status_code, body
    with suppress(ValueError, KeyError, TypeError):
        message = error_text(json.loads(body)["error"])
    filtered = status == 400 and "content_filter" in body
    reply = Reply(
        stop="refused" if filtered else "call-failed",
        error=f"HTTP {status}: {message}",
        cost_usd=Decimal(0),
    )
    attempt = Attempt(reply, wait=_retry_after(response.headers), throttled=status in (429, 529))
    by_status = status in (408, 409, 429) or status >= 500
    attempt.retry = {"true": True, "false": False}.get(
        response.headers.get("x-should-retry"), by_status
    )
    if status == 402 or _BILLING.search(body):
        attempt.fatal = "the account's quota or credit is used up"
    elif status in (401, 403):
        attempt.fatal = "the server rejected the key: check RECON_API_KEY"
    elif status == 404:
        attempt.fatal = (
            "the server has no such model or address: check RECON_MODEL and RECON_BASE_URL"
        )
    elif response.is_redirect:
        attempt.fatal = (
            "the server redirects, and a key is never sent on: set RECON_BASE_URL to the final "
            "address"
        )
    elif (attempt.wait or 0) > LONGEST_WAIT:
        attempt.fatal = f"the server asks for a wait of {attempt.wait:.0f} s"
    return attempt


class Client:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.provider, self.price = (
            settings,
            PROVIDERS[settings.provider],
            price_of(settings),
        )
        self.http = httpx.AsyncClient(
            timeout=httpx.Timeout(None, connect=15),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=8),
            trust_env=not settings.loopback,  # a proxy would take a local packet off the machine
        )

    async def attempt(self, request: Request, ceiling: int) -> Attempt:
        received, started = Received(), time.monotonic()
        body = self.provider.body(self.settings, request, ceiling) | self.provider.streaming
        attempt = failure = None
        try:
            async with asyncio.timeout(self.settings.deadline):
                attempt = await self._exchange(body, received)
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
            reply = reply_from(self.provider, received, self.price, request.system + request.user)
            if failure and not received.raw_stop:
                reply.stop, reply.error = failure
            if reply.stop in FAILED_CALLS and received.billed is None:
                reply.cost_usd = None  # its usage is only that of the stream's start
            attempt = Attempt(reply, retry=reply.stop in FAILED_CALLS)
            if received.error and _BILLING.search(json.dumps(received.error)):
                attempt.fatal = "the account's quota or credit is used up"
        attempt.reply.latency = round(time.monotonic() - started, 3)
        return self._redacted(attempt)

    def _redacted(self, attempt: Attempt) -> Attempt:
        reply = attempt.reply
        # A placeholder key such as "none" must not eat words out of a reply.
        reply.text = self.settings.redact(reply.text, shortest=8)
        reply.error = reply.error and self.settings.redact(reply.error)[:500]
        reply.model = reply.model and self.settings.redact(reply.model, shortest=8)
        reply.raw_stop = reply.raw_stop and self.settings.redact(reply.raw_stop, shortest=8)
        return attempt

    async def _exchange(self, body: dict[str, object], received: Received) -> Attempt | None:
        headers = self.provider.headers(self.settings)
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
                return _rejected(response, pending.decode(errors="replace"))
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
