"""A vocabulary as the comparator sees it: its files, its authority, and the reference for it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tokconform.model import CheckError
from tokconform.storage import cache_dir, code_digest, write_atomically
from tokref import Tokenizer, VocabularyError, formats
from tokref.added import AddedToken
from tokref.formats import Source
from tokref.tokenizer import Authority

PLACEHOLDERS = formats.PLACEHOLDERS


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
    source: Source | None = None  # a probe has none
    folder: Callable[[], Path | None] = lambda: None  # the model's own folder, fetched on demand
    unicode: str | None = None  # chosen by the user: then the reference alone judges
    native: Tokenizer | None = None  # with `unicode`: the reference at the authority's versions
    nfc_first: bool = False  # its makers normalize before they call the authority
    probe_of: str | None = None
    corpora: tuple[str, ...] = ()  # for a probe: the corpora that show what it is there to show
    respell: Mapping[str, Callable[[bytes], bytes]] = field(default_factory=dict)  # by file name

    @cached_property
    def tokens(self) -> dict[int, bytes]:
        """The normalized text that each ID stands for."""
        if self.outline:
            return self.outline.tokens
        assert self.reference
        return {n: self.reference.token_bytes(n) for n in sorted(self.reference.spellings)}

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
    def unknown_tokens(self) -> list[AddedToken]:
        return [token for token in self.added if token.content in ("<unk>", "[UNK]")]

    @cached_property
    def added_spellings(self) -> list[bytes]:
        """Those that ordinary text would not hold by chance, as it does runs of spaces."""
        return [t.content.encode() for t in self.added if len(t.content.strip()) > 1]

    def require_reference(self, purpose: str) -> Tokenizer:
        if self.outline:
            raise CheckError(f"{purpose} needs the reference, but {self.outline.reason}.")
        assert self.reference
        return self.reference

    def sibling(self, format_name: str) -> Path | None:
        """The file of this format that came with the model, if one did."""
        if self.source and self.source.format == format_name:
            return self.source.paths[0]
        folder = self.folder()
        row = formats.FORMATS[format_name]
        for name in (*row.usual_names, *row.other_names):
            for path in sorted(folder.glob(name)) if folder else ():
                if formats.locate(path).format == format_name:
                    return path
        return None

    def files(self, format_name: str) -> tuple[Path, ...]:
        """This vocabulary in a format, for a port: the original, or else a cached conversion."""
        if self.source and self.source.format == format_name:
            return tuple(path.absolute() for path in self.source.paths)
        if format_name == "sentencepiece" and (original := self.sibling(format_name)):
            return (original.absolute(),)
        folder = cache_dir().absolute() / "exports" / f"{self.key}-{code_digest()}" / format_name
        index = folder / "files.txt"  # written last, so that it vouches for the rest
        if index.is_file():
            paths = tuple(folder / name for name in index.read_text().split())
            if paths and all(path.is_file() for path in paths):
                return paths
        reference = self.require_reference(f"Writing {self.name} as {format_name}")
        try:
            written = formats.write(reference, format_name, tokens_only=True)
        except VocabularyError as error:
            raise CheckError(f"{self.name} cannot be written as {format_name}. {error}") from None
        for name, content in written.items():
            write_atomically(folder / name, self.respell.get(name, bytes)(content))
        write_atomically(index, "\n".join(written))
        return tuple(folder / name for name in written)
