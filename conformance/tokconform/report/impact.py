"""How much a finding matters: the order of findings, and the figures in words."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from tokconform.cases import everyday, everyday_chat
from tokconform.report.data import Data
from tokconform.report.model import Example, Finding, Run, Tally, Token
from tokconform.report.text import one_line, show_text

EVERYDAY: Callable[[Run], Tally] = attrgetter("ordinary_text")
OWN: Callable[[Run], Tally] = attrgetter("own_text")
SAMPLES: dict[str, Callable[[Run], Tally]] = {
    "everyday texts": EVERYDAY,
    "everyday conversations": attrgetter("ordinary_chat"),
    "texts of yours": OWN,
    "conversations of yours": attrgetter("own_chat"),
}

_MOST_KINDS = 2  # of text, that are named in a sentence
_EXCERPT_BEFORE, _EXCERPT_AFTER = 12, 20  # characters of an example, around its difference
_MOST_TOKENS = 6  # of an example's difference


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Those that fail come first, and among them those that change the most real text."""
    return sorted(
        findings,
        key=lambda f: (not f.verdict.fails, -f.ordinary_text, -f.own_text, -f.count, f.key),
    )


def total(tallies: Iterable[Tally]) -> Tally:
    parts = list(tallies)
    return Tally(sum(part.texts for part in parts), sum(part.wrong for part in parts))


def share(wrong: int, texts: int) -> str:
    return f"{f'{wrong:,}' if wrong else 'none'} of {texts:,}"


def worst(runs: Iterable[Run], tally_of: Callable[[Run], Tally]) -> Run | None:
    """The run that gets the largest share of some texts wrong, if any run judged them."""
    judged = [run for run in runs if tally_of(run).texts]
    return max(judged, key=lambda run: tally_of(run).wrong_share, default=None)


def of_target(runs: list[Run]) -> Iterator[str]:
    """Sentences such as "It gets 14 of 2,000 everyday texts wrong", on one target's runs."""
    for noun, tally_of in SAMPLES.items():
        if run := worst(runs, tally_of):
            tally = tally_of(run)
            varies = tally.wrong and any(t.texts and t != tally for t in map(tally_of, runs))
            where = f" on {one_line(run.vocabulary)}" if varies else ""
            some = f"{share(tally.wrong, tally.texts)} {noun}"
            told = f"They differ on {some}" if run.against_port else f"It gets {some} wrong"
            yield f"{told}{where}."


def of_finding(run: Run, finding: Finding) -> str:
    """Such as "changes 14 of 2,000 everyday texts, all Thai prose", or nothing if not known."""
    if not finding.verdict.fails or finding.reference_is_wrong:
        return ""
    if finding.input.chat:
        return "; ".join(_on_conversations(run, finding))
    parts = [_on_everyday_text(run, finding)] if run.ordinary_text.texts else []
    if run.own_text.texts and finding.op.takes_text:
        parts.append(f"changes {share(finding.own_text, run.own_text.texts)} texts of yours")
    return "; ".join(parts)


def _on_conversations(run: Run, finding: Finding) -> Iterator[str]:
    if judged := run.ordinary_chat.texts:
        changes = f"changes {share(finding.ordinary_text, judged)} everyday conversations"
        rare = not finding.ordinary_text and judged >= everyday_chat.MOST
        yield "needs an unusual conversation" if rare else changes + _kinds(finding.ordinary_kinds)
    if judged := run.own_chat.texts:
        yield f"changes {share(finding.own_text, judged)} conversations of yours"


def _on_everyday_text(run: Run, finding: Finding) -> str:
    texts = run.ordinary_text.texts
    changes = f"changes {share(finding.ordinary_text, texts)} everyday texts"
    if finding.ordinary_text:
        return changes + _kinds(finding.ordinary_kinds)
    if finding.op.route not in everyday.ROUTES:
        return f"not measured, since everyday texts do not go through {finding.op}"
    if texts < everyday.MOST:  # a part of the sample, as in a run that was cut short, proves less
        return changes
    if finding.threshold is not None:
        return "needs a long input"
    return "needs unusual text" if finding.op.takes_text else "needs unusual IDs"


def _kinds(counts: dict[str, int]) -> str:
    ranked = Counter(dict(sorted(counts.items()))).most_common()
    if len(ranked) <= 1:
        return "".join(f", all {one_line(kind)}" for kind, _ in ranked)
    named = [f"{one_line(kind)} ({count:,})" for kind, count in ranked[:_MOST_KINDS]]
    others = sum(count for _, count in ranked[_MOST_KINDS:])
    return ": " + ", ".join(named + [f"others ({others:,})"] * bool(others))


def excerpt(whole: Data, offset: int) -> str:
    """The part of a text that lies around a byte offset, as a literal."""
    text = whole.raw.decode(errors="surrogateescape")
    # The offset may be within what the tokens spell, which a normalizer moves a little.
    middle = min(len(whole.raw[:offset].decode(errors="ignore")), len(text))
    start, stop = max(0, middle - _EXCERPT_BEFORE), middle + _EXCERPT_AFTER
    shown = show_text(text[start:stop].encode(errors="surrogateescape"), limit=200)
    return "…" * (start > 0) + shown + "…" * (stop < len(text))


def _token(token: Token) -> str:
    spelled = f"ID {token.id}" if token.hex is None else show_text(bytes.fromhex(token.hex), 24)
    return f"{spelled} at {token.span[0]}-{token.span[1]}" if token.span else spelled


def _tokens(tokens: list[Token]) -> str:
    words = list(map(_token, tokens[:_MOST_TOKENS]))
    return " ".join(words + ["…"] * (len(tokens) > _MOST_TOKENS))


def describe_example(example: Example) -> str:
    text = excerpt(example.text, example.offset)
    if example.decoded:
        return f"{text} is decoded as {excerpt(example.decoded, example.offset)}"
    if example.difference is None:
        return text
    expected, got = example.difference.expected, example.difference.got
    right, wrong = _tokens(expected), _tokens(got)
    if not (expected and got):  # this is a part of the answer, so "nothing" would mislead
        return f"{text} gives an extra {wrong}" if got else f"{text} loses {right}"
    if right == wrong:  # they are spelled alike, so only the IDs tell them apart
        right, wrong = (f"IDs {[t.id for t in side[:_MOST_TOKENS]]}" for side in (expected, got))
    return f"{text} gives {wrong}, not {right}"
