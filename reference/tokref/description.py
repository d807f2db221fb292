"""What a vocabulary file says about a tokenizer, and the tables that follow from that alone."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

from tokref import bytelevel, decode
from tokref.added import AddedToken, Scanner
from tokref.errors import VocabularyError
from tokref.models import Model
from tokref.normalize import Normalizer
from tokref.postprocess import BARE_PAIR, PostProcessor
from tokref.spellings import ADDED_SPELLING, spellings_of
from tokref.split import Splitter
from tokref.unicode import check_version
from tokref.versions import at_version

Authority = Literal["tiktoken", "tokenizers", "sentencepiece"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Description(ABC):
    authority: Authority  # the library whose answers this follows
    added: tuple[AddedToken, ...] = ()
    normalizers: tuple[Normalizer, ...] = ()
    splitters: tuple[Splitter, ...] = ()
    model: Model
    wrapper: tuple[tuple[int, ...], tuple[int, ...]] = ((), ())  # IDs before and after
    eos: int | None = None  # what a SentencePiece file calls EOS, whether or not it wraps a text
    post_processor: PostProcessor = field(default_factory=PostProcessor)  # pairs, limits, trims
    first_by_span: bool = False  # only a piece's span can say whether it begins the input
    decoders: tuple[decode.Decoder, ...] = (decode.ByteLevel(),)
    # The components of tokenizer.json that the stages were read from, kept for writing it again.
    declared: Mapping[str, Any] = field(default_factory=dict)

    @abstractmethod
    def normalize(self, text: str) -> str:
        """Some added tokens are looked for, and decoded, in their normalized form."""

    def scanner(self, normalized: bool) -> Scanner:
        tokens = [token for token in self.added if token.normalized == normalized]
        return Scanner({self.sought(token): token for token in tokens})

    def sought(self, token: AddedToken) -> str:
        """The text that is searched for to find an added token."""
        return self.normalize(token.content) if token.normalized else token.content

    def is_special(self, token_id: int) -> bool:
        """The library asks this of the token's text, which normalizing may have changed."""
        return self._added_texts.get(token_id) in self._special_texts

    @cached_property
    def pairing(self) -> PostProcessor:
        """The post-processor for pairs. Where nothing wraps a text, nothing wraps two."""
        unwrapped = self.post_processor.pair is None and not any(self.wrapper) and not self.declared
        return replace(self.post_processor, pair=BARE_PAIR) if unwrapped else self.post_processor

    def wrapper_size(self, pair: bool) -> int:
        """How many tokens are added to one text, or to two."""
        if pair:
            return sum(isinstance(slot.holds, int) for slot in self.pairing.pair or ())
        return sum(map(len, self.wrapper))

    def model_spelling(self, token_id: int) -> str:
        """The model's own token with this ID, even if an added token has the ID too."""
        if self.model.vocab.get(spelling := self.spellings.get(token_id, "")) == token_id:
            return spelling
        return next((token.content for token in self.added if token.id == token_id), spelling)

    def spelling(self, token_id: int) -> str:
        try:
            return self.spellings[token_id]
        except KeyError:
            raise VocabularyError(f"The vocabulary has no token with ID {token_id}.") from None

    @cached_property
    def spellings(self) -> dict[int, str]:
        """Each ID's token, as the decoders receive it."""
        spell = ADDED_SPELLING[self.authority]
        added = {token_id: spell(text) for token_id, text in self._added_texts.items()}
        return spellings_of(self.model.vocab, added)

    def token_bytes(self, token_id: int) -> bytes:
        """The normalized text that a token stands for."""
        spelling = self.spelling(token_id)
        if token_id in self._added_texts and self.model.vocab.get(spelling) != token_id:
            return self._added_texts[token_id].encode()
        if self.model.byte_level:
            return bytelevel.unspell(spelling)
        byte = decode.BYTE_TOKEN.fullmatch(spelling)
        return bytes([int(byte[1], 16)]) if byte else spelling.encode()

    def at_unicode(self, version: str) -> Self:
        """The same tokenizer with its classes and normal forms from another Unicode version."""
        version = check_version(version)
        splitters = tuple(at_version(stage, version) for stage in self.splitters)
        normalizers = tuple(at_version(stage, version) for stage in self.normalizers)
        return replace(self, splitters=splitters, normalizers=normalizers)

    @cached_property
    def scanners(self) -> tuple[Scanner, Scanner]:
        """For the raw added tokens, and for the normalized ones."""
        return self.scanner(normalized=False), self.scanner(normalized=True)

    @cached_property
    def _added_texts(self) -> dict[int, str]:
        return {token.id: self.sought(token) for token in reversed(self.added)}

    @cached_property
    def _special_texts(self) -> frozenset[str]:
        return frozenset(token.content for token in self.added if token.special)
