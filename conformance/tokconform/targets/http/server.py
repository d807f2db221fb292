"""A server as a target: inputs go in batches and a few at once, and trouble is looked at alone.

- A 413, or a 400 or 422 that speaks of a size limit, counts the input as declined, which is a gap.
  A batch is halved first.
- A 401 or 403 that comes twice on one input, while a plain text is answered, counts as declined
  too. A note quotes the reply, since a content filter is the likely reason.
- After any other error, a reply of the wrong shape or a broken connection, the check waits until a
  plain request is answered, and asks again. If it happens once, there is a note. If it happens
  twice on one input, there is a finding. No whole reply within `--timeout` is a finding too.
- Of errors that do not come again, three are allowed, and one more for each 1,000 requests. The
  rest are a finding. 408, 502, 503 and 504 are not counted.
- If the server stops answering for `--timeout`, the check ends and names the inputs that were in
  flight.

Each wrong answer is asked again alone. If some then change, their cases are sent again one at a
time, in batches, and four requests at once, up to 5,000 inputs in each way. The finding then says
that answers:

- depend on earlier requests, if even one goes wrong alone;
- are wrong only when inputs share a request, if six go wrong in batches;
- are wrong only under concurrency, if six go wrong with four requests at once;
- are wrong now and then, if they go wrong too seldom to tell.

The other failures are then diagnosed one request at a time, so a race hides no ordinary bug.
"""

import asyncio
import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from tokconform.core.model import Answer, Gap, Status
from tokconform.core.operations import BYTES, Op, parse_ids
from tokconform.system.secret import holds_long_secret, secrets
from tokconform.targets.base import Patience, Remarks, Sharing, Target
from tokconform.targets.http import greeting, vllm
from tokconform.targets.http.address import ServerOptions
from tokconform.targets.http.apis import BATCH, Endpoint, Incomplete, checked_api
from tokconform.targets.http.client import AT_ONCE, Client, NoReply, Reply, TooLate
from tokconform.vocabularies import Vocabulary

BATCH_BYTES = 1 << 16  # of input in one request, which keeps it far below any limit on a body
SECONDS_BETWEEN_GREETINGS = 0.2  # while waiting for a server to come back
QUOTED_BYTES = 60  # of an input that was in flight when the server went away
# An error that does not come again blames no input. But a server that keeps giving such errors
# has a fault of its own, such as a race, so only these few are let pass, and one more for each
# so many requests.
PASSING_ERRORS, REQUESTS_PER_PASSING_ERROR = 3, 1000
# Not every server has a status of its own for a size limit. These say so only in words.
STATED_LIMIT = re.compile(
    rb"must have less than|(maximum|exceeds?|longer than).{0,40}(length|size|tokens)"
    rb"|too (long|large)|maximum allowed",
    re.IGNORECASE,
)
FILTERED = (
    "Some inputs were turned away ({reply}) while a plain text was answered, so the key is not the "
    "cause. They count as declined. A firewall or content filter does that: exempt this route, or "
    "check the server behind it."
)

Batch = list[int]  # places among the inputs of one call of `ask`


class _Refused(Exception):
    """The server replied, and gave no result. `answer` is what the inputs get."""

    def __init__(self, status: Status, message: str, http_status: int) -> None:
        self.answer, self.http_status = Answer.failure(status, message), http_status


class Server(Target):
    def __init__(
        self, url: str, options: ServerOptions, vocabulary: Vocabulary, timeout: float
    ) -> None:
        self.client, self.timeout = Client(url, options), timeout
        self.vocabulary = vocabulary
        try:
            first = greeting.Greeting(self.client, vocabulary, timeout)
            api, self.endpoints, notes = first.offer(checked_api(options.api))
        except BaseException:
            self.client.close()
            raise
        self.chat_options = True  # a key that it lacks makes a conversation undefined
        self.sanitizes = api == "vllm" and vllm.uses_mistral_common(vocabulary)
        self.remarks: Remarks = Remarks(notes, vllm.advice(vocabulary) if api == "vllm" else {})
        self._forbade_an_input = False
        self.ops = tuple(op for op in Op if op in self.endpoints)
        batched = any(endpoint.batched for endpoint in self.endpoints.values())
        self.sharing = Sharing.OVERLAP | Sharing.BATCH if batched else Sharing.OVERLAP
        self._batch_size = BATCH
        self._passing_errors = 0
        self._unanswered: list[bytes] = []  # since the server was last known to be there
        self._gone = False

    def ask(
        self, op: Op, inputs: Sequence[bytes], patience: Patience, likely: Sequence[Answer] = ()
    ) -> list[Answer]:
        if op not in self.endpoints:
            return [Answer(Status.UNSUPPORTED)] * len(inputs)
        answers = self.client.run(self._ask(op, inputs, patience))
        for place, data in enumerate(inputs):
            if not likely or answers[place] != likely[place]:
                answers[place] = self._fit_to_show(op, data, answers[place])
        return [self.converted(op, data, answers[place]) for place, data in enumerate(inputs)]

    def _fit_to_show(self, op: Op, data: bytes, answer: Answer) -> Answer:
        """A server may repeat its key even in a result, which a report would spell out."""
        if not (answer.ok and secrets()):
            return answer
        if op.gives is BYTES:
            given = answer.data
        else:
            given = self._text_of(parse_ids(answer.payload)[:: len(op.gives.columns)])
        asked = self._text_of(parse_ids(data)) if op.takes_ids else data
        if holds_long_secret(given) and not holds_long_secret(asked):
            return Answer.failure(Status.ERROR, "The result holds the key, so it is not shown.")
        return answer

    def _text_of(self, ids: list[int]) -> bytes:
        tokens = self.vocabulary.tokens
        return b"".join([tokens.get(n, b" ") for n in ids])

    async def _ask(self, op: Op, inputs: Sequence[bytes], patience: Patience) -> list[Answer]:
        # Only the input makes a case undefined. Nothing that the server replies does.
        reasons = (self.endpoints[op].convention(*op.takes.arguments(data)) for data in inputs)
        answers = {n: Answer.failure(Status.UNDEFINED, why) for n, why in enumerate(reasons) if why}
        places = [n for n in range(len(inputs)) if n not in answers]
        if len(places) > 1 and not self._why_not_ask(patience):
            answers |= await self._ask_together(op, inputs, places, patience)
        left = [place for place in places if place not in answers]
        for place in left:
            gap = self._why_not_ask(patience)
            answers[place] = (
                Answer.skipped(gap) if gap else await self._ask_alone(op, inputs[place], patience)
            )
        if len(places) > 1 and left and all(answers[place].ok for place in left):
            self.passing_stalls += 1  # a request got no reply, and no input was to blame
        return [answers[place] for place in range(len(inputs))]

    def _why_not_ask(self, patience: Patience) -> Gap | None:
        if self._gone:
            return Gap.SERVER_GONE
        if time.time() > self.deadline:
            return Gap.OUT_OF_TIME
        return Gap.OUT_OF_RESTARTS if patience.spent else None

    async def _ask_together(
        self, op: Op, inputs: Sequence[bytes], places: list[int], patience: Patience
    ) -> dict[int, Answer]:
        """The answers up to the first request that gets no reply, which another may have caused."""
        waiting = deque(self._batches(op, inputs, places))
        answers: dict[int, Answer] = {}

        async def send_all() -> None:
            while waiting and not self._why_not_ask(patience):
                batch = waiting.popleft()
                given = [inputs[place] for place in batch]
                try:
                    answers.update(zip(batch, await self._send(op, given, patience), strict=True))
                except NoReply:
                    self._unanswered += given
                    waiting.clear()

        overlap = Sharing.OVERLAP in self.sharing and len(places) > AT_ONCE
        try:
            await asyncio.gather(*(send_all() for _ in range(AT_ONCE if overlap else 1)))
        finally:
            waiting.clear()  # after an error in one sender, the others send nothing more
        if self._unanswered and not self._gone:
            await self._await_return("a request got no reply")
        return answers

    def _batches(self, op: Op, inputs: Sequence[bytes], places: list[int]) -> Iterator[Batch]:
        batched = self.endpoints[op].batched and Sharing.BATCH in self.sharing
        batch: Batch = []
        size = 0
        for place in places:
            size += len(inputs[place])
            if batch and (not batched or len(batch) >= self._batch_size or size > BATCH_BYTES):
                yield batch
                batch, size = [], len(inputs[place])
            batch.append(place)
        yield batch

    async def _ask_alone(self, op: Op, data: bytes, patience: Patience) -> Answer:
        """Trouble counts only if it comes again: servers close idle connections, and get busy."""
        for again in (False, True):
            try:
                (answer,) = await self._send(op, [data], patience)
            except NoReply as error:
                trouble = error
            else:
                self.passing_stalls += again and answer.ok
                return answer
            if not self._gone:
                await self._await_return(str(trouble), [data])
            if isinstance(trouble, TooLate) and (again or not patience.confirm):
                patience.timeouts -= 1
                return Answer.failure(Status.TIMEOUT, f"The server was asked, and {trouble}.")
            if self._gone:
                return Answer.skipped(Gap.SERVER_GONE)
        patience.crashes -= 1
        return Answer.failure(Status.CRASH, f"The server twice broke the connection: {trouble}.")

    async def _await_return(self, trouble: str, inputs: Sequence[bytes] = ()) -> None:
        """Wait until it answers again, so that no later input is blamed for an earlier one."""
        self._unanswered += inputs
        deadline, endpoint = time.monotonic() + self.timeout, self.endpoints[Op.ENCODE_SPECIAL]
        while (left := deadline - time.monotonic()) > 0:
            with suppress(NoReply):
                reply = await greeting.greet(self.client, endpoint, greeting.TEXT, left)
                if reply.status == HTTPStatus.OK:
                    self._unanswered.clear()
                    return
            await asyncio.sleep(SECONDS_BETWEEN_GREETINGS)
        self._gone = True
        asked = (f"{d[:QUOTED_BYTES]!r} ({len(d):,} bytes)" for d in self._unanswered[:AT_ONCE])
        self.log = (
            f"{self.client.url} stopped answering ({trouble}), and was not back after "
            f"{self.timeout:g} s. It was being asked about {', '.join(asked)}."
        )

    async def _send(self, op: Op, inputs: list[bytes], patience: Patience) -> list[Answer]:
        """One request. If a batch is refused, its halves are sent, to find the input at fault."""
        seconds = patience.seconds + self.seconds_per_byte * sum(map(len, inputs))
        try:
            results = await self._confirmed_results(op, inputs, seconds)
            return [_answer(op, result) for result in results]
        except _Refused as refusal:
            refused, filtered = refusal.answer, refusal.http_status in greeting.TURNED_AWAY
        if len(inputs) == 1:
            if filtered and not self._forbade_an_input:
                self._forbade_an_input = True
                self.remarks.notes.append(FILTERED.format(reply=refused.message))
            return [refused]
        half = len(inputs) // 2
        answers = await self._send(op, inputs[:half], patience)
        answers += await self._send(op, inputs[half:], patience)
        if not all(answer.ok for answer in answers):
            return answers
        if refused.status is Status.UNSUPPORTED:  # the limit is on the batch
            self._batch_size = min(self._batch_size, half)
            return answers
        return [refused, *answers[1:]]  # only the whole batch fails; its first input stands for it

    async def _confirmed_results(self, op: Op, inputs: list[bytes], seconds: float) -> list[Any]:
        """After an error the request is sent again, once the server answers a plain one."""
        endpoint, arguments = self.endpoints[op], [op.takes.arguments(data)[0] for data in inputs]
        try:
            return await self._results(endpoint, arguments, seconds)
        except _Refused as refusal:
            # A 408 says that the request did not arrive in time, which is the network's doing.
            # After a 401 or a 403, the plain request shows if the key or the input is at fault.
            filtered = refusal.http_status in greeting.TURNED_AWAY
            counts = refusal.http_status != HTTPStatus.REQUEST_TIMEOUT and not filtered
            allowed = PASSING_ERRORS + self.client.requests // REQUESTS_PER_PASSING_ERROR
            too_many = counts and self._passing_errors >= allowed
            if (refusal.answer.status is Status.UNSUPPORTED and not filtered) or too_many:
                raise
            trouble = refusal.answer.message
        await self._await_return(trouble, inputs)
        if self._gone:
            raise NoReply(trouble)
        results = await self._results(endpoint, arguments, seconds)
        self._passing_errors += counts
        self.passing_stalls += 1
        return results

    async def _results(self, endpoint: Endpoint, arguments: list[Any], seconds: float) -> list[Any]:
        request = endpoint.request(arguments if endpoint.batched else arguments[0])
        reply = await self.client.post(endpoint.path, request, seconds)
        if reply.status in (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE):
            raise NoReply(str(reply))  # a proxy's word for a broken connection
        if reply.status == HTTPStatus.GATEWAY_TIMEOUT:
            raise TooLate(f"a proxy stopped waiting for the reply: {reply}")
        if reply.status != HTTPStatus.OK:
            declines = _states_a_limit(reply) or reply.status in greeting.TURNED_AWAY
            raise _Refused(
                Status.UNSUPPORTED if declines else Status.ERROR, str(reply), reply.status
            )
        results = endpoint.results(reply.body)
        if len(results) != len(arguments):
            message = f"The reply is not one result for each input: {reply}"
            raise _Refused(Status.ERROR, message, reply.status)
        return await self._results(endpoint.then, results, seconds) if endpoint.then else results

    def close(self) -> None:
        self.client.close()


def _answer(op: Op, result: Any) -> Answer:
    if isinstance(result, Incomplete):
        return Answer.failure(Status.ERROR, result.message)
    return Answer(Status.OK, op.gives.from_python(result, True))


def _states_a_limit(reply: Reply) -> bool:
    in_words = reply.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
    too_large = reply.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    return too_large or (in_words and bool(STATED_LIMIT.search(reply.body)))
