"""A port: a long-lived process that speaks the protocol, and may misbehave in any way."""

import shlex
import time
from collections.abc import Sequence

from tokconform.model import Answer, CheckError, Status
from tokconform.operations import Op
from tokconform.targets import protocol
from tokconform.targets.base import Patience, Target
from tokconform.targets.pipes import Child, Gone, Silence

LEAST_STARTUP_SECONDS = 10
BATCH_BYTES = 1 << 16
# A crash may be one rare input's doing. A port that breaks the protocol will go on breaking it.
RESTART_COSTS = {Status.CRASH: 1, Status.DISORDER: 25}


class Broke(Exception):
    """The process must be restarted. `answer` is what the case at fault gets."""

    def __init__(self, status: Status, message: str) -> None:
        self.answer = Answer.failure(status, message)


class Process(Target):
    def __init__(self, words: Sequence[str], timeout: float) -> None:
        self.words = words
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
            self.ops, self.raw = self._await_ready(child, self.startup_seconds)
        except Gone as gone:
            raise self._not_ready(f"It {gone}. Run the command by hand to see why.") from None
        except Silence:
            raise self._not_ready(self._why_silent(child)) from None
        except BaseException:
            self._stop()
            raise
        return child

    def _await_ready(self, child: Child, seconds: float) -> tuple[tuple[Op, ...], bool]:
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

    def _not_ready(self, cause: str) -> CheckError:
        self._stop()
        words = f"\nIts last words:\n{self.log[-1500:]}" if self.log else ""
        return CheckError(f"The port `{shlex.join(self.words)}` never became ready. {cause}{words}")

    def ask(
        self, op: Op, inputs: Sequence[bytes], patience: Patience, likely: Sequence[Answer] = ()
    ) -> list[Answer]:
        answers: list[Answer] = []
        # After a death with several requests in flight, they are sent again one by one, because
        # a port may have lost replies to requests that it survived.
        ahead = True
        suspect: tuple[int, int, Answer] | None = None
        while len(answers) < len(inputs) and not patience.spent:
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
                if self.sent > len(answers) + 1 and answer.status is not Status.DISORDER:
                    suspect, ahead = (len(answers), self.sent, answer), False
                    continue
                if suspect and len(answers) < suspect[1]:
                    suspect = None
                answers.append(answer)
                patience.timeouts -= answer.status is Status.TIMEOUT
                patience.crashes -= RESTART_COSTS.get(answer.status, 0)
        if suspect:  # it did not happen again, but it did happen
            answers[suspect[0] : suspect[0] + 1] = [suspect[2]]
        if self.child:
            self.log = self.child.log.text() or self.log
        return answers + [Answer.skipped()] * (len(inputs) - len(answers))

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
        deadline = time.monotonic() + seconds
        while (index := len(answers)) < stop:
            if self.sent < stop and not child.unsent:
                self._send_batch(child, op, inputs, stop)
            longest = (1 << 20) + len(inputs[index]) * op.takes.longest_reply
            try:
                line = child.line(deadline, longest)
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
                    raise Broke(Status.TIMEOUT, f"No reply came within {seconds:.3g} s.")
                continue
            if reply[0] != due:
                raise Broke(Status.DISORDER, _disorder(reply[0], due))
            answers.append(reply[1])
            deadline = time.monotonic() + seconds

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
