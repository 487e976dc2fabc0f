"""One attempt at one call: streamed, within a total deadline, and with no redirect followed."""

import json
import ssl
import time
from contextlib import closing, suppress
from decimal import Decimal
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx
import truststore
from pydantic_core import to_json

from ..core.calls import FAILED_CALLS, Reply, Request
from ..core.errors import ReconError
from ..core.models import Json
from . import interception, tracing
from .credentials import Credentials
from .providers import PROVIDERS, Received, endpoint, event_in
from .receipts import price_of, reply_from
from .rejections import BILLING, NO_CREDIT, Attempt, rejected, with_advice
from .settings import Settings

MAX_RESPONSE_BYTES = 64_000_000
LONGEST_ERROR = 500
CONNECT_DEADLINE = 15


def _proxy(settings: Settings) -> str | None:
    """Gives the environment's proxy for this server, if one applies.

    A loopback server gets none, since a proxy would take its packets off the machine.
    """
    address = urlsplit(settings.url)
    if settings.loopback or proxy_bypass(address.netloc):
        return None
    proxy = getproxies().get(address.scheme) or getproxies().get("all")
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    return proxy


class Client:
    """Calls one server, for any of its models, from any number of threads."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.provider = PROVIDERS[settings.provider]
        self.credentials = Credentials(settings)
        self._endpoint = httpx.URL(endpoint(settings))
        self._timeout = httpx.Timeout(settings.deadline, connect=CONNECT_DEADLINE).as_dict()
        try:
            # A transport alone follows no redirect, keeps no cookie, and reads no setting.
            self.http = httpx.HTTPTransport(
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=8),
                verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                proxy=_proxy(settings),
                trust_env=False,
            )
        except (ValueError, httpx.InvalidURL):
            raise ReconError(
                "the proxy in HTTPS_PROXY or ALL_PROXY is no http, https or socks5 address"
            ) from None

    def attempt(self, settings: Settings, request: Request, ceiling: int, api_key: str) -> Attempt:
        """Sends the request once, and gives the result with its secrets removed.

        `ceiling` is the most tokens that the reply may have.
        """
        with interception.unrecorded(), tracing.span(settings, ceiling) as finish:
            started = time.monotonic()
            attempt = self._attempt(settings, request, ceiling, api_key)
            attempt.reply.latency = round(time.monotonic() - started, 3)
            self._redact(attempt.reply)
            finish(attempt.reply)
        return attempt

    def _attempt(self, settings: Settings, request: Request, ceiling: int, api_key: str) -> Attempt:
        body = self.provider.body(settings, request, ceiling)
        if settings.streams:
            body |= self.provider.streaming
        received = Received()
        failure_stop = None
        failure_cause = None
        try:
            if rejection := self._exchange(body, api_key, received):
                return rejection
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            cause = f"cannot connect to {settings.host}: {error}"
            reply = Reply(stop="call-failed", error=cause, cost_usd=Decimal(0))
            return Attempt(reply, retry=True, unreachable=True)
        except httpx.TimeoutException:
            failure_stop = "timed-out"
            failure_cause = f"no whole reply within {settings.deadline:g} s"
        except httpx.HTTPError as error:
            failure_stop = "no-finish" if received.parts else "call-failed"
            failure_cause = f"{type(error).__name__}: {error}"
        except (ValueError, TypeError, AttributeError) as error:
            kind = type(error).__name__
            received.error = f"the response is not in the {settings.provider} format: {kind}"

        whole_prompt = request.system + request.user
        reply = reply_from(self.provider, received, price_of(settings), whole_prompt)
        # Once the server has said why it stopped, the reply is whole even if the connection fails.
        if failure_stop and not received.raw_stop:
            reply.stop = failure_stop
            reply.error = failure_cause
        if reply.stop in FAILED_CALLS and received.billed is None:
            # A failed stream reports only the usage at its start, so its cost is unknown.
            reply.cost_usd = None
        attempt = Attempt(reply, retry=reply.stop in FAILED_CALLS)
        if received.error:
            _classify_error(attempt, json.dumps(received.error))
        return attempt

    def _redact(self, reply: Reply) -> None:
        redact = self.credentials.redact
        reply.text = redact(reply.text)
        if reply.error:
            # An error is not graded, so even a very short API key is removed from it.
            reply.error = redact(reply.error, shortest_key=1)[:LONGEST_ERROR]
        if reply.model:
            reply.model = redact(reply.model)
        if reply.raw_stop:
            reply.raw_stop = redact(reply.raw_stop)

    def _exchange(self, body: Json, api_key: str, received: Received) -> Attempt | None:
        """Sends the body and reads the response into `received`.

        Gives None if the status is a success, and otherwise the rejected attempt.
        """
        headers = {"user-agent": "recon-pytest", "content-type": "application/json"}
        headers |= self.provider.headers(self.settings, api_key)
        for name, value in self.settings.headers.items():
            headers[name] = value.get_secret_value()
        deadline = time.monotonic() + self.settings.deadline
        request = httpx.Request(
            "POST",
            self._endpoint,
            content=to_json(body),
            headers=headers,
            extensions={"timeout": self._timeout},
        )
        with closing(self.http.handle_request(request)) as response:
            content_type = response.headers.get("content-type", "")
            is_a_stream = response.is_success and "json" not in content_type
            pending = bytearray()  # a stream's unfinished line, or else the whole body
            size = 0
            for chunk in response.iter_bytes():
                size += len(chunk)
                if size > MAX_RESPONSE_BYTES:
                    raise httpx.ReadError(
                        f"the response is larger than {MAX_RESPONSE_BYTES:,} bytes"
                    )
                # A server's keep-alive events reset httpx's own timeout, so check the total time
                # here.
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("past the deadline")
                pending += chunk
                # Lines are split as bytes: httpx would also split on U+2028 inside a JSON string.
                if is_a_stream and b"\n" in chunk:
                    *lines, pending = pending.split(b"\n")
                    for line in lines:
                        self._feed(line, received)
        if not response.is_success:
            return rejected(
                response.status_code, response.headers, pending.decode(errors="replace")
            )
        if is_a_stream:
            with suppress(ValueError):  # a stream that was cut ends in half an event
                self._feed(pending, received)
        else:
            self.provider.feed(json.loads(pending), received)
        return None

    def _feed(self, line: bytearray, received: Received) -> None:
        if event := event_in(line):
            self.provider.feed(event, received)


def _classify_error(attempt: Attempt, error: str) -> None:
    """Marks an error inside a 200 response as fatal or not worth a retry, if it is either."""
    if BILLING.search(error):
        attempt.fatal = NO_CREDIT
    elif "invalid_request_error" in error:
        attempt.retry = False
        attempt.status = 400  # so that the buyer counts it as a rejected request
        attempt.reply.error = with_advice(attempt.reply.error or "")
