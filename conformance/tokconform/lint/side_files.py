"""The older files that lie beside a tokenizer.json, which many ports and converters read.

- `cut-short`: `vocab.txt`, `vocab.json`, `merges.txt` or a `.model` ends before `tokenizer.json`
  does, or a lone `vocab.txt` is shorter than `vocab_size` by more than padding explains. It is a
  warning if another kind of vocabulary is 5% short of `vocab_size`.
- `another-vocabulary`: one of those files holds other tokens, IDs or merges. A `.model` may be
  shifted, as XLM-R's is.
- `damaged`: one of those files, or a chat template, cannot be parsed, or the lines of `merges.txt`
  end in CR alone.
"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from tokconform.lint.problem import Example, Problem, Severity, quoted, some
from tokconform.lint.published import Published
from tokconform.vocabularies.folder import check_line_ends
from tokref import VocabularyError
from tokref.formats import ranks, sentencepiece, vocab_txt
from tokref.formats.files import Sample, as_text, read_bytes, read_json, shaped

TOKEN_FILES = ("vocab.txt", "vocab.json", "*.model")
MERGES = "merges.txt"


def tokens_of(path: Path) -> dict[str, int]:
    """The tokens of a vocab.txt, a vocab.json or a SentencePiece model."""
    if path.suffix == ".json":
        return shaped(read_json(path), dict[str, int], "it")
    if path.suffix == ".txt":
        return {token: n for n, token in enumerate(vocab_txt.lines(read_bytes(path)))}
    return {piece.text: n for n, piece in enumerate(sentencepiece.read_pieces(read_bytes(path)))}


def side_files(model: Published) -> Iterator[Problem]:
    if not model.folder:
        return
    names = (*TOKEN_FILES, MERGES) if model.has_pipeline else (MERGES,)
    for path in (p for name in names for p in sorted(model.folder.glob(name))):
        try:
            if path.name == MERGES:
                yield from _merges(model, path)
            elif not ranks.is_rank_file(Sample(path)):  # Llama 3 calls one tokenizer.model
                yield from _tokens(model, path)
        except VocabularyError as error:
            reason = str(error)
            yield _problem(model, path, "damaged", "", reason[0].upper() + reason[1:])


def _tokens(model: Published, path: Path) -> Iterator[Problem]:
    theirs = tokens_of(path)
    ordinary = {token: n for token, n in model.ids.items() if token not in model.added}
    # A class may put its own tokens before a SentencePiece model's, which shifts them all.
    shifts = (ordinary[token] - n for token, n in theirs.items() if token in ordinary)
    shift = max(next(shifts, 0), 0) if path.suffix == ".model" else 0
    spellings = {n + shift: token for token, n in theirs.items()}
    wrong = [(n, token) for token, n in ordinary.items() if spellings.get(n) != token]
    extra = [token for n, token in spellings.items() if n not in model.spellings]
    if wrong:
        n, token = min(wrong)
        example = _example(model, [n for n, _ in sorted(wrong)])
        if n not in spellings and n > max(spellings, default=-1):
            message = (
                f"It ends after {len(theirs):,} tokens, and lacks the {len(wrong):,} that "
                f"{model.main_file} has from {quoted(model.as_text(token))} on."
            )
            yield _problem(model, path, "cut-short", "", message, example)
        else:
            here = quoted(model.as_text(spellings[n])) if n in spellings else "missing"
            message = (
                f"{len(wrong):,} of its tokens are not those of {model.main_file}: token {n} is "
                f"{here} here, and {quoted(model.as_text(token))} there."
            )
            key = f"line {n + 1}" if path.suffix == ".txt" else f"token {n - shift}"
            yield _problem(model, path, "another-vocabulary", key, message, example)
    elif extra:
        message = f"It has {some([*map(model.as_text, extra)])}, which {model.main_file} lacks."
        yield _problem(model, path, "another-vocabulary", "", message)


def _merges(model: Published, path: Path) -> Iterator[Problem]:
    check_line_ends(path)
    if not model.has_pipeline:  # there is no other list to compare it with
        return
    listed = model.document["model"].get("merges") or []
    own = [tuple(merge.split(" ") if isinstance(merge, str) else merge) for merge in listed]
    numbered = enumerate(as_text(read_bytes(path)).split("\n"), 1)
    lines = [(n, line) for n, line in numbered if line.strip() and not line.startswith("#version")]
    theirs = [tuple(line.strip(" \r").split(" ")) for _, line in lines]
    at = next((n for n, pair in enumerate(zip_longest(own, theirs)) if pair[0] != pair[1]), None)
    if at is None:
        return
    kept = set(theirs)
    lost = [model.ids.get("".join(pair), -1) for pair in own[at:] if pair not in kept]
    example = _example(model, lost)
    if at >= len(theirs) - 1 and len(theirs) < len(own):  # the last line may be cut too
        message = f"It ends after {at:,} of the {len(own):,} merges that {model.main_file} has."
        yield _problem(model, path, "cut-short", "", message, example)
    else:
        there = _merge(model, own[at]) if at < len(own) else "missing"
        message = (
            f"Merge {at + 1:,} is {_merge(model, theirs[at])} here, and {there} in "
            f"{model.main_file}."
        )
        yield _problem(model, path, "another-vocabulary", f"line {lines[at][0]}", message, example)


def _merge(model: Published, halves: Sequence[str]) -> str:
    return " + ".join(quoted(model.as_text(half)) for half in halves)


def _example(model: Published, ids: Sequence[int], tried: int = 2000) -> Example | None:
    """A text that is encoded with one of these IDs, which the other file cannot give for it."""
    for n in ids[:tried]:
        text = model.library.decode([n]) if n >= 0 else ""
        if text and n in model.encode(text):
            return model.shown(text)
    return None


def _problem(
    model: Published, path: Path, kind: str, key: str, message: str, example: Example | None = None
) -> Problem:
    return Problem(
        severity=Severity.ERROR,
        kind=kind,
        file=path.name,
        key=key,
        message=message,
        example=example,
        fix=f"Correct it, or write it again from {model.main_file}, or remove it."
        if model.has_pipeline
        else "Correct it.",
    )
