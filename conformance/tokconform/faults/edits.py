"""The ways to vary a tokenizer, from which every fault is built.

An edit gives a new tokenizer, or None if there is nothing for it to change. It either replaces a
field of a stage, or overrides a public method of one in a subclass, so edits stack in any order.
In this package, `t` is the tokenizer to vary, and `inherited` the method that is overridden.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, TypeVar

from tokconform.core.operations import Op
from tokref import Tokenizer, bytelevel, unicode
from tokref.added import AddedToken
from tokref.normalize import Normalizer, Replace
from tokref.patterns import families
from tokref.patterns.pattern import Pattern
from tokref.split import Split
from tokref.unicode import CharSet

T = TypeVar("T")


def override(stage: T, **methods: Callable[..., Any]) -> T:
    """A copy of a stage with other methods. Each gets the one that it replaces in place of self."""

    def overriding(name: str) -> property:
        older, newer = getattr(type(stage), name), methods[name]
        return property(lambda self: partial(newer, older.__get__(self)))

    subclass = type(type(stage).__name__, (type(stage),), {n: overriding(n) for n in methods})
    names = [field.name for field in fields(stage)]  # type: ignore[arg-type]
    varied: T = subclass(**{name: getattr(stage, name) for name in names})
    return varied


def owner(inherited: Any) -> Any:
    """The stage whose method `override` replaced, with all of its edits in place."""
    return owner(inherited.args[-1]) if isinstance(inherited, partial) else inherited.__self__


def in_model(t: Tokenizer, **changes: Any) -> Tokenizer:
    """Override the model's methods with those changes that are functions, and set the others."""
    methods = {name: change for name, change in changes.items() if callable(change)}
    settings = {name: change for name, change in changes.items() if name not in methods}
    model: Any = override(t.model, **methods) if methods else t.model
    return with_model(t, replace(model, **settings))


def with_model(t: Tokenizer, model: Any) -> Tokenizer:
    """A model that has the same tokens need not measure or rank them again."""
    same = all(getattr(model, n, None) is getattr(t.model, n, None) for n in ("vocab", "scores"))
    for name in ("longest", "_longest", "_ranks"):
        if same and hasattr(t.model, name):
            vars(model)[name] = getattr(t.model, name)
    return replace(t, model=model)


def on_input(t: Tokenizer, rewrite: Callable[[str], str]) -> Tokenizer:
    """Rewrite the text before any stage sees it."""
    return override(t, ids=lambda ids, text, special: ids(rewrite(text), special))


def on_ids(t: Tokenizer, rewrite: Callable[[list[int]], list[int]]) -> Tokenizer:
    """Rewrite the IDs of each text, before the wrapper tokens are added."""
    return override(t, ids=lambda ids, text, special: rewrite(ids(text, special)))


def unwrapped(t: Tokenizer, op: Op | None, ids: list[int]) -> list[int]:
    """An operation's IDs without as many at each end as it should put around the text."""
    before, after = t.wrapper if op is Op.ENCODE_WRAPPED else ((), ())
    return ids[len(before) : len(ids) - len(after)]


def on_decoded(t: Tokenizer, rewrite: Callable[[str], str]) -> Tokenizer:
    """Rewrite the whole of each decoded text."""
    return override(t, chunks=lambda chunks, ids, exact: [rewrite("".join(chunks(ids, exact)))])


def keeping_spellings(varied: Tokenizer, t: Tokenizer) -> Tokenizer:
    """A tokenizer with another vocabulary for encoding, which still decodes as `t` does."""
    return override(varied, spelling=lambda _, token_id: t.spelling(token_id))


def keeping_spans(varied: Tokenizer, t: Tokenizer) -> Tokenizer:
    """A tokenizer with other IDs, whose spans are still those of `t`'s tokens, in order.

    A varied stage need not say where its text came from, so it cannot be trusted with spans.
    """

    return override(varied, tokens=lambda _, text, special: t.tokens(text, special))


def on_tokens(t: Tokenizer, rewrite: Callable[[bytes], bytes]) -> Tokenizer | None:
    """Rewrite the bytes of each token as it is decoded."""
    if not t.model.byte_level:
        return None
    return override(
        t, spelling=lambda inner, n: bytelevel.spell(rewrite(bytelevel.unspell(inner(n))))
    )


def as_text(t: Tokenizer, convert: Callable[[bytes], str]) -> Tokenizer:
    """Turn the exact bytes into text in some other way."""
    return override(
        t,
        decode_text=lambda inner, ids: convert(owner(inner).decode(ids)),
        decode_stream=lambda inner, ids: [convert(owner(inner).decode(ids))],
    )


def in_scanner(t: Tokenizer, **methods: Callable[..., Any]) -> Tokenizer | None:
    """Override methods of both scanners for added tokens."""
    if not t.added:
        return None
    return override(t, scanner=lambda scanner, normalized: override(scanner(normalized), **methods))


def seeking(t: Tokenizer, vary: Callable[[AddedToken], AddedToken | None]) -> Tokenizer | None:
    """Look for other tokens in the text than those declared. Decoding is left as it is."""
    if all(vary(token) == token for token in t.added):
        return None

    def scanner(inherited: Callable[[bool], Any], normalized: bool) -> Any:
        found = inherited(normalized)
        varied = {text: vary(token) for text, token in found.tokens.items()}
        return replace(found, tokens={text: token for text, token in varied.items() if token})

    return override(t, scanner=scanner)


def on_pieces(t: Tokenizer, recut: Callable[[str], list[str]]) -> Tokenizer:
    """Put the pieces that `recut` gives in place of each piece."""

    def split(inherited: Callable[[str, bool], list[str]], text: str, first: bool) -> list[str]:
        return [part for piece in inherited(text, first) for part in recut(piece) if part]

    return override(t, split=split)


def in_splits(t: Tokenizer, vary: Callable[[Split], Split | None]) -> Tokenizer | None:
    """Replace each Split stage for which `vary` gives another. None if it gives none."""
    stages = tuple((vary(s) or s) if isinstance(s, Split) else s for s in t.splitters)
    same = all(new is old for new, old in zip(stages, t.splitters, strict=True))
    return None if same else replace(t, splitters=stages)


def editing(t: Tokenizer, *edits: tuple[str, str]) -> Tokenizer | None:
    """Replace each (old, new) in the split patterns, which are first spelled portably."""

    def vary(stage: Split) -> Split | None:
        before = source = families.PORTABLE.get(stage.pattern.source, stage.pattern.source)
        for old, new in edits:
            source = source.replace(old, new)
        if source == before:
            return None
        return replace(stage, pattern=replace(stage.pattern, source=source))

    return in_splits(t, vary)


class _Disguises(dict[int, int]):
    """A table for `str.translate` that is filled as characters are met."""

    def __init__(self, chars: CharSet, like: str) -> None:
        self.chars, self.like = chars, ord(like)

    def __missing__(self, point: int) -> int:
        self[point] = self.like if chr(point) in self.chars else point
        return self[point]


@lru_cache(maxsize=256)  # Equal stages of two tokenizers then share their tables.
def reclassed(pattern: Pattern, chars: CharSet, like: str) -> Pattern:
    """A pattern that takes each of `chars` for the character `like`."""
    disguises = _Disguises(chars, like)
    return override(pattern, label=lambda label, text: label(text.translate(disguises)))


def reclassing(t: Tokenizer, chars: CharSet, like: str, step: str = "") -> Tokenizer | None:
    """The split patterns, or those of one step, take each of `chars` for the character `like`."""

    def vary(stage: Split) -> Split | None:
        if step and stage.name != step:
            return None
        return replace(stage, pattern=reclassed(stage.pattern, chars, like))

    def normalizer(stage: Normalizer) -> Normalizer:
        match stage:
            case Replace(Pattern() as pattern, name="space"):  # BERT seeks white space here too
                return replace(stage, old=reclassed(pattern, chars, like))
        return stage

    varied = in_splits(t, vary)
    if step or not varied:
        return varied
    return replace(varied, normalizers=tuple(map(normalizer, t.normalizers)))


def with_raw_bytes(t: Tokenizer) -> Tokenizer | None:
    """A byte-level tokenizer whose pieces may hold parts of characters, as lone surrogates."""
    if not (t.model.byte_level and hasattr(t.model, "spell")):
        return None
    return in_model(t, spell=lambda _, p: bytelevel.spell(p.encode(errors="surrogateescape")))


def _patterns(t: Tokenizer) -> list[Pattern]:
    replaced = (stage.old for stage in t.normalizers if isinstance(stage, Replace))
    splitting = (stage.pattern for stage in t.splitters if isinstance(stage, Split))
    return [*splitting, *(old for old in replaced if isinstance(old, Pattern))]


def moved(reference: Tokenizer, varied: Tokenizer) -> CharSet:
    """The characters that `varied` puts in another class, where it has the same patterns."""
    # The later planes are long stretches of one category, so each is judged by its first member.
    unassigned = unicode.category("Cn", unicode.VERSIONS[-1])
    edges = [*range(0x40001), *(edge for edge in unassigned.edges if edge > 0x40000)]
    found, firsts = CharSet(), "".join(map(chr, edges[:-1]))
    for old, new in zip(_patterns(reference), _patterns(varied), strict=False):
        if old.source != new.source:
            return CharSet()
        if old is not new:
            labels = zip(pairwise(edges), old.label(firsts), new.label(firsts), strict=True)
            found |= CharSet.of_spans(span for span, before, after in labels if before != after)
    return found
