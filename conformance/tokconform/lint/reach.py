"""Tokens that no text can reach.

- `unreachable`: over 2% of the tokens cannot come from any text, or a token of a byte-level BPE has
  no merge. Single characters and reserved places such as `[unused1]` are not counted. It is a
  warning if an added word, as from `add_tokens(["ing"])`, cuts fewer tokens than that apart.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from tokconform.lint.problem import Problem, Severity, quoted, some
from tokconform.lint.published import Published, model_type
from tokref import bytelevel
from tokref.normalize import SPACE_MARK

# Bytes, and places that are kept free, such as <0x0A>, [unused1] and madeupword0000.
RESERVED = re.compile(r"<.+>|\[.+\]|madeupword\d+")
# A token may need a neighbour to survive normalizing and splitting.
NEIGHBOURS = ("{}", "a{}", "{}a", "a{}a", "!{}", "1{}")
# Sound vocabularies have some such tokens, which nobody can mend once the model is trained. With
# more than this share, a stage is the wrong one.
MOST_UNREACHABLE = 0.02


def unreachable(model: Published) -> Iterator[Problem]:
    if outline := None if model.can_encode else model.vocabulary.outline:
        model.unchecked.append(
            f"Whether some text is encoded to each token, because {outline.reason}."
        )
        return
    split_off, unformed = [], []
    stages = _Stages(model)
    by_id = sorted(model.vocabulary.ids.items(), key=lambda item: item[1])
    ordinary = {t: n for t, n in by_id if t and t not in model.added and not RESERVED.fullmatch(t)}
    for token, n in ordinary.items():
        if not stages.keep_whole(token):
            split_off.append(token)
        elif not stages.form(token, n):
            unformed.append(token)
    # Training gives each token of a byte-level BPE its merge, so even one without has lost it.
    lost = stages.without_a_merge(unformed)
    outdone = sorted({*unformed} - {*lost}, key=ordinary.__getitem__)
    tolerated = MOST_UNREACHABLE * len(by_id)
    kinds = (
        (split_off, tolerated, "normalizer, pre_tokenizer", "the text is changed or split first"),
        (lost, 0, "model.merges", "no merge forms them"),
        (outdone, tolerated, "model", "other tokens always win"),
    )
    for tokens, most, key, why in kinds:
        if len(tokens) > most:
            fix = f"Restore the {key.replace(', ', ' and ')} that the model was trained with."
            yield _problem(model, stages, tokens, key, why, fix, Severity.ERROR)
    yield from _cut_by_added_words(model, stages, ordinary, tolerated)


def _cut_by_added_words(
    model: Published, stages: "_Stages", ordinary: dict[str, int], tolerated: float
) -> Iterator[Problem]:
    """An added token is cut out wherever its text stands, even within a longer word."""
    words = [
        text for text, token in model.added.items() if text.isalpha() and not token.single_word
    ]
    if not (words and model.has_pipeline):
        return
    added = re.compile("|".join(words))
    holding = (token for token in ordinary if added.search(stages.text_of(token)))
    if cut := [t for t in holding if ordinary[t] not in model.encode(stages.text_of(t))]:
        word = added.findall(stages.text_of(cut[0]))[0]
        why = f"an added token, such as {quoted(word)}, is cut out of them first"
        fix = "Remove such a token, or give it single_word, unless the model was trained with it."
        severity = Severity.error_if(len(cut) > tolerated)
        yield _problem(model, stages, cut, "added_tokens", why, fix, severity)


def _problem(
    model: Published,
    stages: "_Stages",
    tokens: list[str],
    key: str,
    why: str,
    fix: str,
    severity: Severity,
) -> Problem:
    text = stages.text_of(tokens[0])
    return Problem(
        severity=severity,
        kind="unreachable",
        file=model.main_file,
        key=key if model.has_pipeline else "",
        message=f"No text is encoded to {some([*map(model.as_text, tokens)])}: {why}.",
        example=model.shown(text) if text else None,
        fix=fix,
    )


class _Stages:
    """The stages, each asked about one token: those of tokenizers, or else of the reference."""

    def __init__(self, model: Published) -> None:
        self.byte_level, self.reference = model.byte_level, model.vocabulary.reference
        self.merges = self.model = None
        if library := model.library:
            self.normalizer, self.splitter = library.normalizer, library.pre_tokenizer
            self.model, fields = library.model, model.document["model"]
            self.merges = fields.get("merges")
            self.prefix = fields.get("continuing_subword_prefix") or ""
            self.suffix = fields.get("end_of_word_suffix") or ""
            is_wordpiece = model_type(model.document) == "WordPiece"
        else:
            assert self.reference
            self.prefix = getattr(self.reference.model, "prefix", "")
            self.suffix = getattr(self.reference.model, "suffix", "")
            self.merges = getattr(self.reference.model, "merges", None)
            is_wordpiece = False  # or it has a prefix
        self.marks_words = bool(self.prefix or self.suffix) or is_wordpiece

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
        text = self.text_of(token)
        # Trainers give every character a token, whether or not the pipeline lets it through.
        if len(text) < 2:
            return True
        # The reference spells the bytes of a piece only in its model.
        sought = text if self.byte_level and not self.model else self._bare(token)
        return any(sought in piece for n in NEIGHBOURS for piece in self._pieces(n.format(text)))

    def form(self, token: str, token_id: int) -> bool:
        """A model that does not give a token for its own spelling gives it for no longer text."""
        if self.marks_words:
            return True  # a token's place in its word cannot be given to the model
        with suppress(Exception):  # it needs an unknown token that the vocabulary lacks
            if self.model:
                return [found.id for found in self.model.tokenize(token)] == [token_id]
            assert self.reference
            piece = self.text_of(token) if self.byte_level else token
            return not piece or self.reference.merge([piece]) == [token_id]
        return False

    def without_a_merge(self, tokens: list[str]) -> list[str]:
        if not (tokens and self.byte_level and self.merges is not None):
            return []
        formed = {"".join(m.split(" ") if isinstance(m, str) else m) for m in self.merges}
        return [token for token in tokens if token not in formed and len(self.text_of(token)) > 1]

    def _bare(self, token: str) -> str:
        return token.removeprefix(self.prefix).removesuffix(self.suffix)

    def _pieces(self, text: str) -> list[str]:
        if self.reference and not self.model:
            return self.reference.split(self.reference.normalize(text), True)
        text = self.normalizer.normalize_str(text) if self.normalizer else text
        return [p for p, _ in self.splitter.pre_tokenize_str(text)] if self.splitter else [text]
