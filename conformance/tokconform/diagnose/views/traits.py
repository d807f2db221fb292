"""What is unusual about a text: the steps of the reference that its characters call for.

Two answers can differ alike for unlike reasons. In WordPiece, a kept control character, a kept
accent and a missed punctuation mark all give the unknown token. Their inputs still tell them apart.
"""

import re
import string
from functools import cache, lru_cache

from tokconform.core.operations import Route
from tokconform.diagnose.port import Observation
from tokconform.diagnose.views.difference import class_of
from tokconform.faults.stage_edits import named_stages
from tokconform.vocabularies import Vocabulary
from tokref.split import Split

ADDED_TOKEN = "added-token"
CHARACTER_MAPS = ("MapLongest", "MapClusters")
REMEMBERED_TEXTS = 50_000

# A trait is the name of a step, or for a character on which no step acts, the letter of its class.
Traits = frozenset[str]


def steps_among(traits: Traits) -> Traits:
    return frozenset(trait for trait in traits if len(trait) > 1)


def unusual_characters(data: bytes) -> list[str]:
    """Each character once, in order, except for the letters of ASCII."""
    chars = dict.fromkeys(data.decode(errors="replace"))
    return [char for char in chars if not (char.isascii() and char.isalpha())]


def only_character(data: bytes) -> str:
    """The one character of a text that is no letter or digit of ASCII. Otherwise it is empty."""
    chars = [char for char in unusual_characters(data) if char not in string.digits]
    return chars[0] if len(chars) == 1 else ""


class TraitReader:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._steps = named_stages(vocabulary.reference) if vocabulary.reference else {}
        self.splitting = {n for n, step in self._steps.items() if isinstance(step.stage, Split)}
        spellings = sorted(vocabulary.added_spellings, key=len, reverse=True)
        self._added = re.compile(b"|".join(map(re.escape, spellings)) or b"(?!)")
        self.of_character = cache(self._of_character)
        self._of_text = lru_cache(maxsize=REMEMBERED_TEXTS)(self._read)

    def of(self, seen: Observation) -> Traits:
        """Plain letters have no traits, and nor has an input that is not one text."""
        traits = self._of_text(seen.data) if seen.op.takes_text else frozenset()
        # A bug in spans shows on whatever changes the length of the text, in any step.
        return traits if seen.op.route is Route.SPECIAL else traits & {ADDED_TOKEN}

    def _read(self, data: bytes) -> Traits:
        rest, added = self._added.subn(b"", data)
        return frozenset(
            [*map(self.of_character, unusual_characters(rest)), *[ADDED_TOKEN] * added]
        )

    def _of_character(self, char: str) -> str:
        is_space = class_of(char) == "W"
        for name, (group, _, step) in self._steps.items():
            if group == "normalizers":
                # A letter comes first, since a mark may be changed only together with one.
                text, changed = f"a{char}b", step.normalize(f"a{char}b")
                # White space passes through several steps, and its bugs seldom keep to one of them.
                acts = changed == "ab" if is_space else changed != text
                if acts and step.normalize("ab") == "ab":
                    return name
            elif (
                isinstance(step, Split) and not is_space and char in (step.pattern.sole_class or "")
            ):
                return name
        return class_of(char)
