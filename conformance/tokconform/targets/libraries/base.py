"""What the libraries have in common as targets."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from tokconform.core.model import Answer, CheckError, Status
from tokconform.core.operations import Op
from tokconform.targets.base import Functions, Patience

# These say nothing of an input. As answers they would leave its case undefined, and be cached.
MACHINE_ERRORS = (MemoryError, OSError, ImportError)
_stderr_lock = threading.RLock()


class LibraryTarget(Functions):
    """`unspeakable` lists special tokens that the library could not be given, and so declines."""

    never_answers = (*Functions.never_answers, *MACHINE_ERRORS)

    def __init__(
        self, functions: Mapping[Any, Callable[..., Any]], unspeakable: Sequence[str] = ()
    ) -> None:
        super().__init__(functions, trusted=True)
        self.unspeakable = [text.encode() for text in unspeakable]

    def ask(
        self, op: Op, inputs: Sequence[bytes], patience: Patience, likely: Sequence[Answer] = ()
    ) -> list[Answer]:
        with quiet():
            return super().ask(op, inputs, patience)

    def answer(self, op: Op, data: bytes) -> Answer:
        if self.unspeakable and op is not Op.ENCODE and any(t in data for t in self.unspeakable):
            return Answer(Status.UNSUPPORTED)
        try:
            return super().answer(op, data)
        except MACHINE_ERRORS as error:
            raise CheckError(
                f"A library could not give an answer ({error!r}). Fix that, and try again."
            ) from None


@contextmanager
def quiet() -> Iterator[None]:
    """Rust prints its panics straight to the descriptor, before Python can catch them."""
    with _stderr_lock, open(os.devnull, "w") as null:
        sys.stderr.flush()
        saved = os.dup(2)
        os.dup2(null.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
