"""`ask`: a call to a model that a pipeline or a judge can make with no SDK."""

import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar, overload

from ..core.arms.schemas import schema_for, validated
from ..core.calls import NOT_BOUGHT, Configuration, Reply, Request
from ..core.errors import ReconError, explain
from ..core.models import Json
from ..core.packets import attachments_in
from . import interception, migrations
from .recording import Recording

S = TypeVar("S")


class UnusableReplyError(ReconError):
    """A reply was cut off or refused, or does not fit its schema. A pipeline may catch this.

    Example:
        try:
            first = ask(PROMPT, packet.text, model="small", schema=Verdict)
        except UnusableReplyError:
            first = ask(PROMPT, packet.text, model="large", schema=Verdict)
    """

    def __init__(self, cause: str, stop: str = "unparseable") -> None:
        super().__init__(cause)
        self.stop = stop


class Call(NamedTuple):
    """One call that a pipeline or a judge has made through `ask`."""

    request: Request
    model: str
    rate: Sequence[Decimal] | None
    identity: str
    """The model and the request's hash, from which the stored reply's key is made."""
    earlier_identity: str | None
    """The identity that an earlier release gave the same call, if that differs."""

    def as_unanswered(self) -> Reply:
        """Gives a placeholder reply, so that a transcript can show a call that is not bought."""
        without_settings = Configuration.of_answers("ask", self.model, version=None)
        configuration = without_settings.model_copy(update={"prompt": self.request.system})
        return Reply(
            stop=NOT_BOUGHT, model=self.model, prompt=self.request.user, configuration=configuration
        )


class Ask:
    """Asks a model. The call is priced, capped and retried, and its reply is stored.

    Example:
        verdict = ask(PROMPT, packet.text, model="gpt-6-luna", schema=Verdict)
    """

    def __init__(self, recording: Recording | None = None) -> None:
        """Ties `ask` to a recording or, given none, to that of the running grader or test."""
        self._recording = recording

    @overload
    def __call__(
        self,
        prompt: str,
        text: str,
        *,
        model: str = "",
        schema: type[S],
        rate: Sequence[float] = (),
    ) -> S: ...
    @overload
    def __call__(
        self, prompt: str, text: str, *, model: str = "", rate: Sequence[float] = ()
    ) -> str: ...
    def __call__(
        self,
        prompt: str,
        text: str,
        *,
        model: str = "",
        schema: Any = None,
        rate: Sequence[float] = (),
    ) -> Any:
        """Gives a value of the type `schema`, or else the reply's text.

        `rate` is the model's price in USD a million tokens, as --rate takes it.
        """
        recording = self._recording or interception.current()
        if not isinstance(recording, Recording):
            raise ReconError("`ask` can be called only while a test, a grader or a pipeline runs")
        model = model or recording.shelf.model
        if not model:
            raise recording.halt("ask needs a model: give it model=...")
        reply = recording.ask(_make_call(recording, prompt, text, model, schema, rate))
        if reply.stop != "complete":
            raise UnusableReplyError(f"the reply is {reply.stop}", reply.stop)
        if schema is None:
            return reply.text
        try:
            return validated(schema, reply.text)
        except ValueError as error:
            name = getattr(schema, "__name__", "its schema")
            raise UnusableReplyError(f"the reply does not fit {name}: {explain(error)}") from None


def _make_call(
    recording: Recording, prompt: str, text: str, model: str, schema: Any, rate: Sequence[float]
) -> Call:
    attachments = attachments_in(text, recording.packet) if recording.packet else ()

    def request_with(json_schema: Json) -> Request:
        system = prompt
        if json_schema:
            written = json.dumps(json_schema, separators=(",", ":"))
            system += f"\n\nReply with JSON alone, in this schema:\n\n{written}"
        return Request(system, {"text": text}, json_schema, attachments=attachments)

    json_schema = {} if schema is None else schema_for(schema)  # empty if plain text is wanted
    request = request_with(json_schema)
    earlier_identity = None
    earlier_schema = migrations.earlier_schema(schema)
    if earlier_schema and earlier_schema != request.schema:
        earlier_identity = f"{model} {request_with(earlier_schema).hash}"
    prices = [Decimal(str(price)) for price in rate]
    return Call(
        request,
        model,
        rate=prices or None,
        identity=f"{model} {request.hash}",
        earlier_identity=earlier_identity,
    )
