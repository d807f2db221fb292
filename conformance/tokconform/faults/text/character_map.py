"""Mistakes in applying a precompiled character map, and in the spaces that it leaves."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

from tokconform.faults.fault import Parameter
from tokconform.faults.stage_edits import in_stage, named_stages, replace_stage, without_stages
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer, unicode
from tokref.character_map import MapClusters, MapLongest
from tokref.formats import components
from tokref.normalize import NormalForm, Normalizer, Replace
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.unicode import forms

WIDE_TILDE = "\uff5e"  # NFKC changes it, and the usual map does not
# What languages take for white space. A port that has no map mostly splits at one of these.
WHITE_SPACE = {
    "Unicode": r"\s",
    "JavaScript": r"[\t-\r\p{Z}\x{FEFF}]",
    "Python": r"[\s\x1C-\x1F]",
    "ASCII": r"[\t-\r ]",
    "JSON": r"[\t\n\r ]",
}


def _map_of(t: Tokenizer) -> str:
    """The name of the stage that applies the map."""
    return "MapLongest" if "MapLongest" in named_stages(t) else "MapClusters"


def instead_of_map(t: Tokenizer, new: Callable[[Any], list[Any]]) -> Tokenizer | None:
    return replace_stage(t, _map_of(t), new)


def charsmap_skipped(t: Tokenizer) -> Tokenizer | None:
    return without_stages(t, _map_of(t))


def charsmap_as_nfkc(t: Tokenizer, version: str) -> Tokenizer | None:
    return instead_of_map(t, lambda _: [NormalForm("NFKC", version)])


@dataclass(frozen=True)
class _NfkcAroundTildes(Normalizer):
    version: str

    def normalize(self, text: str) -> str:
        parts = text.split(WIDE_TILDE)
        return WIDE_TILDE.join(forms.normalize("NFKC", part, self.version) for part in parts)


def charsmap_as_nmt_nfkc(t: Tokenizer, version: str) -> Tokenizer | None:
    rules = components.normalizers({"type": "Nmt"})
    return instead_of_map(t, lambda _: [*rules, _NfkcAroundTildes(version)])


def _with_spaces(name: str) -> Normalizer:
    return Replace(Pattern(WHITE_SPACE[name], Dialect.RUST), " ")


def charsmap_as_spaces(t: Tokenizer, spaces: str) -> Tokenizer | None:
    return instead_of_map(t, lambda _: [_with_spaces(spaces)])


@dataclass(frozen=True)
class NfkcAndSpaces(Value):
    version: Annotated[str, one_of(unicode.VERSIONS)]
    spaces: Annotated[str, one_of(WHITE_SPACE)]


SPACES = Parameter.among(WHITE_SPACE)
NFKC_AND_SPACES = Parameter(
    NfkcAndSpaces.read, tuple(map(":".join, product(unicode.VERSIONS, WHITE_SPACE)))
)


def charsmap_as_nfkc_and_spaces(t: Tokenizer, own: NfkcAndSpaces) -> Tokenizer | None:
    return instead_of_map(t, lambda _: [NormalForm("NFKC", own.version), _with_spaces(own.spaces)])


def charsmap_by_character(t: Tokenizer) -> Tokenizer | None:
    return in_stage(t, _map_of(t), normalize=lambda mapped, text: "".join(map(mapped, text)))


def charsmap_by_longest_key(t: Tokenizer) -> Tokenizer | None:
    return replace_stage(t, "MapClusters", lambda stage: [MapLongest(stage.table)])


def charsmap_by_grapheme(t: Tokenizer) -> Tokenizer | None:
    return replace_stage(t, "MapLongest", lambda stage: [MapClusters(stage.table)])


def spaces_not_squeezed(t: Tokenizer) -> Tokenizer | None:
    marks = "Metaspace" in named_stages(t)
    return without_stages(t, "WhitespaceSplit" if marks else "SqueezeSpaces")
