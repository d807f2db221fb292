"""A server as a target: inputs go in batches and a few at once, and trouble is looked at alone."""

import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from tokconform.core.model import Answer, Gap, Status
from tokconform.core.operations import Op
from tokconform.targets.base import Patience, Sharing, Target
from tokconform.targets.http import greeting
from tokconform.targets.http.apis import BATCH, Endpoint, Withheld
from tokconform.targets.http.client import AT_ONCE, Client, NoReply, Reply, TooLate
from tokconform.vocabularies import Vocabulary

BATCH_BYTES = 1 << 16  # of input in one request, which keeps it far below any limit on a body
SECONDS_BETWEEN_GREETINGS = 0.2  # while waiting for a server to come back
QUOTED_BYTES = 60  # of an input that was in flight when the server went away
# Not every server has a status of its own for a size limit. These say so only in words.
STATED_LIMIT = re.compile(
    rb"must have less than|(maximum|exceeds?|longer than).{0,40}(length|size|tokens)"
    rb"|too (long|large)",
    re.IGNORECASE,
)

Batch = list[int]  # places among the inputs of one call of `ask`


class _Refused(Exception):
    """The server replied, and gave no result. `answer` is what the inputs get."""

    def __init__(self, status: Status, message: str) -> None:
        self.answer = Answer.failure(status, message)


class Server(Target):
    def __init__(self, url: str, api: str, vocabulary: Vocabulary, timeout: float) -> None:
        self.client, self.timeout = Client(url), timeout
        try:
            self.endpoints = greeting.served_endpoints(self.client, api, vocabulary, timeout)
        except BaseException:
            self.client.close()
            raise
        self.ops = tuple(op for op in Op if op in self.endpoints)
        batched = any(endpoint.batched for endpoint in self.endpoints.values())
        self.sharing = Sharing.OVERLAP | Sharing.BATCH if batched else Sharing.OVERLAP
        self._batch_size = BATCH
        self._threads = ThreadPoolExecutor(AT_ONCE)
        self._unanswered: list[bytes] = []  # since the server was last known to be there
        self._gone = False

    def ask(
        self, op: Op, inputs: Sequence[bytes], patience: Patience, likely: Sequence[Answer] = ()
    ) -> list[Answer]:
        if op not in self.endpoints:
            return [Answer(Status.UNSUPPORTED)] * len(inputs)
        reasons = (self.endpoints[op].convention(*op.takes.arguments(data)) for data in inputs)
        answers = {n: Answer.failure(Status.UNDEFINED, why) for n, why in enumerate(reasons) if why}
        places = [n for n in range(len(inputs)) if n not in answers]
        if len(places) > 1 and not self._why_not_ask(patience):
            answers |= self._ask_together(op, inputs, places, patience)
        left = [place for place in places if place not in answers]
        for place in left:
            gap = self._why_not_ask(patience)
            data = inputs[place]
            answers[place] = Answer.skipped(gap) if gap else self._ask_alone(op, data, patience)
        if len(places) > 1 and left and all(answers[place].ok for place in left):
            self.passing_stalls += 1  # a request got no reply, and no input was to blame
        return [self.converted(op, data, answers[place]) for place, data in enumerate(inputs)]

    def _why_not_ask(self, patience: Patience) -> Gap | None:
        if self._gone:
            return Gap.SERVER_GONE
        if time.time() > self.deadline:
            return Gap.OUT_OF_TIME
        return Gap.OUT_OF_RESTARTS if patience.spent else None

    def _ask_together(
        self, op: Op, inputs: Sequence[bytes], places: list[int], patience: Patience
    ) -> dict[int, Answer]:
        """The answers up to the first request that gets no reply, which another may have caused."""
        waiting = deque(self._batches(op, inputs, places))
        answers: dict[int, Answer] = {}

        def send_all(_: int) -> None:
            while not self._why_not_ask(patience) and (batch := _take(waiting)):
                given = [inputs[place] for place in batch]
                try:
                    answers.update(zip(batch, self._send(op, given, patience), strict=True))
                except NoReply:
                    self._unanswered += given
                    waiting.clear()

        try:
            if Sharing.OVERLAP in self.sharing and len(places) > AT_ONCE:
                list(self._threads.map(send_all, range(AT_ONCE)))
            else:
                send_all(0)
        finally:
            waiting.clear()  # after an interrupt or an error, the threads send nothing more
        if self._unanswered:
            self._await_return("a request got no reply")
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

    def _ask_alone(self, op: Op, data: bytes, patience: Patience) -> Answer:
        """Trouble counts only if it comes again: servers close idle connections, and get busy."""
        for again in (False, True):
            try:
                return self._send(op, [data], patience)[0]
            except NoReply as error:
                trouble = error
            self._unanswered.append(data)
            self._await_return(str(trouble))
            if isinstance(trouble, TooLate) and (again or not patience.confirm):
                patience.timeouts -= 1
                return Answer.failure(Status.TIMEOUT, f"The server was asked, and {trouble}.")
            if self._gone:
                return Answer.skipped(Gap.SERVER_GONE)
        patience.crashes -= 1
        return Answer.failure(Status.CRASH, f"The server twice broke the connection: {trouble}.")

    def _await_return(self, trouble: str) -> None:
        """Wait until it answers again, so that no later input is blamed for an earlier one."""
        deadline, endpoint = time.monotonic() + self.timeout, self.endpoints[Op.ENCODE_SPECIAL]
        while (left := deadline - time.monotonic()) > 0:
            with suppress(NoReply):
                reply = greeting.greet(self.client, endpoint, greeting.TEXT, left)
                if reply.status == HTTPStatus.OK:
                    self._unanswered.clear()
                    return
            time.sleep(SECONDS_BETWEEN_GREETINGS)
        self._gone = True
        asked = (f"{d[:QUOTED_BYTES]!r} ({len(d):,} bytes)" for d in self._unanswered[:AT_ONCE])
        self.log = (
            f"{self.client.url} stopped answering ({trouble}), and was not back after "
            f"{self.timeout:g} s. It was being asked about {', '.join(asked)}."
        )

    def _send(self, op: Op, inputs: list[bytes], patience: Patience) -> list[Answer]:
        """One request. If a batch is refused, its halves are sent, to find the input at fault."""
        arguments = [op.takes.arguments(data)[0] for data in inputs]
        seconds = patience.seconds + self.seconds_per_byte * sum(map(len, inputs))
        try:
            results = self._results(self.endpoints[op], arguments, seconds)
            return [_answer(op, result) for result in results]
        except _Refused as refusal:
            refused = refusal.answer
        if len(inputs) == 1:
            return [refused]
        half = len(inputs) // 2
        answers = self._send(op, inputs[:half], patience) + self._send(op, inputs[half:], patience)
        if any(answer.status not in (Status.OK, Status.UNDEFINED) for answer in answers):
            return answers
        if refused.status is Status.UNSUPPORTED:  # the limit is on the batch
            self._batch_size = min(self._batch_size, half)
            return answers
        return [refused, *answers[1:]]  # it did not happen again, but it did happen

    def _results(self, endpoint: Endpoint, arguments: list[Any], seconds: float) -> list[Any]:
        request = endpoint.request(arguments if endpoint.batched else arguments[0])
        reply = self.client.post(endpoint.path, request, seconds)
        if reply.status in (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE):
            raise NoReply(self.client.quote(reply))  # a proxy's word for a broken connection
        if reply.status == HTTPStatus.GATEWAY_TIMEOUT:
            raise TooLate(f"a proxy gave up on it: {self.client.quote(reply)}")
        if reply.status != HTTPStatus.OK:
            status = Status.UNSUPPORTED if _states_a_limit(reply) else Status.ERROR
            raise _Refused(status, self.client.quote(reply))
        try:
            results = endpoint.read(reply.body) if endpoint.batched else [endpoint.read(reply.body)]
        except ValueError:
            results = []
        if len(results) != len(arguments):
            message = f"The reply is not one result for each input: {self.client.quote(reply)}"
            raise _Refused(Status.ERROR, message)
        return self._results(endpoint.then, results, seconds) if endpoint.then else list(results)

    def close(self) -> None:
        self.client.close()
        self._threads.shutdown(cancel_futures=True)


def _answer(op: Op, result: Any) -> Answer:
    if isinstance(result, Withheld):
        return Answer.failure(Status.UNDEFINED, result.reason)
    return Answer(Status.OK, op.gives.from_python(result, True))


def _take(waiting: deque[Batch]) -> Batch:
    """Empty when none is left. Another thread may take the last between a look and a pop."""
    try:
        return waiting.popleft()
    except IndexError:
        return []


def _states_a_limit(reply: Reply) -> bool:
    in_words = reply.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
    too_large = reply.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    return too_large or (in_words and bool(STATED_LIMIT.search(reply.body)))
