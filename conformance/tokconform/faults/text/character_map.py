"""Mistakes in applying a precompiled character map, and in the spaces that it leaves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tokconform.faults.stage_edits import in_stage, named_stages, replace_stage, without_stages
from tokref import Tokenizer
from tokref.character_map import MapClusters, MapLongest
from tokref.formats import components
from tokref.normalize import NormalForm, Normalizer
from tokref.unicode import forms

WIDE_TILDE = "\uff5e"  # NFKC changes it, and the usual map does not


def _map_of(t: Tokenizer) -> str:
    """The name of the stage that applies the map."""
    return "MapLongest" if "MapLongest" in named_stages(t) else "MapClusters"


def _instead_of_map(t: Tokenizer, new: Callable[[Any], list[Any]]) -> Tokenizer | None:
    return replace_stage(t, _map_of(t), new)


def charsmap_skipped(t: Tokenizer) -> Tokenizer | None:
    return without_stages(t, _map_of(t))


def charsmap_as_nfkc(t: Tokenizer, version: str) -> Tokenizer | None:
    return _instead_of_map(t, lambda _: [NormalForm("NFKC", version)])


@dataclass(frozen=True)
class _NfkcAroundTildes(Normalizer):
    version: str

    def normalize(self, text: str) -> str:
        parts = text.split(WIDE_TILDE)
        return WIDE_TILDE.join(forms.normalize("NFKC", part, self.version) for part in parts)


def charsmap_as_nmt_nfkc(t: Tokenizer, version: str) -> Tokenizer | None:
    rules = components.normalizers({"type": "Nmt"})
    return _instead_of_map(t, lambda _: [*rules, _NfkcAroundTildes(version)])


def charsmap_by_character(t: Tokenizer) -> Tokenizer | None:
    return in_stage(t, _map_of(t), normalize=lambda mapped, text: "".join(map(mapped, text)))


def charsmap_by_longest_key(t: Tokenizer) -> Tokenizer | None:
    return replace_stage(t, "MapClusters", lambda stage: [MapLongest(stage.table)])


def charsmap_by_grapheme(t: Tokenizer) -> Tokenizer | None:
    return replace_stage(t, "MapLongest", lambda stage: [MapClusters(stage.table)])


def spaces_not_squeezed(t: Tokenizer) -> Tokenizer | None:
    marks = "Metaspace" in named_stages(t)
    return without_stages(t, "WhitespaceSplit" if marks else "SqueezeSpaces")
