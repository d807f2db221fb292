"""tiktoken's rank file: a line a token, with its bytes in base64 and its rank.

Each line holds one token: its bytes in base64, a space, and its rank, which is also its ID. The
file holds no split pattern and no special tokens.

Export refuses merges that are out of ID order (RoBERTa), a byte with no token (SmolLM2), tokens
that the source's merges never form, a normalizer, several split steps, added tokens that are not
special or have flags, and tokens such as BOS that are put around the text.
"""

import binascii
import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace

from tokref import bytelevel
from tokref.added import AddedToken
from tokref.errors import VocabularyError
from tokref.fast import Tokenizer
from tokref.formats import convert
from tokref.formats.files import NeedsPattern, Sample, as_text, check_ids
from tokref.models.bpe import RankBPE
from tokref.patterns import families
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.split import Split


def is_rank_file(sample: Sample) -> bool:
    return bool(re.match(r"[A-Za-z0-9+/]{2,}=*[ \t]+\d+(\s|\Z)", sample.text))


def read(data: bytes, pattern: str | None) -> Tokenizer:
    vocab = _parse(as_text(data))
    chosen = families.named(pattern) if pattern else None
    known = recognise(vocab, data)
    if chosen and chosen.size == len(vocab):
        known = chosen
    source = chosen.pattern if chosen else pattern or (known and known.pattern)
    if not source:
        raise NeedsPattern(
            f"a rank file holds no split pattern, and this one ({len(vocab):,} tokens) is not a "
            "known file. If it should be, it is cut short or edited. Otherwise give the pattern "
            "(--pattern) as a regex, copied from the model's own code: even a close relative's "
            f"pattern gives wrong IDs. These have names: {', '.join(families.FAMILIES)}."
        )
    return assemble(vocab, source, known.specials if known else {})


def assemble(vocab: Mapping[str, int], pattern: str, specials: Mapping[str, int]) -> Tokenizer:
    return Tokenizer(
        authority="tiktoken",
        added=_special_tokens(vocab, specials),
        splitters=(Split.keeping_matches(Pattern(pattern, Dialect.RUST)),),
        model=RankBPE(vocab=vocab),
    )


def with_specials(tokenizer: Tokenizer, declared: Mapping[int, str]) -> Tokenizer:
    """Special tokens that are declared elsewhere displace any that have their ID or their text."""
    vocab = tokenizer.model.vocab
    new = {
        text: n for n, text in declared.items() if vocab.get(bytelevel.spell(text.encode())) != n
    }
    kept = {t.content: t.id for t in tokenizer.added if t.id not in declared}
    return replace(tokenizer, added=_special_tokens(vocab, kept | new))


def _special_tokens(vocab: Mapping[str, int], ids: Mapping[str, int]) -> tuple[AddedToken, ...]:
    if taken := set(ids.values()).intersection(vocab.values()):
        raise VocabularyError(f"the ID {min(taken)} is both a rank and a special token.")
    return tuple(AddedToken(content, token_id) for content, token_id in ids.items())


def recognise(vocab: Mapping[str, int], data: bytes = b"") -> families.Family | None:
    """By the hash of the file, or failing that, of its tokens written out afresh."""
    candidates = [family for family in families.FAMILIES.values() if family.size == len(vocab)]

    def hashing_to(content: bytes) -> families.Family | None:
        digest = hashlib.sha256(content).hexdigest()
        return next((family for family in candidates if family.sha256 == digest), None)

    return (hashing_to(data) or hashing_to(serialize(vocab))) if candidates else None


def _parse(text: str) -> dict[str, int]:
    vocab: dict[str, int] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not (fields := line.split()):
            continue
        try:
            encoded, rank = fields
            token = bytelevel.spell(binascii.a2b_base64(encoded, strict_mode=True))
            repeated = token in vocab
            vocab[token] = int(rank)
        except ValueError:
            raise VocabularyError(
                f"line {number} is not a base64 token and a rank: {line[:60]!r}. "
                "Correct that line, or copy the file anew."
            ) from None
        if repeated:
            raise VocabularyError(f"line {number} repeats an earlier token. Remove one of them.")
    check_ids(vocab)
    return vocab


def serialize(vocab: Mapping[str, int]) -> bytes:
    return b"".join(
        b"%b %d\n" % (binascii.b2a_base64(bytelevel.unspell(token), newline=False), vocab[token])
        for token in sorted(vocab, key=vocab.__getitem__)
    )


def write(tokenizer: Tokenizer, tokens_only: bool = False) -> dict[str, bytes]:
    if not tokens_only:
        convert.require_plain(tokenizer, "tiktoken")
    return {"vocabulary.tiktoken": serialize(convert.as_ranks(tokenizer).vocab)}
