"""A Python tokenizer as a target: in the caller's process, or in a process of its own."""

import json
import sys
from pathlib import Path
from typing import Any

from tokconform.core.model import CheckError
from tokconform.core.operations import Op
from tokconform.targets.base import Functions
from tokconform.targets.python.adapt import (
    NotATokenizer,
    instance_of,
    operations_of,
    set_padding,
    set_truncation,
)


class BorrowedTokenizer(Functions):
    """The caller's own object. The settings that a check has to change are put back after it."""

    def __init__(self, tokenizer: Any, vocabulary: str) -> None:
        tokenizer = instance_of(tokenizer, vocabulary)
        # A fast tokenizer of transformers keeps its settings in one of `tokenizers`.
        self.backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
        self.settings = None
        if hasattr(self.backend, "encode_batch_fast"):
            backend = self.backend
            self.settings = backend.truncation, backend.padding, backend.encode_special_tokens
        try:
            super().__init__(operations_of(tokenizer, list(Op)))
        except NotATokenizer as error:
            raise CheckError(str(error)) from None
        self.chat_options = getattr(tokenizer, "chat_options", False) is True
        self.sanitizes = getattr(tokenizer, "sanitize_control_tokens", False) is True

    def close(self) -> None:
        if self.settings:
            truncation, padding, self.backend.encode_special_tokens = self.settings
            set_truncation(self.backend, truncation)
            set_padding(self.backend, padding)


def host_command(reference: str, vocabulary: str, interpreter: str | None) -> list[str]:
    """The words that serve MODULE:ATTR as a port."""
    shapes = json.dumps({op: (op.takes.fields, op.gives.columns) for op in Op})
    host = str(Path(__file__).with_name("host.py"))
    return [interpreter or sys.executable, host, reference, vocabulary, shapes]
