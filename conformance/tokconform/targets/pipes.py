"""One child process, written to and read from at once, with bounded memory and time."""

import os
import selectors
import signal
import subprocess
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from tokconform.system.interrupts import uninterrupted
from tokconform.system.secret import environment_without_key, without_key

LOG_BYTES = 4096
# Its input ends when this process does, however that comes about. Then it kills the given group.
WATCHDOG = ("/bin/sh", "-c", 'read -r group && { read -r _; kill -s KILL -- "-$group"; }')
# A failed assertion ends in SIGABRT, which is a refusal. These signals are never deliberate.
MEMORY_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)


class Silence(Exception):
    """The deadline passed."""


class Gone(Exception):
    """The child can no longer be talked to. The message says why."""


class Log:
    """The end of what a port printed besides its replies."""

    def __init__(self) -> None:
        self.tail = b""

    def add(self, data: bytes) -> None:
        self.tail = (self.tail + data[-LOG_BYTES:])[-LOG_BYTES:]

    def text(self) -> str:
        return without_key(self.tail.decode(errors="replace").strip())


def _spawn(words: Sequence[str], output: int) -> subprocess.Popen[bytes]:
    """In a session of its own: Ctrl-C does not reach it, and all it starts can be ended with it."""
    return subprocess.Popen(
        words,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        bufsize=0,
        start_new_session=True,
        env=environment_without_key(),
    )


class Child:
    def __init__(self, words: Sequence[str]) -> None:
        with uninterrupted():
            self.watchdog = _spawn(WATCHDOG, subprocess.DEVNULL)
            assert self.watchdog.stdin
            try:
                self.process = _spawn(words, subprocess.PIPE)
            except (OSError, ValueError):
                self._dismiss_watchdog()
                raise
            self.watchdog.stdin.write(b"%d\n" % self.process.pid)
        assert self.process.stdin and self.process.stdout and self.process.stderr
        self.stdin, self.stdout = self.process.stdin, self.process.stdout
        self.stderr = self.process.stderr
        self.selector = selectors.DefaultSelector()
        for stream in (self.stdin, self.stdout, self.stderr):
            os.set_blocking(stream.fileno(), False)
        self.selector.register(self.stdout, selectors.EVENT_READ)
        self.selector.register(self.stderr, selectors.EVENT_READ)
        self.log = Log()
        self.lines: deque[bytes] = deque()
        self.partial = bytearray()
        self.unsent = memoryview(b"")

    def send(self, data: bytes) -> None:
        """Queue `data`. It is written while waiting for lines, so neither side can block."""
        if not self.stdin.closed:
            if not self.unsent:
                self.selector.register(self.stdin, selectors.EVENT_WRITE)
            self.unsent = memoryview(self.unsent.tobytes() + data if self.unsent else data)

    def line(self, deadline: float, longest: int) -> bytes:
        while not self.lines:
            left = deadline - time.monotonic()
            events = self.selector.select(max(0, min(left, 0.2)))
            for key, _ in events:
                if key.fileobj is self.stdin:
                    self._write()
                elif key.fileobj is self.stderr:
                    self._read_errors()
                else:
                    self._read()
            if self.lines:
                break
            if len(self.partial) > longest:
                raise Gone(f"wrote a line of over {longest:,} bytes without ending it")
            if not events and self.process.poll() is not None:
                raise Gone(self._fate())
            if left <= 0:
                raise Silence
        return self.lines.popleft()

    def _write(self) -> None:
        try:
            self.unsent = self.unsent[os.write(self.stdin.fileno(), self.unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:  # its replies so far may still be waiting to be read
            self.unsent = memoryview(b"")
        if not self.unsent:
            self.selector.unregister(self.stdin)

    def _read(self) -> None:
        data = os.read(self.stdout.fileno(), 1 << 16)
        if not data:
            raise Gone(self._fate())
        *whole, rest = data.split(b"\n")
        if whole:
            whole[0] = bytes(self.partial) + whole[0]
            self.partial.clear()
            self.lines.extend(whole)
        self.partial += rest

    def _read_errors(self) -> bool:
        try:
            data = os.read(self.stderr.fileno(), 1 << 16)
        except BlockingIOError:
            return False
        self.log.add(data)
        if not data and self.stderr in self.selector.get_map():
            self.selector.unregister(self.stderr)
        return bool(data)

    def _fate(self) -> str:
        try:
            status = self.process.wait(1)
        except subprocess.TimeoutExpired:
            return "closed its standard output"
        if status >= 0:
            return f"exited with status {status}"
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"

    @property
    def had_memory_fault(self) -> bool:
        """A shell that wraps the port reports the signal as 128 plus its number."""
        return any(self.process.returncode in (-number, 128 + number) for number in MEMORY_FAULTS)

    def end_input(self) -> None:
        if self.unsent:
            self.selector.unregister(self.stdin)
            self.unsent = memoryview(b"")
        self.stdin.close()

    def _dismiss_watchdog(self) -> None:
        with self.watchdog:
            self.watchdog.kill()

    def stop(self, grace: float = 0) -> None:
        """End the child and all that it started, after `grace` seconds to exit by itself."""
        try:
            self.stdin.close()
            deadline = time.monotonic() + grace
            while self.process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.002)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self._dismiss_watchdog()
            self.process.wait()
        for _ in range(16):
            if not self._read_errors():
                break
        self.log.add(bytes(self.partial[-200:]))
        for closable in (self.selector, self.stdout, self.stderr):
            closable.close()
