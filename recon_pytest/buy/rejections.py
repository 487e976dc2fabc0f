"""What an HTTP error means: for its own packet, for a retry, and for the whole run."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from email.utils import parsedate_to_datetime

from ..core.calls import Reply
from .receipts import error_text

LONGEST_WAIT = 120
NO_CREDIT = "the account's quota or credit is used up"
BILLING = re.compile(
    r"insufficient_quota|credit_balance|billing_not_active|spend_limit|credit balance|usage limits"
)
SCHEMA_ADVICE = "the server may not take this schema: try RECON_STRUCTURED=off"
_OF_THE_SCHEMA = re.compile(r"schema|grammar|nesting|response_format|output_config", re.I)
_DAILY_QUOTA = re.compile(r"per[ _-]?day|daily", re.I)
_FATAL = {
    401: "the server rejected the key: check RECON_API_KEY",
    402: NO_CREDIT,
    403: "the server rejected the key: check RECON_API_KEY",
    404: (
        "the server has no such model or address: check RECON_MODEL and RECON_BASE_URL. A model "
        "that serves only the Responses API can be measured through a pipeline that calls its SDK"
    ),
}
FILE_ADVICE = {
    "application/pdf": (
        "the server may not take PDFs, as Azure, vLLM and llama.cpp do not: pack each page as an "
        "image, or the document's text"
    ),
    "image/gif": "the server may not take GIFs, as Ollama does not: save the image as PNG",
}


@dataclass
class Attempt:
    """The result of sending a call once, and what to do next."""

    reply: Reply
    status: int | None = None
    """The HTTP status, if it was an error."""
    retry: bool = False
    wait: float | None = None
    """The seconds that the server asks to wait before a retry, if it says."""
    fatal: str | None = None
    """Why no further call can succeed."""
    unreachable: bool = False

    @property
    def throttled(self) -> bool:
        return self.status in (429, 529)


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    """Gives the seconds that the server asks to wait, in whichever way it says so."""
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    in_body = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', body)
    return float(in_body[1]) if in_body else None


def _message(body: str) -> str:
    with suppress(ValueError, LookupError, TypeError):
        parsed = json.loads(body)
        if isinstance(parsed, list):  # as Gemini sends it
            parsed = parsed[0]
        return error_text(parsed["error"])
    return body


def with_advice(error: str) -> str:
    """Adds advice to an error that seems to be about the schema.

    Providers limit a schema's depth and size, and their errors offer no way round.
    """
    return f"{SCHEMA_ADVICE}. {error}" if _OF_THE_SCHEMA.search(error) else error


def rejected(status: int, headers: Mapping[str, str], body: str) -> Attempt:
    """Makes the attempt for an HTTP error, and decides whether to retry it or to stop buying."""
    reply = Reply(stop="call-failed", error=f"HTTP {status}: {_message(body)}", cost_usd=Decimal(0))
    if status == 400:
        reply.error = with_advice(reply.error or "")
    is_filtered = status == 400 and "content_filter" in body
    is_moderated = status == 403 and re.search(r"flagged|moderation", body, re.I)
    if is_filtered or is_moderated:  # it is this one input that is declined
        reply.stop = "refused"
        return Attempt(reply, status)

    attempt = Attempt(reply, status, wait=_retry_after(headers, body))
    server_says_retry = headers.get("x-should-retry")
    if server_says_retry in ("true", "false"):
        attempt.retry = server_says_retry == "true"
    else:
        attempt.retry = status in (408, 409, 429) or status >= 500
    if BILLING.search(body) or (status == 429 and _DAILY_QUOTA.search(body)):
        attempt.fatal = NO_CREDIT
    elif 300 <= status < 400:
        # A redirect is not followed, because that would forward the API key to another address.
        attempt.fatal = (
            "the server redirects, and a key is never sent on: set RECON_BASE_URL to the final "
            "address"
        )
    elif (attempt.wait or 0) > LONGEST_WAIT:
        attempt.fatal = f"the server asks for a wait of {attempt.wait:.0f} s"
    else:
        attempt.fatal = _FATAL.get(status)
    return attempt
