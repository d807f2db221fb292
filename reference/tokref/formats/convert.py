"""Exact conversions between kinds of BPE, for writing one format from another.

They rest on one fact: whenever merging forms a token, it does so from the same two halves as when
that token is merged on its own. So one merge a token says all that a vocabulary can do.
"""

from itertools import groupby, product

from tokref import bytelevel
from tokref.errors import VocabularyError
from tokref.fast import Tokenizer
from tokref.fast.models import merge
from tokref.models import Model
from tokref.models.bpe import BPE, NEVER, MergeListBPE, RankBPE, ScoreBPE
from tokref.patterns import families
from tokref.patterns.dialects import Dialect, parse
from tokref.patterns.pattern import Pattern
from tokref.split import Split


def last_merge(model: BPE, token: str) -> tuple[str, str] | None:
    """The halves from which merging forms `token`, or None if it never does."""

    def rank(left: str, right: str) -> int:
        return NEVER if len(left) + len(right) == len(token) else model.rank(left, right)

    halves = merge(list(token), rank)
    if len(halves) == 2 and model.rank(*halves) != NEVER:
        return halves[0], halves[1]
    return None


def effective_merges(model: BPE) -> list[tuple[str, str]]:
    """The merges that can ever happen, earliest first; of equals, the longer first."""
    pairs = filter(None, (last_merge(model, token) for token in model.vocab))
    return sorted(pairs, key=lambda pair: (model.rank(*pair), -len(pair[0] + pair[1])))


def as_merge_list(model: Model) -> MergeListBPE:
    """The same model as a merge list. `whole_piece` stays on only where it changes an answer."""
    if isinstance(model, MergeListBPE):
        return model
    if not isinstance(model, BPE):
        raise VocabularyError("Only a BPE vocabulary has merges. Use tokenizer.json.")
    pairs = effective_merges(model)
    merges = {pair: position for position, pair in enumerate(pairs)}
    if not all(half in model.vocab for pair in pairs for half in pair):
        raise VocabularyError("A merge list cannot merge a character that is not a token.")
    if not isinstance(model, ScoreBPE):
        unreachable = sum(len(token) > 1 for token in model.vocab) > len(pairs)
        return MergeListBPE(
            vocab=model.vocab, merges=merges, byte_level=True, whole_piece=unreachable
        )
    if model.user_defined:
        raise VocabularyError(
            "A merge list cannot hold SentencePiece's user-defined symbols, such as "
            f"{min(model.user_defined)!r}. Use the tokenizer.json that came with the model."
        )
    listed = MergeListBPE(
        vocab=model.vocab, merges=merges, byte_level=False, byte_fallback=model.byte_fallback,
        unknown=model.unknown, fuse_unknown=True,
    )  # fmt: skip
    _check_ties(model, listed, pairs)
    return listed


def _check_ties(model: ScoreBPE, listed: MergeListBPE, pairs: list[tuple[str, str]]) -> None:
    """Equal scores go leftmost first, which a list cannot say. Real models tie on runs alone."""
    for _, group in groupby(pairs, key=lambda pair: model.rank(*pair)):
        tied = ["".join(pair) for pair in group]
        if len(tied) == 1:
            continue
        runs = len(set("".join(tied))) == 1
        texts = map("".join, product([*tied, tied[0][0]], repeat=3))
        if not runs or any(model.encode(text) != listed.encode(text) for text in set(texts)):
            raise VocabularyError(
                f"The tokens {tied[0]!r} and {tied[1]!r} have equal scores, which a merge list "
                "cannot express. Use the tokenizer.json that came with the model."
            )


def as_ranks(tokenizer: Tokenizer) -> RankBPE:
    """The model with IDs as ranks, less its special tokens, if that changes no answer."""
    model = tokenizer.model
    if isinstance(model, RankBPE):
        return model
    if not (isinstance(model, MergeListBPE) and model.byte_level) or model.prefix or model.suffix:
        raise VocabularyError("Only a plain byte-level vocabulary can be written as ranks.")
    used_by_utf8 = [*range(0xC0), *range(0xC2, 0xF5)]
    if lacking := [f"{n:02X}" for n in used_by_utf8 if bytelevel.ALPHABET[n] not in model.vocab]:
        raise VocabularyError(
            f"Ranks need a token for every byte, and {' '.join(lacking[:8])} have none."
        )
    specials = {token.id for token in tokenizer.added if token.special}
    ranks = RankBPE(vocab={t: n for t, n in model.vocab.items() if n not in specials})
    for token in ranks.vocab:
        if not token or bytelevel.spell(bytelevel.unspell(token)) != token:
            raise VocabularyError(f"The token {token!r} is not a spelling of bytes.")
    pairs = effective_merges(model)
    if pairs != effective_merges(ranks):
        raise VocabularyError(
            "Ranks merge in the order of their IDs, and this vocabulary's merges do not. "
            "Use a format with a merge list: tokenizer.json, vocab-merges or gguf."
        )
    if not model.whole_piece and sum(len(token) > 1 for token in ranks.vocab) > len(pairs):
        raise VocabularyError(
            "This vocabulary has tokens that no merge forms, which a rank file would emit. "
            "Use a format with a merge list: tokenizer.json, vocab-merges or gguf."
        )
    return ranks


def sole_pattern(tokenizer: Tokenizer) -> Pattern | None:
    """The split pattern, if splitting is one step whose matches are the pieces."""
    match tokenizer.splitters:
        case (Split() as only,) if only.matches_are_pieces:
            return only.pattern
    return None


def family_of(pattern: Pattern | None) -> str | None:
    """The first family that cuts the same pieces as `pattern`, by a known spelling of it."""
    for name, family in families.FAMILIES.items():
        portable = families.PORTABLE.get(family.pattern, family.pattern)
        if pattern and (
            pattern.source == portable
            or (pattern.source == family.pattern and pattern.dialect is Dialect.RUST)
        ):
            return name
    return None


def in_oniguruma(pattern: Pattern) -> str:
    """A source that Oniguruma reads as `pattern`'s own engine reads the original."""
    if pattern.dialect is Dialect.ONIGURUMA:
        return pattern.source
    source = families.PORTABLE.get(pattern.source, pattern.source)
    if parse(source, Dialect.RUST, pattern.unicode) != parse(
        source, Dialect.ONIGURUMA, pattern.unicode
    ):
        raise VocabularyError(
            "The pattern means something else to Oniguruma, which reads tokenizer.json. Spell "
            r"it without {m,n}+, ^, $ and \w: (?>X{m,n}), \A and \z mean the same to both."
        )
    return source


def require_plain(tokenizer: Tokenizer, format_name: str) -> None:
    """Refuse what a file of tokens alone would silently lose."""
    ordinary = [token for token in tokenizer.added if not token.special]
    flagged = [t for t in tokenizer.added if t.lstrip or t.rstrip or t.single_word]
    losses = [
        what
        for what, lost in {
            "the normalizer": tokenizer.normalizers,
            "splitting in several steps": sole_pattern(tokenizer) is None,
            f"{len(ordinary)} added tokens that are not special": ordinary,
            "the flags of added tokens": flagged,
            "the wrapper tokens": any(tokenizer.wrapper),
        }.items()
        if lost
    ]
    if losses:
        raise VocabularyError(
            f"The {format_name} format cannot hold {', or '.join(losses)}. Use tokenizer.json."
        )
