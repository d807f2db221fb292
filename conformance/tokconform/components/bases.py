"""The bases: a model with a tiny vocabulary, alone or with its usual pre-tokenizer.

Each vocabulary is made so that the IDs show what the stages before the model did. It has a token
for every character. It shows where a piece ends too: WordPiece marks the tokens inside a piece, and
the other models join two neighbours into one token unless a boundary lies between them.
"""

import string
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from tokconform.components.variant import ABSENT, Json, Variant, chain
from tokref import bytelevel

UNKNOWN = "[UNK]"
MARK = "▁"
BYTE_LEVEL: Json = {
    "type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True,
}  # fmt: skip
METASPACE: Json = {
    "type": "Metaspace", "replacement": MARK, "prepend_scheme": "always", "split": True,
}  # fmt: skip
BERT_NORMALIZER: Json = {
    "clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True,
}  # fmt: skip
ADDED_FLAGS: Json = {
    "single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": False,
}  # fmt: skip
MODEL_DEFAULTS: dict[str, Json] = {
    "BPE": {
        "dropout": None, "unk_token": None, "continuing_subword_prefix": None,
        "end_of_word_suffix": None, "fuse_unk": False, "byte_fallback": False,
        "ignore_merges": False,
    },
    "WordPiece": {
        "unk_token": UNKNOWN, "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
    },
    "Unigram": {"unk_id": 0, "byte_fallback": False},
    "WordLevel": {"unk_token": UNKNOWN},
}  # fmt: skip
NEVER_IN_VOCABULARY = "☃☄"  # for the files that are about unknown characters
SINGLE_SCORE, PAIR_SCORE = -10.0, -12.0


@dataclass(frozen=True, eq=False)
class Base:
    name: str
    file: str  # the name of the suite's file that is this base, unchanged
    model: str
    pre_tokenizer: Json | None = None
    # Some ports load a model only with the other sections that it is usually published with.
    usual_sections: Json | None = None

    @property
    def byte_level(self) -> bool:
        return self.pre_tokenizer is BYTE_LEVEL


def special(*contents: str) -> list[Json]:
    return [{"content": content, **ADDED_FLAGS, "special": True} for content in contents]


def template(single: str, pair: str, **special_tokens: list[str]) -> Json:
    """A TemplateProcessing, written as `tokenizers` lets one write it: "[CLS] $A [SEP]:1"."""

    def item(word: str) -> Json:
        name, _, type_id = word.partition(":")
        kind = "Sequence" if name.startswith("$") else "SpecialToken"
        return {kind: {"id": name.removeprefix("$"), "type_id": int(type_id or 0)}}

    names = [word.partition(":")[0] for word in f"{single} {pair}".split() if word[0] != "$"]
    spelled = {name: special_tokens.get(name, [name]) for name in names}
    return {
        "type": "TemplateProcessing",
        "single": list(map(item, single.split())),
        "pair": list(map(item, pair.split())),
        "special_tokens": {
            name: {"id": name, "ids": list(map(IdOf, tokens)), "tokens": tokens}
            for name, tokens in spelled.items()
        },
    }


@dataclass(frozen=True)
class IdOf:
    """Stands in a variant's value for the ID that the base gives to this token."""

    token: str


BERT_TEMPLATE = template("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1")
BASES = {
    base.name: base
    for base in (
        Base(
            "byte-level", "pre_tokenizer/ByteLevel/plain", "BPE", BYTE_LEVEL,
            {"decoder": BYTE_LEVEL, "post_processor": BYTE_LEVEL | {"trim_offsets": False}},
        ),
        Base("wordpiece", "model/WordPiece/alone", "WordPiece"),
        Base("bpe", "model/BPE/alone", "BPE"),
        Base("unigram", "model/Unigram/alone", "Unigram"),
        Base(
            "bert", "pre_tokenizer/BertPreTokenizer/plain", "WordPiece",
            {"type": "BertPreTokenizer"},
            {
                "added_tokens": special(UNKNOWN, "[CLS]", "[SEP]"),
                "normalizer": {"type": "BertNormalizer", **BERT_NORMALIZER},
                "post_processor": BERT_TEMPLATE,
                "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
            },
        ),
        Base(
            "metaspace", "pre_tokenizer/Metaspace/plain", "Unigram", METASPACE,
            {"added_tokens": special(UNKNOWN), "decoder": METASPACE},
        ),
        Base("wordlevel", "model/WordLevel/alone", "WordLevel"),
    )
}  # fmt: skip
ALONE = {base.model: base for base in BASES.values() if not base.pre_tokenizer}
BASE_FILES = {base.file for base in BASES.values()}
# On the byte-level base, a pre-tokenizer stands in a Sequence before ByteLevel, so it needs these.
BEFORE_BYTE_LEVEL = (
    "pre_tokenizer/ByteLevel/use_regex=false",
    "pre_tokenizer/Sequence/of-ByteLevel",
)


def first(*names: str) -> tuple[str, ...]:
    """The names of all bases, with these before the others."""
    return tuple(dict.fromkeys([*names, *BASES]))


class Builder:
    """Makes the files. `split_texts` are those in which the boundaries of pieces must show."""

    def __init__(self, texts: Iterable[str], split_texts: Iterable[str]) -> None:
        forms = (unicodedata.normalize(form, t) for t in texts for form in ("NFC", "NFKC", "NFD"))
        seen = set(string.ascii_letters + string.digits + string.punctuation + " " + MARK)
        seen.update(*(form + form.lower() for form in forms))
        self.characters = sorted(
            char
            for char in seen - set(NEVER_IN_VOCABULARY)
            if unicodedata.category(char) not in ("Cc", "Cf") and char != "\ufffd"
        )
        neighbours = (pair for text in split_texts for pair in pairwise(text))
        self.neighbours = [p for p in dict.fromkeys(neighbours) if set(p) <= set(self.characters)]

    def document(self, variant: Variant, base: Base, usual: bool = False) -> Json:
        """The variant on the base, in format 1.0. `usual` adds the base's usual sections."""
        sections: Json = {"version": "1.0", "truncation": None, "padding": None, "added_tokens": []}
        sections |= {"normalizer": None, "pre_tokenizer": base.pre_tokenizer}
        sections |= {"post_processor": None, "decoder": None, "model": {}}
        sections |= (base.usual_sections or {}) if usual else {}
        kept_tokens = sections["added_tokens"]
        sections |= variant.beside | {variant.section: variant.value}
        if variant.section == "pre_tokenizer" and base.byte_level and not _is_byte_level(variant):
            sections["pre_tokenizer"] = _before_byte_level(variant.value)
        added = sections["added_tokens"] or []
        added = {
            t["content"]: t for t in [*kept_tokens, *([added] if "content" in added else added)]
        }
        # As in published files, the tokens that wrap a text are in the model's vocabulary too.
        wrapping = dict.fromkeys((t for t in added if t in ("[CLS]", "[SEP]", "[PAD]")), 0.0)
        model = self._model(base, wrapping | dict(variant.tokens), sections["model"], usual)
        ids = token_ids({"model": model})
        for content in added:
            ids.setdefault(content, len(ids))
        sections["added_tokens"] = [{"id": ids[text], **token} for text, token in added.items()]
        document: Json = _filled(sections | {"model": {}}, ids)
        return document | {"model": model if not sections["model"] else _filled(model, ids)}

    def _model(self, base: Base, more: Mapping[str, float], fields: Json, usual: bool) -> Json:
        singles, neighbours = self.characters, self.neighbours
        if base.byte_level:
            singles = [bytelevel.spell(bytes([byte])) for byte in range(256)]
            spelled = ([bytelevel.spell(char.encode()) for char in pair] for pair in neighbours)
            neighbours = list(dict.fromkeys((left[-1], right[0]) for left, right in spelled))
        else:  # a merge that is written as one string cannot hold a space
            marked = ((a.replace(" ", MARK), b.replace(" ", MARK)) for a, b in neighbours)
            neighbours = list(dict.fromkeys(marked))
        scores = {} if base.byte_level else {UNKNOWN: 0.0}
        scores |= dict.fromkeys(singles, SINGLE_SCORE)
        if base.model == "WordPiece":
            scores |= {f"##{char}": 0.0 for char in singles}
        else:  # no two pairs have one score, so that ties are rare
            scores |= {a + b: PAIR_SCORE - n / 1024 for n, (a, b) in enumerate(neighbours)}
        scores |= more
        model = {"type": base.model, **MODEL_DEFAULTS[base.model]}
        if base.model == "Unigram":
            return model | {"vocab": [list(entry) for entry in scores.items()]} | fields
        model["vocab"] = {token: n for n, token in enumerate(scores)}
        if base.model != "BPE":
            return model | fields
        model |= {"unk_token": None if base.byte_level else UNKNOWN, "merges": tuple(neighbours)}
        model |= fields
        if isinstance(merges := model["merges"], tuple):  # a list is already spelled
            model["merges"] = [list(pair) if usual else " ".join(pair) for pair in merges]
        return model


def token_ids(document: Json) -> dict[str, int]:
    vocab = document["model"]["vocab"]
    ids = {entry[0]: n for n, entry in enumerate(vocab)} if isinstance(vocab, list) else vocab
    return ids | {token["content"]: token["id"] for token in document.get("added_tokens", ())}


def _is_byte_level(variant: Variant) -> bool:
    return variant.bases == ("byte-level",)


def _before_byte_level(pre_tokenizer: Json | None) -> Json:
    """As published files have it: the bytes are spelled last, with no further splitting."""
    last = BYTE_LEVEL | {"use_regex": False}
    if pre_tokenizer is None:
        return last
    return chain("pre_tokenizer", *pre_tokenizer.get("pretokenizers", [pre_tokenizer]), last)


def _filled(value: Any, ids: Mapping[str, int]) -> Any:
    """The value as JSON, with its IDs filled in and its absent fields left out."""
    if isinstance(value, IdOf):
        return ids[value.token]
    if isinstance(value, dict):
        return {key: _filled(item, ids) for key, item in value.items() if item is not ABSENT}
    return [_filled(item, ids) for item in value] if isinstance(value, list) else value
