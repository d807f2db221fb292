"""GPT-2's pair of files: vocab.json maps tokens to IDs, and merges.txt lists the merges.

`vocab.json` (or `encoder.json`) maps each token's byte-level spelling to its ID. `merges.txt` (or
`vocab.bpe`) has one merge a line, the earliest first. Only a first line `#version` is a comment:
`# #` is a merge. GPT-2's pattern is implied, and `<|endoftext|>` is special if it is present. To
export, give a folder as `--out`.

Export refuses any pipeline but GPT-2's, other added tokens, and tokens that can be found only by
looking up a whole piece.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tokref import bytelevel
from tokref.added import AddedToken
from tokref.errors import Unsupported, VocabularyError
from tokref.fast import Tokenizer
from tokref.formats import convert, foreign
from tokref.formats.files import Sample, as_text, check_ids, shaped
from tokref.models.bpe import MergeListBPE
from tokref.normalize import SPACE_MARK
from tokref.patterns import families
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.split import Split

END_OF_TEXT = "<|endoftext|>"  # the only special token that this format implies
HEADER = "#version: 0.2\n"
PAIRS = (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"))  # the files' usual names
SPACE = bytelevel.spell(b" ")


class BadMerge(VocabularyError):
    position = 0  # in the list of merges


def recognises(sample: Sample) -> bool:
    """Either file will do: an object of numbers, or lines of two tokens each."""
    if sample.is_json:
        return bool(sample.json_shapes) and all(map(str.isdigit, sample.json_shapes.values()))
    return bool(re.match(r"#version|(?:\S+ \S+[ \t]*[\r\n]\s*){2}", sample.text))


def gather(sample: Sample) -> tuple[Path, Path]:
    """Find both files from either. The other has this one's name with the ending swapped, or else
    its usual name."""
    path, side = sample.path, 0 if sample.is_json else 1
    names = [path.name.replace(pair[side], pair[1 - side]) for pair in PAIRS]
    for name in [*names, *(pair[1 - side] for pair in PAIRS)]:
        if name != path.name and (other := path.with_name(name)).is_file():
            return (path, other) if sample.is_json else (other, path)
    foreign.refuse_folder(path.parent, "its folder")
    if sample.is_json and (SPACE_MARK in sample.json_shapes or SPACE not in sample.json_shapes):
        raise VocabularyError(
            "it numbers tokens that are not those of a byte-level BPE, and does not say how text "
            "is cut into them. Give the model's tokenizer.json, if it has one."
        )
    raise VocabularyError(f"it needs {PAIRS[0][1 - side]} beside it.")


def read(document: dict[str, Any], merges: bytes, pattern: str | None) -> Tokenizer:
    vocab = shaped(document, dict[str, int], "vocab.json")
    try:
        # No byte-level spelling holds white space, so any kind of it separates.
        lines = [" ".join(line.split()) for line in as_text(merges).splitlines()]
    except VocabularyError as error:
        raise VocabularyError(f"in the merges beside it, {error}") from None
    # Only the header is a comment: "# #" is a merge.
    pairs = [line for line in lines if line and not line.startswith("#version")]
    try:
        tokenizer = assemble(vocab, pairs, pattern)
    except BadMerge as error:
        line = lines.index(pairs[error.position]) + 1
        raise VocabularyError(f"in line {line:,} of the merges beside it, {error}") from None
    _check_complete(tokenizer.model)
    return tokenizer


def assemble(
    vocab: dict[str, int], merges: Iterable[str | Sequence[str]], pattern: str | None = None
) -> Tokenizer:
    """A byte-level tokenizer with GPT-2's pipeline, or with another pattern."""
    check_ids(vocab)
    split = Split(Pattern(families.GPT2, Dialect.ONIGURUMA), name="ByteLevel")
    if pattern:
        family = families.named(pattern)
        split = Split.keeping_matches(Pattern(family.pattern if family else pattern, Dialect.RUST))
    return Tokenizer(
        authority="tokenizers",
        added=(AddedToken(END_OF_TEXT, vocab[END_OF_TEXT]),) if END_OF_TEXT in vocab else (),
        splitters=(split,),
        model=MergeListBPE(vocab=vocab, merges=merge_table(merges, vocab), byte_level=True),
    )


def merge_table(
    merges: Iterable[str | Sequence[str]], vocab: Mapping[str, int], prefix: str = ""
) -> dict[tuple[str, str], int]:
    """Each pair's place in the list. A pair that is listed twice takes its last place."""
    table = {}
    for position, merge in enumerate(merges):
        if isinstance(merge, str) and merge.startswith("#version"):
            continue
        halves = merge.split(" ") if isinstance(merge, str) else merge
        if len(halves) != 2:
            raise _bad(position, f"is not two tokens: {merge[:60]!r}. The file is damaged.")
        left, right = halves
        if prefix and not right.startswith(prefix) and not (prefix + right).isascii():
            raise Unsupported(f"the right half of merge {position + 1} lacks the prefix {prefix!r}")
        for token in (left, right, left + right[len(prefix) :]):
            if token not in vocab:
                raise _bad(
                    position,
                    f"({left!r}, {right!r}) needs the token {token!r}, which the vocabulary lacks. "
                    "The tokens and the merges are damaged, or do not belong together.",
                )
        table[left, right] = position
    return table


def _bad(position: int, problem: str) -> BadMerge:
    error = BadMerge(f"merge {position + 1} {problem}")
    error.position = position
    return error


def _check_complete(model: object) -> None:
    """A merges.txt that is cut at a line end looks whole, but leaves many tokens unformed."""
    assert isinstance(model, MergeListBPE)
    formed = {left + right for left, right in model.merges}
    unformed = [t for t in model.vocab if len(t) > 1 and t not in formed and t[0] not in "<["]
    if len(unformed) > max(500, len(model.vocab) // 100):
        raise VocabularyError(
            f"merges.txt ends after {len(model.merges):,} merges, which leaves {len(unformed):,} "
            f"tokens, from {unformed[0]!r} on, that no merge forms. It is cut short."
        )
    if SPACE not in model.vocab and len(model.vocab) > 500:
        raise VocabularyError("it is not a byte-level vocabulary. Use the model's tokenizer.json.")


def write(tokenizer: Tokenizer, tokens_only: bool = False) -> dict[str, bytes]:
    vocab, merges = contents(tokenizer, tokens_only, "vocab-merges")
    return {
        "vocab.json": json.dumps(vocab).encode(),
        "merges.txt": "".join([HEADER, *(f"{line}\n" for line in merges)]).encode(),
    }


def contents(
    tokenizer: Tokenizer, tokens_only: bool, format_name: str
) -> tuple[dict[str, int], list[str]]:
    """The tokens in ID order and the lines of merges, for a format that holds nothing else."""

    def refusal(reason: str) -> VocabularyError:
        return VocabularyError(f"The {format_name} format {reason}. Use tokenizer.json.")

    if not tokenizer.model.byte_level:
        raise refusal("holds byte-level vocabularies only")
    model = convert.as_merge_list(tokenizer.model)
    if model.prefix or model.suffix or (model.whole_piece and _has_unformed(model, tokenizer)):
        raise refusal(
            "cannot hold word marks, or tokens that are found only by looking up a whole piece"
        )
    if not tokens_only:
        convert.require_plain(tokenizer, format_name)
        if convert.family_of(convert.sole_pattern(tokenizer)) != "gpt2":
            raise refusal("implies GPT-2's split pattern, and this vocabulary has another")
        if others := [t.content for t in tokenizer.added if t.content != END_OF_TEXT]:
            raise refusal(f"cannot mark {others[0]} as special")
    vocab = {**model.vocab, **{token.content: token.id for token in tokenizer.added}}
    pairs = sorted(model.merges, key=model.merges.__getitem__)
    return dict(sorted(vocab.items(), key=lambda item: item[1])), [*map(" ".join, pairs)]


def _has_unformed(model: MergeListBPE, tokenizer: Tokenizer) -> bool:
    added = {token.content for token in tokenizer.added}
    tokens = (token for token in model.vocab if len(token) > 1 and token not in added)
    return any(convert.last_merge(model, token) is None for token in tokens)
