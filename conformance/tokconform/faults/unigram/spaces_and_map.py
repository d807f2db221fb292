"""Mistakes in applying a precompiled character map, and in the spaces that it leaves."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tokconform.core.model import Stage
from tokconform.faults import values
from tokconform.faults.fault import fault
from tokconform.faults.spaces.stages import named_stages
from tokconform.faults.stage_edits import classing, in_stage, replacing, without
from tokconform.faults.unigram import SENTENCEPIECE, TOKENIZERS
from tokref import Tokenizer, unicode
from tokref.character_map import MapClusters, MapLongest
from tokref.decode import DropDummyPrefix, Metaspace
from tokref.formats import components
from tokref.models.unigram import Unigram
from tokref.normalize import SPACE_MARK, NormalForm
from tokref.unicode import CharSet, forms

NORMALIZE = Stage.NORMALIZE
WIDE_TILDE = "\uff5e"  # NFKC changes it, and the usual map does not
APPLY_THE_MAP = "Apply the file's own precompiled_charsmap."
VERSIONED: dict[str, Any] = {
    "home": "t5",
    "example": "15.0",
    "tries": unicode.VERSIONS,
    "read": values.one_of(unicode.VERSIONS),
}


def _map_of(t: Tokenizer) -> str:
    """The name of the stage that applies the map."""
    return "MapLongest" if "MapLongest" in named_stages(t) else "MapClusters"


def _instead_of_map(t: Tokenizer, new: Callable[[Any], list[Any]]) -> Tokenizer | None:
    return replacing(t, _map_of(t), new)


@fault(NORMALIZE, "the character map is not applied",
    "The precompiled character map is ignored, so wide letters and ligatures stay as they are.",
    APPLY_THE_MAP, home="t5")  # fmt: skip
def charsmap_skipped(t: Tokenizer) -> Tokenizer | None:
    return without(t, _map_of(t))


@fault(NORMALIZE, "NFKC of Unicode {value} stands in for the character map",
    "The host's NFKC is applied. The map also deletes control characters and turns invisible ones "
    "into spaces, and it keeps the Unicode version that it was built with.",
    APPLY_THE_MAP, **VERSIONED)  # fmt: skip
def charsmap_as_nfkc(t: Tokenizer, version: str) -> Tokenizer | None:
    return _instead_of_map(t, lambda _: [NormalForm("NFKC", version)])


@dataclass(frozen=True)
class _NfkcAroundTildes:
    version: str

    def normalize(self, text: str) -> str:
        parts = text.split(WIDE_TILDE)
        return WIDE_TILDE.join(forms.normalize("NFKC", part, self.version) for part in parts)


@fault(NORMALIZE, "fixed rules and NFKC of Unicode {value} stand in for the character map",
    "SentencePiece's nmt_nfkc rules are imitated with the host's NFKC. The map keeps the Unicode "
    "version that it was built with, and composes and reorders marks only where it has a key.",
    APPLY_THE_MAP, **VERSIONED)  # fmt: skip
def charsmap_as_nmt_nfkc(t: Tokenizer, version: str) -> Tokenizer | None:
    rules = components.normalizers({"type": "Nmt"})
    return _instead_of_map(t, lambda _: [*rules, _NfkcAroundTildes(version)])


@fault(NORMALIZE, "the character map is applied to each character alone",
    "Keys of several characters are never found, so a letter is not composed with its accent.",
    "Look up sequences too, as docs/specification.md describes.", home="t5")  # fmt: skip
def charsmap_by_character(t: Tokenizer) -> Tokenizer | None:
    return in_stage(t, _map_of(t), normalize=lambda mapped, text: "".join(map(mapped, text)))


@fault(NORMALIZE, "the character map is read as sentencepiece reads it",
    "The longest key at each place is replaced. sentencepiece does that too, but tokenizers "
    "replaces a whole grapheme cluster by its shortest key.",
    SENTENCEPIECE + "go by clusters, as docs/specification.md describes.",
    home="t5")  # fmt: skip
def charsmap_by_longest_key(t: Tokenizer) -> Tokenizer | None:
    return replacing(t, "MapClusters", lambda stage: [MapLongest(stage.table)])


@fault(NORMALIZE, "the character map is read as tokenizers reads it",
    "A whole grapheme cluster is replaced by its shortest key. tokenizers does that too, but "
    "sentencepiece replaces the longest key at each place.",
    TOKENIZERS + "take the longest key, and ignore clusters.", home="t5-model")  # fmt: skip
def charsmap_by_grapheme(t: Tokenizer) -> Tokenizer | None:
    return replacing(t, "MapLongest", lambda stage: [MapClusters(stage.table)])


@fault(Stage.SPLIT, "only U+0020 separates words, as in sentencepiece",
    "White space that the character map leaves alone, such as U+0085, stays in its word. It does "
    "in sentencepiece too, but tokenizer.json drops it.",
    SENTENCEPIECE + "cut at all 25 White_Space characters.", home="t5")  # fmt: skip
def only_blanks_separate(t: Tokenizer) -> Tokenizer | None:
    if not isinstance(t.model, Unigram):
        return None
    return classing(t, "WhitespaceSplit", lambda _: unicode.white_space() - CharSet.of(" "), "a")


@fault(NORMALIZE, "extra spaces are kept",
    f"Every space becomes {SPACE_MARK}, even in a run of them and at the ends of the text.",
    "Follow remove_extra_whitespaces, or in tokenizer.json the WhitespaceSplit step.",
    home="t5")  # fmt: skip
def spaces_not_squeezed(t: Tokenizer) -> Tokenizer | None:
    marks = "Metaspace" in named_stages(t)
    return without(t, "WhitespaceSplit" if marks else "SqueezeSpaces")


@fault(Stage.DECODE, "all leading spaces are lost in decoding, as in sentencepiece",
    f"Every {SPACE_MARK} is dropped until there is text. sentencepiece does that too, but "
    "tokenizers drops only those of the first token.",
    SENTENCEPIECE + "turn the marks of every later token into spaces.", home="t5")  # fmt: skip
def leading_marks_dropped(t: Tokenizer) -> Tokenizer | None:
    def stages(stage: Metaspace) -> list[Any]:
        return [DropDummyPrefix(stage.mark, repeat=True), replace(stage, prepended=False)]

    return replacing(t, "decode-Metaspace", stages)
