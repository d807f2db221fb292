"""BERT's split at punctuation, as ports write it with one regular expression for words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Annotated

from tokconform.faults.fault import Clue, Parameter
from tokconform.faults.stage_edits import named_stages, reclassing_in
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer, unicode
from tokref.unicode import ASCII, CharSet

UNDERSCORE = CharSet.of("_")
LETTER, PUNCTUATION = "a", "!"  # A stage is made to take characters for one of these.


def _letters_and_numbers(version: str) -> CharSet:
    return unicode.category("L", version) | unicode.category("N", version)


# The characters that words are made of, for a version of Unicode.
WORD_CHARACTERS: dict[str, Callable[[str], CharSet]] = {
    "letters-numbers": _letters_and_numbers,
    "letters-numbers-underscore": lambda version: _letters_and_numbers(version) | UNDERSCORE,
    "letters-numbers-marks": lambda v: _letters_and_numbers(v) | unicode.category("M", v),
    "alphabetic-numbers": lambda v: unicode.alphabetic(v) | unicode.category("N", v),
    "unicode-word": unicode.word,
    "ascii-letters-numbers": lambda version: _letters_and_numbers(version) & ASCII,
    "ascii-word": lambda version: (_letters_and_numbers(version) | UNDERSCORE) & ASCII,
}


@dataclass(frozen=True)
class WordClass(Value):
    characters: Annotated[str, one_of(WORD_CHARACTERS)]
    version: Annotated[str, one_of(unicode.VERSIONS)]


@cache
def _members(word: WordClass) -> CharSet:
    return WORD_CHARACTERS[word.characters](word.version)


def _guess(clue: Clue) -> Iterator[WordClass]:
    """Classes that have the same members are tried only once."""
    if "Punctuation" in named_stages(clue.varied) and not (
        clue.text.isascii() and clue.text.isalnum()
    ):
        words = (WordClass(*row) for row in product(WORD_CHARACTERS, unicode.VERSIONS))
        yield from {_members(word): word for word in words}.values()


WORD_CLASS = Parameter(WordClass.read, guess=_guess)


def words_by_class(t: Tokenizer, word: WordClass) -> Tokenizer | None:
    inside = _members(word)
    varied = reclassing_in(t, "Punctuation", lambda _: inside, LETTER)
    return varied and reclassing_in(varied, "Punctuation", lambda _: ~inside, PUNCTUATION)
