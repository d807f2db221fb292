"""A port: a long-lived process that speaks the protocol, and may misbehave in any way."""

import shlex
import time
from collections.abc import Sequence
from contextlib import suppress

from tokconform.core.model import Answer, CheckError, Gap, Status
from tokconform.core.operations import Op
from tokconform.targets import protocol
from tokconform.targets.base import Patience, Target
from tokconform.targets.pipes import Child, Gone, Silence

LEAST_STARTUP_SECONDS = 10
BATCH_BYTES = 1 << 16
MOST_PASSING_STALLS = 1  # that are put down to a busy machine; more are the port's own
# A crash may be one rare input's doing. A port that breaks the protocol will go on breaking it.
RESTART_COSTS = {Status.CRASH: 1, Status.DISORDER: 25}

# A failure that is being repeated: the first request in flight, the end of those, and the answer.
Suspect = tuple[int, int, Answer]


class NeverReady(CheckError):
    """`refused` says that the port exited on purpose, as against crashing or hanging."""

    def __init__(self, message: str, words: str = "", refused: bool = True) -> None:
        super().__init__(message)
        self.words, self.refused = words, refused


class Broke(Exception):
    """The process must be restarted. `answer` is what the case at fault gets."""

    def __init__(self, status: Status, message: str) -> None:
        self.answer = Answer.failure(status, message)


class Process(Target):
    def __init__(self, words: Sequence[str], timeout: float, shown: str = "") -> None:
        self.words, self.shown = words, shown or shlex.join(words)
        self.startup_seconds = max(3 * timeout, LEAST_STARTUP_SECONDS)
        self.sequence = 0
        self.sent = 0  # requests of the current call that the port may have seen
        self.child: Child | None = None
        self._start()

    def _start(self) -> Child:
        try:
            self.child = child = Child(self.words)
        except (OSError, ValueError) as error:
            raise CheckError(
                f"The port could not be started: {self.words[0]}: "
                f"{getattr(error, 'strerror', error)}. Build it, and check the path. The command "
                "runs without a shell; for pipes or variables, use `sh -c '...'`."
            ) from None
        self.sequence = 0
        try:
            ready = self._await_ready(child, self.startup_seconds)
            self.ops, self.raw, self.unit, self.chat_options, self.sanitizes = ready
        except Gone as gone:
            cause = f"It {gone}."
            advice = " Run the command by hand to see why."
            raise self._not_ready(cause, advice, refused=not child.had_memory_fault) from None
        except Silence:
            raise self._not_ready(self._why_silent(child), "", refused=False) from None
        except BaseException:
            self._stop()
            raise
        return child

    def _await_ready(self, child: Child, seconds: float) -> protocol.Ready:
        deadline = time.monotonic() + seconds
        while not (ready := protocol.parse_ready(line := child.line(deadline, 1 << 20))):
            child.log.add(line + b"\n")
            if time.monotonic() > deadline:
                raise Silence
        return ready

    def _why_silent(self, child: Child) -> str:
        if child.partial.startswith(b"ready"):
            return "Its ready line does not end with a newline."
        child.end_input()
        try:
            self._await_ready(child, 1)
        except (Gone, Silence):
            return (
                f"It was silent for {self.startup_seconds:g} s. It must print a line such as "
                "`ready 1 encode decode` to standard output, and flush it, before it reads. "
                "If it is only slow to load, raise --timeout."
            )
        return "It said ready only as it exited: flush standard output after every line."

    def _not_ready(self, cause: str, advice: str, refused: bool) -> NeverReady:
        self._stop()
        log = self.log[-1500:]
        message = f"The port `{self.shown}` never became ready. {cause}{advice}"
        message += f"\nIts last words:\n{log}" if log else ""
        return NeverReady(message, f"{cause} {log}".strip(), refused)

    def start(self) -> None:
        with suppress(CheckError):  # the next request finds that out
            self.child = self.child or self._start()

    def ask(
        self, op: Op, inputs: Sequence[bytes], patience: Patience, likely: Sequence[Answer] = ()
    ) -> list[Answer]:
        answers: list[Answer] = []
        likely = () if self.converts(op) else likely
        # After a death with several requests in flight, they are sent again one by one, because
        # a port may have lost replies to requests that it survived.
        ahead = True
        suspect: Suspect | None = None
        while len(answers) < len(inputs) and not patience.spent:
            if time.time() > self.deadline:
                self._stop()
                break
            try:
                child = self.child or self._start()
            except CheckError:
                patience.crashes = 0
                break
            stop = len(inputs) if ahead else len(answers) + 1
            try:
                self._exchange(child, op, inputs, likely, stop, answers, patience.seconds)
            except Broke as broke:
                answer = self._last_words(broke.answer)
                stalled = answer.status is Status.TIMEOUT
                if stalled and time.time() > self.deadline:
                    break
                several = self.sent > len(answers) + 1 and answer.status is not Status.DISORDER
                repeated = suspect is not None and len(answers) < suspect[1]
                if several or (stalled and patience.confirm and not repeated):
                    self._settle(suspect, answers, patience)
                    suspect, ahead = (len(answers), self.sent, answer), False
                    continue
                suspect = None if repeated else suspect
                answers.append(answer)
                patience.timeouts -= stalled
                patience.crashes -= RESTART_COSTS.get(answer.status, 0)
        self._settle(suspect, answers, patience)
        if self.child:
            self.log = self.child.log.text() or self.log
        gap = Gap.OUT_OF_RESTARTS if patience.spent else Gap.OUT_OF_TIME
        return answers + [Answer.skipped(gap)] * (len(inputs) - len(answers))

    def _settle(self, suspect: Suspect | None, answers: list[Answer], patience: Patience) -> None:
        """A death that did not come again did happen all the same. A stall may be the machine's."""
        if suspect is None:
            return
        place, _, answer = suspect
        if answer.status is Status.TIMEOUT and patience.confirm:
            self.passing_stalls += place < len(answers)
            if self.passing_stalls <= MOST_PASSING_STALLS:
                return
        answers[place : place + 1] = [answer]

    def _exchange(
        self,
        child: Child,
        op: Op,
        inputs: Sequence[bytes],
        likely: Sequence[Answer],
        stop: int,
        answers: list[Answer],
        seconds: float,
    ) -> None:
        """Append the answers up to index `stop`."""
        self.sent = len(answers)
        first_sequence = self.sequence + 1 - len(answers)
        since = time.monotonic()
        give_up = since + self.deadline - time.time()
        converts, reply_per_byte = self.converts(op), op.takes.longest_reply
        while (index := len(answers)) < stop:
            size = len(inputs[index])
            allowed = seconds + self.seconds_per_byte * size
            deadline = min(since + allowed, give_up)
            if self.sent < stop and not child.unsent:
                self._send_batch(child, op, inputs, stop)
            try:
                line = child.line(deadline, (1 << 20) + size * reply_per_byte)
            except Gone as gone:
                raise Broke(Status.CRASH, f"The port {gone}.") from None
            except Silence:
                line = b""
            due = first_sequence + index
            if likely and protocol.spells(line, due, likely[index]):
                reply: tuple[int, Answer] | None = due, likely[index]
            else:
                reply = protocol.parse_reply(line, op)
            if reply is None:
                child.log.add(line + b"\n" * bool(line))
                if time.monotonic() >= deadline:
                    raise Broke(Status.TIMEOUT, f"No reply came within {allowed:.3g} s.")
                continue
            if reply[0] != due:
                raise Broke(Status.DISORDER, _disorder(reply[0], due))
            answers.append(self.converted(op, inputs[index], reply[1]) if converts else reply[1])
            since = time.monotonic()

    def _send_batch(self, child: Child, op: Op, inputs: Sequence[bytes], stop: int) -> None:
        lines, size = [], 0
        while self.sent < stop and size < BATCH_BYTES:
            self.sequence += 1
            lines.append(protocol.request(self.sequence, op, inputs[self.sent]))
            size += len(lines[-1])
            self.sent += 1
        child.send(b"".join(lines))

    def _last_words(self, answer: Answer) -> Answer:
        child = self.child
        self._stop()
        self.memory_fault |= child is not None and child.had_memory_fault
        words = child.log.text()[-600:] if child else ""
        return Answer.failure(answer.status, f"{answer.message}\n{words}".strip())

    def replies_only_at_exit(self, op: Op, data: bytes, seconds: float) -> bool:
        self._stop()
        child = self._start()
        try:
            child.stdin.write(protocol.request(1, op, data))
            child.end_input()
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                if protocol.parse_reply(child.line(deadline, 1 << 20), op):
                    return True
        except (Gone, Silence, OSError):
            pass
        finally:
            self._stop()
        return False

    def forget(self) -> bool:
        if self.sequence:
            self._stop()
        return True

    def close(self) -> None:
        self._stop(grace=0.5)

    def _stop(self, grace: float = 0) -> None:
        if child := self.child:
            self.child = None
            child.stop(grace)
            self.log = child.log.text() or self.log


def _disorder(got: int, due: int) -> str:
    how = "twice" if got == due - 1 and got else "out of order"
    return (
        f"The port answered {how}: reply {got} came when reply {due} was due. "
        "Give exactly one reply to each request, in order, with the request's own number."
    )
