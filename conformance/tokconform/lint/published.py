"""A model's files as the checks of `lint` see them. What is costly is loaded on demand."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from tokconform.core.model import CheckError
from tokconform.lint.problem import Example
from tokconform.vocabularies import derived
from tokconform.vocabularies.folder import read_configuration
from tokconform.vocabularies.vocabulary import Vocabulary
from tokref import VocabularyError, bytelevel
from tokref.formats import gguf
from tokref.formats.files import as_text, read_bytes, read_json

FILE = "tokenizer.json"


class Published:
    def __init__(self, vocabulary: Vocabulary, folder: Path | None) -> None:
        assert vocabulary.source
        self.vocabulary, self.folder, self.source = vocabulary, folder, vocabulary.source
        self.configuration = read_configuration(folder)
        self.main_file = self.source.paths[0].name  # the one that holds the tokens
        self.has_pipeline = self.source.format == FILE  # so the configuration can contradict it
        self.added = {token.content: token for token in vocabulary.added}
        self.unchecked: list[str] = []  # what could not be looked at, and why
        self.also_read: list[str] = []  # beside the files of the tokenizer
        self.not_built = False  # transformers was asked what it makes of the folder, and failed

    @cached_property
    def metadata(self) -> gguf.Metadata:
        """What a GGUF file states itself, where other models have a configuration."""
        is_gguf = self.source.format == "gguf"
        return gguf.metadata(self.source.paths[0]) if is_gguf else gguf.Metadata({}, {})

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each token's ID. A file that holds no pipeline leaves added tokens to other files."""
        mentions = () if self.has_pipeline else self.configuration.mentions
        return {m.content: m.id for m in mentions if m.id is not None} | self.vocabulary.ids

    @cached_property
    def spellings(self) -> dict[int, str]:
        return {n: token for token, n in self.ids.items()}

    @cached_property
    def document(self) -> dict[str, Any]:
        """The tokenizer.json that is followed; empty if a file of another format is."""
        return read_json(self._path) if self._path else {}

    @cached_property
    def library(self) -> Any:
        """`document`, as tokenizers runs it."""
        return load(self._path) if self._path else None

    @property
    def can_encode(self) -> bool:
        return bool(self.vocabulary.reference or self._path)

    @cached_property
    def built_path(self) -> Path | None:
        if not (self.folder and self.configuration.is_for_transformers):
            return None
        try:
            return derived.built_by_transformers(self.folder, self.vocabulary.name)
        except derived.NotBuilt as error:
            self.unchecked.append(f"What the configuration changes, because {error}")
            self.not_built = True
            return None

    @cached_property
    def built(self) -> Any:
        """What transformers makes of the whole folder, if it makes anything."""
        return load(self.built_path) if self.built_path else None

    def encode(self, text: str, wrapped: bool = False) -> list[int]:
        if self.library:
            return _encode(self.library, text, wrapped=wrapped)
        if not (reference := self.vocabulary.reference):
            return []
        with suppress(VocabularyError):  # as in `_encode`
            return reference.encode_wrapped(text) if wrapped else reference.encode_special(text)
        return []

    def shown(self, text: str, wrapped: bool = False) -> Example | None:
        ids = {self.main_file: self.encode(text, wrapped)}
        return Example(text, ids) if self.can_encode else None

    @cached_property
    def byte_level(self) -> bool:
        if reference := self.vocabulary.reference:
            return reference.model.byte_level
        return any(s.get("type") == "ByteLevel" for s in steps(self.document.get("pre_tokenizer")))

    def as_text(self, token: str) -> str:
        """A token as a reader knows it. Bytes that are no whole character become escapes."""
        if not self.byte_level or token in self.added or not {*token} <= {*bytelevel.ALPHABET}:
            return token
        return bytelevel.unspell(token).decode(errors="backslashreplace")

    def text_of(self, token_id: int) -> str:
        return self.as_text(self.spellings.get(token_id, ""))

    def changed(self, texts: list[str]) -> list[str]:
        """Those of many texts that transformers encodes otherwise."""
        if not (self.built and self.library):
            return []
        if _is_same(self.library, self.built):  # which saves encoding them
            return []
        own, built = (_encode_all(tokenizer, texts) for tokenizer in (self.library, self.built))
        return [text for text, a, b in zip(texts, own, built, strict=True) if a != b]

    def difference(self, texts: Iterable[str]) -> Example | None:
        """The shortest text, cut down from one of these, that transformers encodes otherwise."""
        if not (self.built and self.library):
            return None
        found = next(filter(None, map(self._differs, sorted(texts, key=len))), None)
        while found and (
            smaller := next(filter(None, map(self._differs, _cuts(found.text))), None)
        ):
            found = smaller
        return found

    def may_matter(self, difference: Example | None) -> bool:
        """A contradiction is harmless only if transformers has been seen to give the same IDs."""
        return difference is not None or self.not_built

    def _differs(self, text: str) -> Example | None:
        ways: tuple[tuple[str, dict[str, bool]], ...] = (
            ("", {}),
            (", wrapped", {"wrapped": True}),
            (", with special tokens read as text", {"as_text": True}),
        )
        for words, how in ways:
            own, built = _encode(self.library, text, **how), _encode(self.built, text, **how)
            if own != built:
                return Example(text, {self.main_file: own, f"transformers{words}": built})
        return None

    @cached_property
    def _path(self) -> Path | None:
        return self.vocabulary.files(FILE)[0] if self.vocabulary.followed_as(FILE) else None


def steps(component: Any) -> list[dict[str, Any]]:
    """The steps of one of tokenizer.json's components, with sequences flattened."""
    if not isinstance(component, dict):
        return []
    inner = next((value for value in component.values() if isinstance(value, list)), [])
    if component.get("type") == "Sequence":
        return [step for part in inner for step in steps(part)]
    return [component]


def model_type(document: dict[str, Any]) -> str:
    """Older files do not name it."""
    model = document["model"]
    scored = isinstance(model.get("vocab"), list)
    return model.get("type") or (
        "BPE" if "merges" in model else "Unigram" if scored else "WordPiece"
    )


def _cuts(text: str) -> Iterator[str]:
    """The text less one stretch of it, the longest stretches first."""
    size = len(text)
    while size:
        yield from (text[:at] + text[at + size :] for at in range(0, len(text), size))
        size //= 2


def load(path: Path) -> Any:
    import tokenizers

    try:
        tokenizer = tokenizers.Tokenizer.from_str(as_text(read_bytes(path)))
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a Rust panic is not an Exception
        raise CheckError(f"{path}: tokenizers cannot load it: {str(error)[:300]}.") from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _encode(tokenizer: Any, text: str, wrapped: bool = False, as_text: bool = False) -> list[int]:
    tokenizer.encode_special_tokens = as_text
    try:
        return list(tokenizer.encode(text, add_special_tokens=wrapped).ids)
    except Exception:  # it needs an unknown token that the vocabulary lacks, and so gives no IDs
        return []


def _is_same(one: Any, other: Any) -> bool:
    """Whether they differ at most in what follows encoding: the wrapper and the decoder."""

    def encoding(tokenizer: Any) -> object:
        document = msgspec.json.decode(tokenizer.to_str())
        # No prefix is written now as null, and now as an empty string.
        model = {key: value for key, value in document["model"].items() if value not in ("", None)}
        return model, document["added_tokens"], document["normalizer"], document["pre_tokenizer"]

    # The first comparison is quick, and settles most cases.
    return str(one.pre_tokenizer) == str(other.pre_tokenizer) and encoding(one) == encoding(other)


def _encode_all(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    tokenizer.encode_special_tokens = False
    try:
        return [row.ids for row in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
    except Exception:  # one of them has no IDs
        return [_encode(tokenizer, text) for text in texts]
