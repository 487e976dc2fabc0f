"""Records the calls that a pipeline or a judge makes about one packet.

Each call is replayed from a store. One that is not there is bought under --live, and otherwise
halts the function that made it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from threading import Lock
from typing import TYPE_CHECKING, Any

from ..core.calls import FAILED_CALLS, NOT_BOUGHT, NOT_RECORDABLE, Reply, digest
from ..core.errors import ReconError
from ..core.models import Json
from ..core.packets import Packet
from . import environment, interception
from .ledger import Ledger
from .sdk_calls import SdkCall
from .store import Environment, Store
from .threads import in_a_thread

if TYPE_CHECKING:
    from .asking import Call
    from .buyer import Buyer

# Only calls to models are recorded and replayed. A function that connects to any other service
# would connect to it again in every test, so the function is refused.
OTHER_SERVICE = (
    "it connects to {host}, and that is no call to a model that can be recorded. It would do so on "
    "every test. Give its Arm a `version`, so that its answers are stored instead"
)
FILE_NOT_SENT = (
    "it sends `packet.text`, which only stands for a PDF or an image, and not the file: send "
    "`packet.attachment.content`, or that of each of `packet.documents`"
)
# A thread that was started before the function was called belongs to no packet. So if several
# packets are being answered at once, that thread's call cannot be attributed to any one of them.
UNATTRIBUTED = (
    "a thread that was started earlier called a model, while several packets were being answered: "
    "give --concurrency=1"
)


class NotAnsweredError(ReconError):
    """A call was not bought, or failed. Nothing that rests on it is graded as an answer."""

    def __init__(self, cause: str, stop: str = "call-failed") -> None:
        super().__init__(cause)
        self.stop = stop


class Halt(BaseException):
    """Ends a function at once. It is no Exception, so that no client retries or swallows it."""


@dataclass
class Shelf:
    """Where a function's calls are found, and where new ones go."""

    store: Store
    others: Sequence[Store] = ()
    """The further stores to search. A call that is found in one of them is not bought again."""
    buyer: "Buyer | None" = None
    """What buys a call that no store has. It is None in a replay, which buys nothing."""
    ledger: Ledger | None = None
    model: str = ""
    """The model that `ask` uses when it names none."""
    wanted: Json = field(default_factory=dict)
    """For a replay: the settings that a call of `ask` must have been bought with."""

    def find(self, key: str, fits: Callable[[Reply], bool]) -> tuple[Reply, Store] | None:
        """Gives the newest usable reply that has this key and fits, with the store it is in."""
        for store in (self.store, *self.others):
            for reply in reversed(store.calls(key)):
                if reply.stop not in FAILED_CALLS and fits(reply):
                    return reply, store
        return None

    def environment(self) -> Environment:
        """Merges the variables that the stores' SDK calls needed. An earlier store's value wins."""
        variables: Environment = {}
        for store in reversed([self.store, *self.others]):
            variables |= store.environment()
        return variables


class Recording:
    """Replays or buys each call to a model that one run of a function or a grader makes."""

    def __init__(
        self,
        shelf: Shelf,
        packet: Packet | None,
        *,
        judged: str | None = None,
        is_sealed: bool = False,
    ) -> None:
        """Starts a recording with no calls.

        `judged` names the trial or test that a judge is grading, and is None for an arm. With
        `is_sealed`, the function may connect to nothing but models.
        """
        self.shelf = shelf
        self.packet = packet
        self.judged = judged
        self.is_sealed = is_sealed
        self.calls: list[Reply] = []
        self.halted: NotAnsweredError | None = None
        """Why the function was halted. It is kept, since the function may catch the `Halt`."""
        self._failed: dict[str, Reply] = {}
        """By key, the calls that have failed, and that no retry has answered since."""
        self._taken_keys: set[str] = set()
        self._lock = Lock()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Raises NotAnsweredError at the end, unless every call that was made has a reply."""
        variables = {} if self.shelf.buyer else self.shelf.environment()
        try:
            with environment.filled_in(variables), interception.listening(self):
                yield
        except BaseException as error:
            # After a halt or a failed call, the function's own error is probably only a result
            # of that. The error is dropped, and the cause is raised below.
            all_calls_were_answered = not self.halted and not self._failed
            if all_calls_were_answered or isinstance(error, KeyboardInterrupt):
                raise
        if self.halted:
            raise self.halted
        if self._failed:
            # The function may have caught the failure and answered in another way. A failed call
            # is never replayed, so that answer could not be had again.
            reply = next(iter(self._failed.values()))
            raise NotAnsweredError(f"a call failed: {reply.error or reply.stop}")

    def halt(self, cause: str, stop: str = "call-failed") -> Halt:
        """Notes why the function cannot be answered, and gives the `Halt` to raise."""
        self.halted = self.halted or NotAnsweredError(cause, stop)
        return Halt(cause)

    def halt_unattributed(self) -> Halt:
        return self._refuse(UNATTRIBUTED)

    def check_connection(self, host: object) -> None:
        if self.is_sealed:
            raise self._refuse(OTHER_SERVICE.format(host=host))

    def _refuse(self, cause: str) -> Halt:
        """Halts the function for doing what cannot be recorded, and stops the buying.

        The function would do the same on every other packet.
        """
        if self.shelf.buyer:
            self.shelf.buyer.stop(cause)
        return self.halt(cause, NOT_RECORDABLE)

    def _take_key(self, identity: str) -> str:
        """Takes the first storage key for this request that the recording has not used yet.

        The same request made twice is thus stored as two calls, so that a pipeline can take a vote.
        """
        with self._lock:
            for number in count(1):
                key = self._key(identity, number)
                if key not in self._taken_keys:
                    break
            self._taken_keys.add(key)
            return key

    def _key(self, identity: str, number: int) -> str:
        """Gives a call's storage key. `number` counts, from 1, the calls with this identity."""
        is_an_arms_call = self.judged is None
        if is_an_arms_call and self.packet:
            return digest(f"{identity} {self.packet.id} {number}")
        # A judge's key names no packet or arm, so that the same question is paid for only once.
        return digest(identity if number == 1 else f"{identity} {number}")

    def _replayed(self, key: str, fits: Callable[[Reply], bool]) -> Reply | None:
        """Gives the stored reply for a key, if there is one, and adds it to `calls`.

        When buying, a reply from another store is copied into this recording's own.
        """
        if self.halted:
            raise Halt(str(self.halted))
        reply_and_store = self.shelf.find(key, fits)
        if not reply_and_store:
            return None
        reply, store = reply_and_store
        if self.shelf.buyer and store is not self.shelf.store:
            assert store.folder
            source = reply.reused_from or store.folder.name
            reply = reply.model_copy(update={"reused_from": source})
            self._keep(key, reply)
        else:
            self.calls.append(reply)
        return reply

    def _keep(self, key: str, reply: Reply) -> None:
        """Stores a reply under its key, and notes whether the call failed."""
        reply.key = key
        reply.judged = self.judged
        reply.packet = self.packet.id if self.packet else ""
        self.shelf.store.add(reply)
        self.calls.append(reply)
        with self._lock:
            # A failed call frees its key, so that a retry is stored as the same call.
            if reply.stop in FAILED_CALLS:
                self._failed[key] = reply
                self._taken_keys.discard(key)
            else:
                self._failed.pop(key, None)

    def _not_bought(self, placeholder: Reply) -> Halt:
        """Halts the function for a call with no stored reply, and lists the call's placeholder."""
        self.calls.append(placeholder)
        whose = "a request" if self.judged is None else "a grader's request"
        cause = f"{whose} to {placeholder.model} is not bought: buy it with --live"
        return self.halt(cause, NOT_BOUGHT)

    def ask(self, call: "Call") -> Reply:
        """Gives the reply to a call of `ask`."""
        buyer = self.shelf.buyer
        configuration = buyer.configuration_of(call) if buyer else None

        def fits(reply: Reply) -> bool:
            """Whether a stored reply has the buyer's settings or, in a replay, the wanted ones."""
            if not reply.configuration:
                return False
            if configuration:
                # The call's key already covers the prompt. Both sides are given the same prompt
                # here, so that only the other settings are compared.
                same_prompt = {"prompt": configuration.prompt}
                return reply.configuration.model_copy(update=same_prompt) == configuration
            differences = reply.configuration.unmet_settings(self.shelf.wanted)
            return not differences

        key = self._take_key(call.identity)
        if reply := self._replayed(key, fits):
            return reply
        # An earlier release may have stored the reply to the same call under another key.
        earlier = call.earlier_identity
        if earlier and (reply := self._replayed(self._take_key(earlier), fits)):
            return reply
        if not buyer:
            raise self._not_bought(call.as_unanswered())
        with buyer.halting_if_buying_stops(self):
            reply = buyer.ask(call, self.shelf.ledger, lambda reply: self._keep(key, reply))
        if reply.stop in FAILED_CALLS:
            raise self.halt(f"the call to {call.model} failed: {reply.error or reply.stop}")
        return reply

    def _replayed_response(self, call: SdkCall, key: str) -> Any:
        """Gives the stored response to an SDK's call, or None if the call is to be bought.

        It halts the function if the call can be neither replayed nor bought. When buying, it also
        stores the environment variables that the SDK will need in a replay.
        """

        def fits(reply: Reply) -> bool:
            if reply.exchange and reply.exchange.server == call.server:
                return True
            # If an environment variable names the server, its address may differ from one machine
            # to the next. A replay then takes a reply from any server.
            return not self.shelf.buyer and bool(call.addresses_in_environment)

        if self.packet and call.lacks_the_files_of(self.packet):
            raise self._refuse(FILE_NOT_SENT)
        if self.shelf.buyer:
            self.shelf.store.note_environment(call.environment())
        reply = self._replayed(key, fits)
        if reply and reply.exchange:
            return call.response(reply.exchange.response)
        if not self.shelf.buyer:
            raise self._not_bought(
                Reply(stop=NOT_BOUGHT, model=call.model, exchange=call.exchange())
            )
        return None

    def _bought_response(self, call: SdkCall, key: str, send: interception.Send) -> Any:
        buyer = self.shelf.buyer
        assert buyer
        with buyer.halting_if_buying_stops(self):
            response = buyer.pass_on(
                call, send, self.shelf.ledger, lambda reply: self._keep(key, reply)
            )
        if isinstance(response, BaseException):  # the SDK decides whether to try again
            raise response
        return response

    def respond(self, call: SdkCall, send: interception.Send) -> Any:
        """Gives the response to an SDK's call."""

        def send_and_read(request: Any) -> Any:
            with interception.unrecorded():
                response = send(request)
                response.read()
                return response

        key = self._take_key(call.identity)
        return self._replayed_response(call, key) or self._bought_response(call, key, send_and_read)

    async def respond_async(self, call: SdkCall, send: Callable[[Any], Awaitable[Any]]) -> Any:
        key = self._take_key(call.identity)
        if response := self._replayed_response(call, key):
            return response
        loop = asyncio.get_running_loop()

        async def send_and_read(request: Any) -> Any:
            # Do not keep the connection open: it belongs to this event loop, and the next packet
            # may be answered in another.
            request.headers["connection"] = "close"
            with interception.unrecorded():
                response = await send(request)
                await response.aread()
                return response

        def send_in_the_loop(request: Any) -> Any:
            return asyncio.run_coroutine_threadsafe(send_and_read(request), loop).result()

        # Waiting for room under the caps must not block the function's other calls.
        bought = in_a_thread(lambda: self._bought_response(call, key, send_in_the_loop))
        return await asyncio.wrap_future(bought)
