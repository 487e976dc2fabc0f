"""`ask`: the recorded call that a pipeline or a judge makes."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple, TypeVar, overload

from pydantic import BaseModel

from ..calls import Reply, Request, digest
from ..errors import ReconError, explain
from ..packets import Packet, attachments_in
from .replies import json_in, strict_schema

S = TypeVar("S", bound=BaseModel)


class NotAnsweredError(ReconError):
    """A call was not bought, or failed. Nothing that rests on it is graded as an answer."""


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
    request: Request
    model: str
    rate: Sequence[Decimal] | None
    key: str
    """What its reply is stored under."""


class Ask:
    """Asks a model. The call is priced, capped and retried, and its reply is frozen.

    Example:
        verdict = ask(PROMPT, packet.text, model="gpt-6-luna", schema=Verdict)
    """

    def __init__(
        self, fetch: Callable[[Call], Reply], model: str = "", packet: Packet | None = None
    ) -> None:
        """Within a packet, the same question twice is two calls, so that a pipeline can vote."""
        self._fetch, self._model, self._packet = fetch, model, packet
        self._asked: Counter[str] = Counter()
        self.replies: list[Reply] = []
        self.unanswered: NotAnsweredError | None = None
        """It is kept here, since the caller's own `except` may swallow it."""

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
        schema: type[BaseModel] | None = None,
        rate: Sequence[float] = (),
    ) -> BaseModel | str:
        """Gives an instance of `schema`, or else the reply's text. `rate` is as in --rate."""
        try:
            reply = self._fetch(self._call(prompt, text, model or self._model, schema, rate))
        except NotAnsweredError as error:
            self.unanswered = error
            raise
        self.replies.append(reply)
        if reply.stop != "complete":
            raise UnusableReplyError(f"the reply is {reply.stop}", reply.stop)
        return _validated(schema, reply.text) if schema else reply.text

    def _call(
        self,
        prompt: str,
        text: str,
        model: str,
        schema: type[BaseModel] | None,
        rate: Sequence[float],
    ) -> Call:
        if not model:
            raise NotAnsweredError("ask needs a model: give it model=...")
        shape, packet = strict_schema(schema) if schema else {}, self._packet
        if shape:
            written = json.dumps(shape, separators=(",", ":"))
            prompt = f"{prompt}\n\nReply with JSON alone, in this schema:\n\n{written}"
        attachments = attachments_in(text, packet) if packet else ()
        request = Request(prompt, {"text": text}, shape, attachments=attachments)
        key = f"{model} {request.hash}"
        if packet:
            self._asked[key] += 1
            key = f"{key} {packet.id} {self._asked[key]}"
        return Call(request, model, [Decimal(str(each)) for each in rate] or None, digest(key))


def _validated(schema: type[S], text: str) -> S:
    names = {name.lower(): name for name in schema.model_fields}
    if (stated := json_in(text)) is None:
        raise UnusableReplyError("the reply holds no JSON object")
    try:
        fields = {names.get(name, name): value for name, value in stated.items()}
        return schema.model_validate(fields, by_name=True)
    except ValueError as error:
        raise UnusableReplyError(
            f"the reply does not fit {schema.__name__}: {explain(error)}"
        ) from None
