"""Tokens that no text can reach."""

import re
from collections.abc import Iterator
from typing import Any

from tokconform.lint.problem import Problem, Severity, some
from tokconform.lint.published import Published, model_type, steps
from tokref import bytelevel
from tokref.normalize import SPACE_MARK

# Bytes, and places that are kept free, such as <0x0A>, [unused1] and madeupword0000.
RESERVED = re.compile(r"<.+>|\[.+\]|madeupword\d+")
# A token may need a neighbour to survive normalizing and splitting.
NEIGHBOURS = ("{}", "a{}", "{}a", "a{}a", "!{}", "1{}")
# Sound vocabularies have a few such tokens. With more than this share, a stage is the wrong one.
MOST_UNREACHABLE = 0.02


def unreachable(model: Published) -> Iterator[Problem]:
    if not model.library:
        return
    split_off, unformed = [], []
    stages = _Stages(model)
    for token, n in sorted(model.ids.items(), key=lambda item: item[1]):
        if not token or token in model.added or RESERVED.fullmatch(token):
            continue
        if not stages.keep_whole(token):
            split_off.append(token)
        elif not stages.form(token, n):
            unformed.append(token)
    # Training gives each token of a byte-level BPE its merge, so even one without has lost it.
    lost = stages.without_a_merge(unformed)
    outdone = sorted({*unformed} - {*lost}, key=model.ids.__getitem__)
    tolerated = MOST_UNREACHABLE * len(model.ids)
    kinds = (
        (split_off, "normalizer, pre_tokenizer", "The text is changed or split first", tolerated),
        (lost, "model.merges", "No merge forms them", 0),
        (outdone, "model", "Other tokens always win", tolerated),
    )
    for tokens, key, why, most in kinds:
        if tokens:
            text = stages.text_of(tokens[0])
            yield Problem(
                severity=Severity.error_if(len(tokens) > most),
                kind="unreachable",
                file=model.main_file,
                key=key if model.has_pipeline else "",
                message=f"No text reaches {some(tokens)}. {why}.",
                example=model.shown(text) if text else None,
                fix="If the model was trained with these tokens, restore the pipeline and the "
                "merges that it had then.",
            )


class _Stages:
    """The library's stages, each asked about one token."""

    def __init__(self, model: Published) -> None:
        document, library = model.document, model.library
        self.normalizer, self.splitter = library.normalizer, library.pre_tokenizer
        self.model: Any = library.model
        fields = document["model"]
        self.merges = fields.get("merges")
        self.prefix = fields.get("continuing_subword_prefix") or ""
        self.suffix = fields.get("end_of_word_suffix") or ""
        splitters = {step.get("type") for step in steps(document.get("pre_tokenizer"))}
        self.byte_level = "ByteLevel" in splitters
        self.marks_words = bool(self.prefix or self.suffix) or model_type(document) == "WordPiece"

    def text_of(self, token: str) -> str:
        """The text that a token spells; empty if that is not whole characters."""
        bare = self._bare(token)
        if not self.byte_level:
            return bare.replace(SPACE_MARK, " ")
        try:
            return bytelevel.unspell(bare).decode()
        except UnicodeDecodeError:
            return ""

    def keep_whole(self, token: str) -> bool:
        text, bare = self.text_of(token), self._bare(token)
        # Trainers give every character a token, whether or not the pipeline lets it through.
        if len(text) < 2:
            return True
        return any(bare in piece for n in NEIGHBOURS for piece in self._pieces(n.format(text)))

    def form(self, token: str, token_id: int) -> bool:
        """A model that does not give a token for its own spelling gives it for no longer text."""
        if self.marks_words:
            return True  # a token's place in its word cannot be given to the model
        try:
            return [found.id for found in self.model.tokenize(token)] == [token_id]
        except Exception:  # it needs an unknown token that the vocabulary lacks
            return False

    def without_a_merge(self, tokens: list[str]) -> list[str]:
        if not (tokens and self.byte_level and self.merges is not None):
            return []
        formed = {"".join(m.split(" ") if isinstance(m, str) else m) for m in self.merges}
        return [token for token in tokens if token not in formed and len(self.text_of(token)) > 1]

    def _bare(self, token: str) -> str:
        return token.removeprefix(self.prefix).removesuffix(self.suffix)

    def _pieces(self, text: str) -> list[str]:
        text = self.normalizer.normalize_str(text) if self.normalizer else text
        return [p for p, _ in self.splitter.pre_tokenize_str(text)] if self.splitter else [text]
