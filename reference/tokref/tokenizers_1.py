"""Where tokenizers 1.x, a rewrite, answers otherwise than 0.23 does for the same tokenizer.json.

The rest of the reference follows 0.23. `as_tokenizers_1` gives the same tokenizer as 1.x runs it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from typing import Any

from tokref import bytelevel, decode, unicode
from tokref.added import AddedToken, Scanner, Segment
from tokref.fast import Tokenizer
from tokref.formats import json_processors
from tokref.normalize import Lowercase, NormalForm, Replace
from tokref.spans import Spanned
from tokref.spellings import spellings_of
from tokref.split import Behavior, Split
from tokref.unicode import CharSet
from tokref.versions import at_version

# Its versions of Unicode, where they are not those of 0.23.
PUNCTUATION = "16.0"  # but only for the behaviors Isolated and Removed
NORMAL_FORMS = "17.0"
RUST_STD = "18.0"  # Digits, Lowercase, and the letters beside a single_word token


@cache
def word_characters() -> CharSet:
    """What a single_word token must not touch."""
    members = unicode.alphabetic(RUST_STD) | CharSet.of("\u200c\u200d")
    for category in ("M", "Nd", "Pc"):
        members |= unicode.category(category, unicode.HF_CATEGORIES)
    return members


class ResumingScanner(Scanner):
    """It searches on after the white space that a token swallowed.

    It also searches within a match that single_word has turned down. 0.23 does neither.
    """

    def cut(self, text: str, special: bool) -> list[Segment]:
        segments = []
        done = 0
        matches = self.find_from(text, 0)
        while match := next(matches, None):
            start, stop, token = match
            if start < done:
                matches = self.find_from(text, done)
                continue
            if token.special and not special:
                continue
            if token.single_word and self.touches_word(text, start, stop):
                if self._openings.search(text, start + 1, stop + 1):
                    matches = self.find_from(text, start + 1)
                continue
            while token.lstrip and start > done and self.is_space(text[start - 1]):
                start -= 1
            while token.rstrip and stop < len(text) and self.is_space(text[stop]):
                stop += 1
            if done < start:
                segments.append(Segment(done, text[done:start], None))
            segments.append(Segment(start, text[start:stop], token))
            done = stop
        if done < len(text):
            segments.append(Segment(done, text[done:], None))
        if type(text) is Spanned:
            return [Segment(at, text.part(at, at + len(s)), token) for at, s, token in segments]
        return segments

    def find_from(self, text: str, at: int) -> Iterator[tuple[int, int, AddedToken]]:
        return ((at + start, at + stop, token) for start, stop, token in self.find(text[at:]))

    def touches_word(self, text: str, start: int, stop: int) -> bool:
        neighbours = text[max(start - 1, 0) : start] + text[stop : stop + 1]
        return any(char in word_characters() for char in neighbours)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tokenizers1(Tokenizer):
    def scanner(self, normalized: bool) -> Scanner:
        return ResumingScanner(super().scanner(normalized).tokens)

    def is_special(self, token_id: int) -> bool:
        """It asks the token itself, and not its normalized text."""
        token = self._added_by_id.get(token_id)
        return bool(token and token.special)

    @cached_property
    def spellings(self) -> dict[int, str]:
        """With a byte-level model, an added token that the model lacks decodes to its own text."""
        if not self.model.byte_level:
            return spellings_of(self.model.vocab, self._added_texts)
        added = {
            token.id: bytelevel.spell(self.sought(token).encode())
            for token in self.added
            if token.content not in self.model.vocab
        }
        return spellings_of(self.model.vocab, added)

    @cached_property
    def _added_by_id(self) -> Mapping[int, AddedToken]:
        return {token.id: token for token in self.added}


def as_tokenizers_1(tokenizer: Tokenizer) -> Tokenizer:
    values = {field.name: getattr(tokenizer, field.name) for field in fields(Tokenizer)}
    values |= {
        "normalizers": tuple(map(_as_it_runs, tokenizer.normalizers)),
        "splitters": tuple(map(_as_it_runs, tokenizer.splitters)),
        "first_by_span": False,  # it keeps no spans, so Metaspace's "first" is the first segment
        "decoders": tuple(map(_as_it_runs, tokenizer.decoders)),
    }
    if tokenizer.model.byte_level:  # whatever decoder the file names
        values["decoders"] = (decode.ByteLevel(),)
    processor = tokenizer.declared.get("post_processor") or {}
    if processor.get("type") == "RobertaProcessing":  # 0.23 takes it for BERT's if it lacks a flag
        flags = {"trim_offsets": False, "add_prefix_space": False}
        _, pair = json_processors.templates(processor | flags)
        values["post_processor"] = replace(tokenizer.post_processor, pair=pair)
    return Tokenizers1(**values)


def _as_it_runs(stage: Any) -> Any:
    match stage:
        case Replace(old=""):  # 0.23 finds the empty string between all characters, and 1.x nowhere
            return Replace("", "")
        case decode.ReplaceInTokens(inner):
            return decode.ReplaceInTokens(_as_it_runs(inner))
        case Split(name="Punctuation", behavior=Behavior.ISOLATED | Behavior.REMOVED):
            version = PUNCTUATION
        case Split(name="Digits") | Lowercase():
            version = RUST_STD
        case NormalForm():
            version = NORMAL_FORMS
        case _:
            return stage
    return at_version(stage, version)
