"""A file of the suite: a variant on a base, with the answers that `tokenizers` gives for it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

from tokconform.components import suite
from tokconform.components.bases import BASE_FILES, BASES, Base, Builder, token_ids
from tokconform.components.variant import ABSENT, Json, Request, Variant, texts
from tokconform.core.model import Answer, Status
from tokconform.core.operations import Op, parse_ids, spell_ids
from tokconform.targets import Patience
from tokconform.targets.libraries.base import LibraryTarget, quiet
from tokconform.targets.python.adapt import tokenizers_operations
from tokref.formats.json_versions import as_format_2

NO_ANSWER = Answer(Status.UNDEFINED)
REPLACEMENT = "\ufffd".encode()


class Oracle:
    """`tokenizers` on one document, with the truncation and padding that are saved in it."""

    def __init__(self, document: Json) -> None:
        import tokenizers

        self.tokenizer = tokenizers.Tokenizer.from_str(json.dumps(document))
        self.library = LibraryTarget(tokenizers_operations(self.tokenizer))

    @classmethod
    def if_loadable(cls, document: Json) -> "Oracle | None":
        try:
            with quiet():
                return cls(document)
        except KeyboardInterrupt:
            raise
        except BaseException:  # a Rust panic is no Exception
            return None

    def answer(self, op: Op, data: bytes) -> Answer:
        if op not in (Op.DECODE, Op.DECODE_STREAM):
            (answer,) = self.library.ask(op, [data], Patience(0))
            return answer if answer.ok else NO_ANSWER
        # The library has neither operation. Both equal its text, unless that hides ill-formed
        # bytes, or takes back what a stream would have given already.
        whole = self.answer(Op.DECODE_TEXT, data)
        if not whole.ok or REPLACEMENT in whole.data:
            return NO_ANSWER
        ids = parse_ids(data) if op is Op.DECODE_STREAM else []
        starts = (self.answer(Op.DECODE_TEXT, spell_ids(ids[:end])) for end in range(1, len(ids)))
        grows = all(
            a.ok and whole.data.startswith(a.data.partition(REPLACEMENT)[0]) for a in starts
        )
        return whole if grows else NO_ANSWER

    def normalized(self, text: str) -> str:
        normalizer = self.tokenizer.normalizer
        return str(normalizer.normalize_str(text)) if normalizer else text


@dataclass(frozen=True, eq=False)
class File:
    variant: Variant
    base: Base
    builder: Builder
    usual: bool = False  # the base has its usual sections

    @cached_property
    def document(self) -> Json:
        return self.builder.document(self.variant, self.base, self.usual)

    @cached_property
    def written(self) -> Json:
        """What the port is given. Both formats say the same, so one oracle answers for both."""
        return as_format_2(self.document) if self.variant.format_2 else self.document

    @cached_property
    def oracle(self) -> Oracle:
        return Oracle(self.document)

    @cached_property
    def ids(self) -> dict[str, int]:
        return token_ids(self.document)

    def data(self, request: Request) -> bytes:
        """The request's input, as a target takes it."""
        if request.op.takes_ids:
            return spell_ids(self.ids[token] for token in request.parts)
        return request.op.takes.spell(*request.parts, *[0] * request.op.takes_limit)

    @cached_property
    def expected(self) -> dict[Request, Answer]:
        """The right answer to each request that has one."""
        answers = ((r, self.oracle.answer(r.op, self.data(r))) for r in self.variant.requests)
        return {request: answer for request, answer in answers if answer.ok}

    def with_value(self, value: Any) -> Oracle | None:
        """`tokenizers` on this file with another value in its section, if it loads that."""
        other = replace(self.variant, value=value)
        return Oracle.if_loadable(self.builder.document(other, self.base, self.usual))

    @cached_property
    def telling(self) -> list[Request]:
        """The requests whose answers the varied thing changes; all, if it has no control."""
        control = None if self.variant.control is ABSENT else self.with_value(self.variant.control)
        return [
            request
            for request, answer in self.expected.items()
            if not control or control.answer(request.op, self.data(request)) != answer
        ]

    @property
    def text(self) -> str:
        return spelled(self.written)

    @property
    def shows_usual_sections(self) -> bool:
        """Whether it is a base with those sections, any of which may be what a port gets wrong."""
        return self.usual and self.variant.name in BASE_FILES

    @property
    def excerpt(self) -> str:
        """The part of the file that it varies."""
        section = self.variant.section
        if self.shows_usual_sections:
            keys = [section, *(self.base.usual_sections or {})]
            return ", ".join(excerpt(key, self.document[key], set()) for key in keys)
        if not self.variant.format_2:
            return excerpt(section, self.document[section], {self.variant.option})
        changed = (key for key, value in self.written.items() if value != self.document.get(key))
        return ", ".join(excerpt(key, self.written[key], set()) for key in changed)


def spelled(document: Json) -> str:
    return json.dumps(document, ensure_ascii=False) + "\n"


def excerpt(key: str, value: Any, wanted: set[str]) -> str:
    """A key and its value as JSON. A model's long fields are left out, unless they are wanted."""
    if key == "model":
        left_out = {"vocab", "merges"} - wanted
        value = {name: item for name, item in value.items() if name not in left_out}
    return f'"{key}": {json.dumps(value, ensure_ascii=False)}'


class Suite:
    """Some variants, and the bases that are made for them."""

    def __init__(self, variants: Sequence[Variant], bases: Sequence[Base] = ()) -> None:
        self.bases = {base.name: base for base in bases or BASES.values()}
        by_section = [(v.section, text) for v in variants for text in _texts_of(v)]
        self.builder = Builder(
            [text for _, text in by_section],
            [text for section, text in by_section if section == "pre_tokenizer"],
        )
        # A base is asked every text, as it is and normalized. If it fails on one, then the same
        # failure on another file says nothing about what that file varies.
        every = [text for _, text in by_section]
        for variant in (v for v in variants if v.section == "normalizer"):
            every += map(
                File(variant, BASES["bpe"], self.builder).oracle.normalized, _texts_of(variant)
            )
        requests = texts(*sorted(set(every), key=lambda text: (len(text), text != "a", text)))
        self.variants = [
            replace(v, requests=requests) if v.name in BASE_FILES else v for v in variants
        ]
        self._file = cache(partial(File, builder=self.builder))

    def files(self, name: str, usual: frozenset[str] = frozenset()) -> Iterator[File]:
        """The files that can stand for a name. The bases in `usual` have their usual sections."""
        for variant in (variant for variant in self.variants if variant.name == name):
            for base in (b for b in variant.bases or BASES if b in self.bases):
                yield self._file(variant, self.bases[base], usual=base in usual)


@cache
def whole_suite() -> Suite:
    return Suite(suite.variants())


def _texts_of(variant: Variant) -> list[str]:
    requests = (r for r in variant.requests if not r.op.takes_ids)
    return list(dict.fromkeys(text for request in requests for text in request.parts))
