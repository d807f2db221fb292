"""A vocabulary as the comparator sees it: its files, its authority, and the reference for it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tokconform.chat.control_tokens import with_control_tokens
from tokconform.chat.messages import ChatFormat
from tokconform.core.model import CheckError
from tokconform.system.cached_files import cached, holding
from tokconform.system.storage import cache_dir, code_digest
from tokconform.vocabularies import json_formats
from tokconform.vocabularies.authority import in_folder
from tokref import Tokenizer, VocabularyError, formats
from tokref.added import AddedToken
from tokref.description import Authority
from tokref.formats import Source

PLACEHOLDERS = formats.PLACEHOLDERS
JSON, JSON_2 = "tokenizer.json", "tokenizer.json-2.0"
# With this beside it, transformers loads a tokenizer.json as it stands.
GENERIC_CONFIGURATION = {"tokenizer_class": "PreTrainedTokenizerFast"}


class Outline(NamedTuple):
    """What is known of a vocabulary that the reference cannot follow."""

    reason: str
    tokens: dict[int, bytes]
    added: tuple[AddedToken, ...]
    ranks: Tokenizer | None = None  # for a rank file: its tokens, under some other pattern
    pattern: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Vocabulary:
    name: str
    sha256: str  # of its files
    key: str  # changes with anything that changes its answers
    authority: Authority
    reference: Tokenizer | None
    outline: Outline | None = None  # set exactly when there is no reference
    source: Source | None = None  # as it is published; a probe has none
    followed: Source | None = None  # that, or what the configuration or --authority puts for it
    chosen: str | None = None  # by --authority
    wrapped_as_folder_says: bool = False  # though the followed file does not say how
    notes: tuple[str, ...] = ()  # for a summary: how it was read
    cautions: tuple[str, ...] = ()  # for a summary: why its answers may not be the model's
    folder: Callable[[], Path | None] = lambda: None  # the model's own folder, fetched on demand
    find_chat: Callable[[], ChatFormat | None] = lambda: None  # see `chat`
    unicode: str | None = None  # chosen by the user: then the reference alone judges
    native: Tokenizer | None = None  # with `unicode`: the reference at the authority's versions
    in_format_2: bool = False  # of tokenizer.json; for a probe, that is the format of its parent
    before_1: "Vocabulary | None" = None  # if this is as tokenizers 1.x runs it: as 0.23 does
    nfc_first: bool = False  # its makers normalize before they call the authority
    probe_of: str | None = None
    corpora: tuple[str, ...] = ()  # for a probe: the corpora that show what it is there to show
    respell: Mapping[str, Callable[[bytes], bytes]] = field(default_factory=dict)  # by file name

    @cached_property
    def chat(self) -> ChatFormat | None:
        """Its chat templates, which are looked for only if a port offers to render them."""
        found = self.find_chat()
        return found and with_control_tokens(found, self.added)

    @cached_property
    def tokens(self) -> dict[int, bytes]:
        """The normalized text that each ID stands for."""
        if self.outline:
            return self.outline.tokens
        assert self.reference
        return {n: self.reference.token_bytes(n) for n in sorted(self.reference.spellings)}

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each token's ID, by the spelling that the model's files use."""
        if self.reference:
            return {**self.reference.model.vocab, **{t.content: t.id for t in self.added}}
        return {token.decode(errors="replace"): n for n, token in self.tokens.items()}

    @property
    def judge(self) -> str:
        """The library that gives the right answers: the authority, or transformers around it."""
        return self.chosen or self.authority

    @property
    def has_releases(self) -> bool:
        """Whether its right answers can be those of tokenizers 1.x as well as those of 0.23."""
        return self.judge == "tokenizers" and self.reference is not None and not self.unicode

    @property
    def size(self) -> int:
        """About how many tokens there are, without the cost of `tokens`."""
        return len(self.reference.model.vocab if self.reference else self.tokens)

    @property
    def added(self) -> tuple[AddedToken, ...]:
        described = self.outline or self.reference
        assert described
        return described.added

    @cached_property
    def added_ids(self) -> frozenset[int]:
        return frozenset(token.id for token in self.added)

    @cached_property
    def special_ids(self) -> frozenset[int]:
        if self.reference:
            return frozenset(filter(self.reference.is_special, self.added_ids))
        return frozenset(token.id for token in self.added if token.special)

    @cached_property
    def unknown_tokens(self) -> list[AddedToken]:
        return [token for token in self.added if token.content in ("<unk>", "[UNK]")]

    @cached_property
    def added_spellings(self) -> list[bytes]:
        """Those that ordinary text would not hold by chance, as it does runs of spaces."""
        return [t.content.encode() for t in self.added if len(t.content.strip()) > 1]

    def without_special(self, ids: list[int]) -> list[int]:
        """The IDs that `decode_plain` spells."""
        return [token_id for token_id in ids if token_id not in self.special_ids]

    def require_reference(self, purpose: str) -> Tokenizer:
        if self.outline:
            raise CheckError(f"{purpose} needs the reference, but {self.outline.reason}.")
        assert self.reference
        return self.reference

    def sibling(self, format_name: str) -> Path | None:
        """The file of this format that came with the model, if one did."""
        if self.source and self.source.format == format_name:
            return self.source.paths[0]
        return in_folder(self.folder(), format_name)

    def followed_as(self, format_name: str) -> Path | None:
        """The file that the reference follows, if it is of this format."""
        followed = self.followed
        return followed.paths[0] if followed and followed.format == format_name else None

    def whole_folder(self) -> Path:
        """For a port's {folder}: the model's own, or else one that is made of this vocabulary."""
        if own := self.folder():
            return own.absolute()
        files: list[Path] = []
        if self.source and not formats.FORMATS[self.source.format].holds_weights:
            files += self.source.paths
        try:
            files += self.files_for_port(JSON)
        except CheckError:
            if not files:
                raise
        made = {path.name: path.read_bytes() for path in files}
        made["tokenizer_config.json"] = json.dumps(GENERIC_CONFIGURATION).encode()
        folder = self._exports / "folder"
        for name, content in made.items():
            holding(folder / name, content)
        return folder

    @property
    def _exports(self) -> Path:
        return cache_dir().absolute() / "exports" / f"{self.key}-{code_digest()}"

    def files_for_port(self, format_name: str) -> tuple[Path, ...]:
        """As `files`, but a tokenizer.json is in the format that the model was published in."""
        return self.files(JSON_2 if format_name == JSON and self.in_format_2 else format_name)

    def files(self, format_name: str) -> tuple[Path, ...]:
        """This vocabulary in a format: the original, or else a cached conversion.

        "tokenizer.json" is always format 1.0, which the installed libraries read.
        """
        if format_name not in (JSON, JSON_2):
            return self._files(format_name)
        convert = json_formats.in_format_1 if format_name == JSON else json_formats.in_format_2
        try:
            return (convert(self._files(JSON)[0]),)
        except VocabularyError as error:
            raise CheckError(f"{self.name} cannot be written as {format_name}. {error}") from None

    def _files(self, format_name: str) -> tuple[Path, ...]:
        if self.source and self.source.format == format_name:
            return tuple(path.absolute() for path in self.source.paths)
        if format_name == "sentencepiece" and (original := self.sibling(format_name)):
            return (original.absolute(),)
        if followed := self.followed_as(format_name):
            return (followed.absolute(),)
        export = cached(self._exports / format_name, lambda: self._written_as(format_name))
        return tuple(export.values())

    def _written_as(self, format_name: str) -> dict[str, bytes]:
        reference = self.require_reference(f"Writing {self.name} as {format_name}")
        try:
            written = formats.write(reference, format_name, tokens_only=True)
        except VocabularyError as error:
            raise CheckError(f"{self.name} cannot be written as {format_name}. {error}") from None
        return {name: self.respell.get(name, bytes)(content) for name, content in written.items()}
