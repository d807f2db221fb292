"""What a fine-tune, a saved copy or a conversion changed in the model that it came from.

Each error has the shortest input that was found, and the number of everyday texts that get other
IDs.

- `base-text-changed`: text that the base could encode with no unknown token gets other IDs, or IDs
  decode to other text.
- `base-id-changed`: an ID has another token, or none. Renaming a reserved token counts too.
- `base-step-lost`: a step of the normalizer, pre-tokenizer or decoder is gone, or BOS and EOS are
  no longer added.
- `base-template-lost`: the base has a chat template, and this model has none.

New special tokens, a new template and new roles are listed and allowed. So is a new tag that the
template writes, such as `<think>`, even if it is not marked special. A word of everyday text, such
as `user`, is not allowed even as a special token.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from tokconform.lint.problem import Example, Problem, Severity, quoted, some
from tokconform.lint.published import Published, steps
from tokconform.vocabularies.comparison import Comparison
from tokconform.vocabularies.evidence import Evidence, shortened
from tokconform.vocabularies.folder import TOKENIZER_CONFIG
from tokconform.vocabularies.metadata import metadata_of
from tokconform.vocabularies.vocabulary import Vocabulary
from tokref import Tokenizer, VocabularyError

# The key of tokenizer.json that holds each aspect of the comparison.
KEYS = {
    "tokens": "model.vocab",
    "merges": "model.merges",
    "scores": "model.vocab",
    "model": "model",
    "added tokens": "added_tokens",
    "pattern": "pre_tokenizer",
    "normalizer": "normalizer",
    "wrapper": "post_processor",
    "decoder": "decoder",
}
STAGES = ("pattern", "normalizer", "decoder")  # each is a list of steps
TAG = re.compile(r"<.+>|\[.+\]")
UNKNOWN = ("<unk>", "[UNK]")
LIKELY_TRIED = 20  # of the everyday texts that changed, in the search for a short input
RESTORE = "Restore it from the base, unless the model was trained with this change."


def compared(
    model: Published, base: Vocabulary, everyday: list[str]
) -> tuple[list[Problem], list[str]]:
    """The problems, and the changes that are allowed."""
    for side in (base, model.vocabulary):
        if side.outline:
            model.unchecked.append(f"The base, because in {side.name}, {side.outline.reason}.")
            return [], []
    model.unchecked += [f"The base. {caution}" for caution in base.cautions]
    changes = _Changes(model, base, everyday)
    problems = [*changes.moved_ids(), *changes.other_answers(), *changes.lost_templates()]
    return problems, list(changes.allowed())


class _Changes:
    def __init__(self, model: Published, base: Vocabulary, everyday: list[str]) -> None:
        self.model, self.base, self.everyday = model, base, everyday
        self.controls = _new_controls(model, base, everyday)
        self.comparison = Comparison(base, model.vocabulary)
        self.old, self.new = self.comparison.a, self.comparison.b
        self.unknown = {base.ids.get(t) for t in (*UNKNOWN, getattr(self.old.model, "unknown", ""))}
        self.comparison.leave_out("added tokens", self.controls)
        # A token that has become an added one also seems to have left the model's tokens.
        for aspect in ("tokens", "merges"):
            self.comparison.leave_out(
                aspect, {t.content for t in (*self.old.added, *self.new.added)}
            )
        is_same = not any(self.comparison.of_tokenizers.values())
        self.changed = [] if is_same else sorted(filter(self._changes, everyday), key=len)
        self.figure = (
            f"In all, {len(self.changed):,} of {len(everyday):,} everyday texts get other IDs."
        )

    def _counts(self, text: str) -> bool:
        """Whether the base could encode it, and it spells no new control token."""
        ids = _ids(self.old, text)
        is_new = any(token in text for token in self.controls)
        return ids is not None and self.unknown.isdisjoint(ids) and not is_new

    def _changes(self, text: str) -> bool:
        return _ids(self.old, text) != _ids(self.new, text) and self._counts(text)

    def moved_ids(self) -> Iterator[Problem]:
        model = self.model
        ids = model.vocabulary.ids
        moved = sorted((n, token) for token, n in self.base.ids.items() if ids.get(token) != n)
        if not moved:
            return
        n, token = moved[0]
        now = quoted(model.text_of(n)) if n in model.spellings else "no token"
        more = f" {len(moved) - 1:,} more IDs changed too." * (len(moved) > 1)
        texts = (model.as_text(token) for _, token in moved[:LIKELY_TRIED])
        text = next(filter(self._changes, (*texts, *self.changed[:1])), None)
        yield self._problem(
            "base-id-changed",
            "added tokens" if any(token == t.content for t in self.base.added) else "tokens",
            f"ID {n} is {quoted(model.as_text(token))} in the base, and {now} here.{more}",
            None if text is None else self._example(text),
            "Keep each of the base's tokens at its ID, and number new ones after them.",
        )

    def other_answers(self) -> Iterator[Problem]:
        explained = has_moved = any(self.moved_ids())
        for aspect in filter(self.comparison.of_tokenizers.get, KEYS):
            lost = self._lost_steps(aspect)
            if has_moved and not lost:  # any text would then seem to show each difference
                continue
            # Only for a stage can the search tell that an everyday text changed in that stage.
            likely = self.changed[:LIKELY_TRIED] if aspect in STAGES else ()
            evidence = self.comparison.evidence(aspect, self._counts, likely)
            if lost or evidence:
                explained = explained or aspect not in ("wrapper", "decoder")
                yield self._aspect_problem(aspect, lost, evidence)
        if self.changed and not explained:
            message = "Several differences together change the IDs. `diff-vocab` lists them."
            example = self._example(self.changed[0])
            yield self._problem("base-text-changed", "", message, example, RESTORE)

    def _lost_steps(self, aspect: str) -> list[str]:
        """Formats divide the same work into other steps, so only files of one kind are compared."""
        if aspect == "wrapper":
            return ["wrapping"] * (any(self.old.wrapper) and not any(self.new.wrapper))
        if not (self.old.declared and self.new.declared) or aspect not in STAGES:
            return []
        old, new = (
            Counter(str(step.get("type")) for step in steps(side.declared.get(KEYS[aspect])))
            for side in (self.old, self.new)
        )
        # Steps that gave way to others may do the same as before. Only an input shows if not.
        return [] if new - old else list(old - new)

    def _aspect_problem(self, aspect: str, lost: list[str], evidence: Evidence | None) -> Problem:
        if lost:
            message = f"The base's {' and '.join(lost)} step is lost."
        else:
            differences = self.comparison.of_tokenizers[aspect][:2]
            listed = "; ".join(f"{d.summary}: {', '.join(d.examples[:3])}" for d in differences)
            message = f"It differs from the base's. {listed[0].upper()}{_sided(listed)[1:300]}."
        example = None
        if evidence and isinstance(evidence.input, str):
            answers = [a if isinstance(a, list) else [] for a in (evidence.in_a, evidence.in_b)]
            how = ", wrapped" * (aspect == "wrapper")
            if aspect != "wrapper" and not self._changes(evidence.input):
                how = ", with special tokens read as text"
            example = Example(
                evidence.input,
                dict(zip(("the base", self.model.main_file + how), answers, strict=True)),
            )
        elif evidence:
            message += (
                f" The IDs {evidence.input} decode to {evidence.in_a!r} in the base, and to "
                f"{evidence.in_b!r} here."
            )
        kind = "base-step-lost" if lost else "base-text-changed"
        return self._problem(kind, aspect, message, example, RESTORE)

    def lost_templates(self) -> Iterator[Problem]:
        old, new = self.comparison.metadata
        if old and new and old.templates and not new.templates:
            yield Problem(
                severity=Severity.ERROR,
                kind="base-template-lost",
                file=self.model.main_file
                if self.model.source.format == "gguf"
                else TOKENIZER_CONFIG,
                key="chat_template",
                message="The base has a chat template, and this model has none.",
                fix="Copy the base's chat template.",
            )

    def allowed(self) -> Iterator[str]:
        if self.controls:
            yield f"New special tokens: {some(self.controls, 10)}."
        old, new = self.comparison.metadata
        if new and new.templates and (not old or self.comparison.of_metadata["chat template"]):
            yield "A new chat template."
        for role, (before, after), _ in self.comparison.of_metadata.get("token roles", ()):
            yield _sided(f"The {role} is {before}, and {after}.")

    def _example(self, text: str) -> Example:
        text = shortened(text, self._changes)
        sides = (("the base", self.old), (self.model.main_file, self.new))
        return Example(text, {name: _ids(side, text) or [] for name, side in sides})

    def _problem(
        self, kind: str, aspect: str, message: str, example: Example | None, fix: str
    ) -> Problem:
        return Problem(
            severity=Severity.ERROR,
            kind=kind,
            file=self.model.main_file,
            key=KEYS.get(aspect, "") if self.model.has_pipeline else "",
            message=message if aspect in ("wrapper", "decoder") else f"{message} {self.figure}",
            example=example,
            fix=fix,
        )


def _new_controls(model: Published, base: Vocabulary, everyday: list[str]) -> list[str]:
    """Tokens that have become special, but for those that everyday text spells, such as "user".

    A tag that the template writes counts as special too: <think> is left visible on purpose.
    """
    stated = metadata_of(model.vocabulary)
    templates, texts = "".join(stated.templates.values() if stated else ()), "\n".join(everyday)
    before = {token.content: token.special for token in base.added}
    return [
        text
        for text, token in model.added.items()
        if (not before.get(text) if token.special else text not in before and text in templates)
        and (TAG.fullmatch(text) or (token.special and text not in texts))
    ]


def _sided(words: str) -> str:
    """The comparison calls the two sides A and B."""
    return re.sub(r"\bin A\b", "in the base", re.sub(r"\bin B\b", "here", words))


def _ids(tokenizer: Tokenizer, text: str) -> list[int] | None:
    with suppress(VocabularyError):
        return tokenizer.encode_special(text)
    return None
