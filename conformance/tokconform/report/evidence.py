"""One finding in words: what differs, where, why, and what to do."""

import shlex
from collections.abc import Sequence
from itertools import takewhile

from tokconform.core.model import Stage, Verdict
from tokconform.report import impact
from tokconform.report.data import Data, Output
from tokconform.report.model import Acceptance, Change, Finding, Span, Token
from tokconform.report.overview import BY_AUTHORITY, Bug, Terms, alternatives, describe_acceptance
from tokconform.report.spans import marked
from tokconform.report.text import (
    counted,
    one_line,
    printable,
    show_data,
    show_output,
    show_text,
)

Fact = tuple[str, str]  # a label, and one line of safe text

_NO_ANSWER = {
    Verdict.ERROR: "an error",
    Verdict.CRASH: "a crash",
    Verdict.TIMEOUT: "no answer in time",
    Verdict.SLOW: "no answer in time",
}


def _items(output: list[int] | Data) -> Sequence[object]:
    if isinstance(output, Data):
        return output.raw if output.ids is None else output.rows
    return output


def id_count(output: Output) -> int:
    """How many tokens an answer has. Decoded text has none."""
    return len((output.ids if isinstance(output, Data) else output) or ())


def first_difference(right: Output, wrong: Output) -> int | None:
    """The index of the first ID, or decoded byte, that differs."""
    if right is None or wrong is None or right == wrong:
        return None
    expected, got = _items(right), _items(wrong)
    differing = (i for i, (a, b) in enumerate(zip(expected, got, strict=False)) if a != b)
    return next(differing, min(len(expected), len(got)))


def locate_difference(finding: Finding) -> str:
    index = first_difference(finding.expected, finding.got)
    if index is None:
        return ""
    span = next((span for span in finding.alignment if span.differs), None)
    if isinstance(finding.expected, Data):
        if finding.expected.ids is None:
            return f"at byte {index:,} of the output"
        same = span and [t.id for t in span.expected] == [t.id for t in span.got]
        part = "span" if finding.expected.spans else "mask" if finding.expected.masks else "type ID"
        return f"at token {index:,}" + (f", in its {part}" if same else "")
    return f"at token {index:,}" + (f", byte {span.offset:,}" if span else "")


def near_difference(finding: Finding, before: int) -> list[Span]:
    """The alignment, with at most `before` spans ahead of the first that differs."""
    first = next((i for i, span in enumerate(finding.alignment) if span.differs), 0)
    return finding.alignment[max(0, first - before) :]


def token_text(token: Token, limit: int = 32) -> str:
    if token.mask == 0:
        return "(masked)"
    return "(no such token)" if token.hex is None else show_text(bytes.fromhex(token.hex), limit)


def token_note(token: Token) -> str:
    """Its span, its type ID or its mask, if it has one."""
    if token.mask is not None:
        return f"mask {token.mask}"
    if token.span:
        return f"at {token.span[0]}-{token.span[1]}"
    return "" if token.type is None else f"type {token.type}"


def _show_token(token: Token) -> str:
    if token.mask == 0:
        return token_text(token)
    return f"{token.id} {token_text(token)} {token_note(token)}".rstrip()


def _show_tokens(tokens: list[Token], total: int, midway: bool, limit: int) -> str:
    start = ["…"] if midway else []
    words = list(map(_show_token, tokens[:limit]))
    if len(words) == total and len(whole := "  ".join(words)) <= limit:
        return whole or "no IDs"
    size = f"({counted(total, 'ID')} in all)"
    kept = len(words)
    while kept > 1 and len("  ".join([*start, *words[:kept], "…", size])) > limit:
        kept -= 1
    return "  ".join([*start, *words[:kept], *["…"] * (kept < len(tokens)), size])


def _spans_in_view(finding: Finding, limit: int) -> list[Span]:
    """Agreeing tokens may take half of the line ahead of the first difference."""
    for before in range(limit // 12, 0, -1):
        spans = near_difference(finding, before)
        agreeing = [t for span in takewhile(lambda s: not s.differs, spans) for t in span.expected]
        if sum(len(f"{_show_token(token)}  ") for token in agreeing) <= limit // 2:
            return spans
    return near_difference(finding, 0)


def _show_from(output: Output, start: int, limit: int) -> str:
    if output is None or not start:
        return show_output(output, limit)
    rest = Data(hex=output.raw[start:].hex()) if isinstance(output, Data) else output[start:]
    return "… " + show_output(rest, limit - 2)


def answers(finding: Finding, limit: int) -> tuple[str, str]:
    """Expected and actual, each cut so that the first difference stays in view."""
    expected, got = finding.expected, finding.got
    if finding.alignment and expected is not None and got is not None:
        spans = _spans_in_view(finding, limit)
        midway = spans[0].offset > 0
        return (
            _show_tokens([t for s in spans for t in s.expected], id_count(expected), midway, limit),
            _show_tokens([t for s in spans for t in s.got], id_count(got), midway, limit),
        )
    return answers_in_brief(expected, got, finding.verdict, limit)


def answers_in_brief(
    expected: Output, got: Output, verdict: Verdict, limit: int
) -> tuple[str, str]:
    """As `answers`, without the text of the tokens."""
    if isinstance(expected, Data) and isinstance(got, Data) and expected.ids is not None:
        return show_output(expected, 2 * limit), show_output(got, 2 * limit)
    context = limit // 10 if isinstance(expected, Data) else limit // 30
    index = first_difference(expected, got) or 0
    fits = all(len(show_output(answer, 2 * limit)) <= limit for answer in (expected, got))
    start = index - context if index > 2 * context and not fits else 0
    if isinstance(expected, Data):
        raw = expected.raw
        while start and raw[start] & 0xC0 == 0x80:  # a cut character would read as ill-formed
            start -= 1
    return (
        "no expected answer" if expected is None else _show_from(expected, start, limit),
        _NO_ANSWER.get(verdict, "no answer") if got is None else _show_from(got, start, limit),
    )


def show_ranges(ranges: list[tuple[int, int]], most: int) -> str:
    spelled = [f"U+{a:04X}" if a == b else f"U+{a:04X}..{b:04X}" for a, b in ranges[:most]]
    more = [f"and {counted(len(ranges) - most, 'more range')}"] if len(ranges) > most else []
    total = sum(b - a + 1 for a, b in ranges)
    return f"{counted(total, 'code point')}: {', '.join(spelled + more)}"


def fails_on_loading(finding: Finding) -> bool:
    """Such a finding has no input and no answers."""
    return bool(finding.component) and finding.stage is Stage.LOAD


def observed(finding: Finding, limit: int, terms: Terms = BY_AUTHORITY) -> list[Fact]:
    """What was asked and what came back."""
    facts = [
        ("after", f"{request.op} {show_data(request.input, limit - 15)}")
        for request in finding.history[:3]
    ]
    if len(finding.history) > 3:
        facts.append(("after", f"{counted(len(finding.history) - 3, 'more request')}"))
    expected, got = answers(finding, limit)
    facts.append(("file", one_line(finding.excerpt)))
    if not fails_on_loading(finding):
        facts += [("input", show_data(finding.input, limit))]
        facts += [(terms.expected, expected), (terms.got, got)]
    facts.append(("differs", locate_difference(finding)))
    spans = (span._replace(side=getattr(terms, span.side)) for span in marked(finding))
    facts += [("span", str(span)) for span in spans]
    facts.append(("message", one_line(finding.message)))
    return [fact for fact in facts if fact[1]]


def on_real_text(bug: Bug) -> list[Fact]:
    """How much it matters, and an everyday text that shows it."""
    example = bug.worst_sighting[1].ordinary_example
    facts = [
        ("impact", bug.impact),
        ("example", impact.describe_example(example) if example else ""),
    ]
    return [fact for fact in facts if fact[1]]


def explained(bug: Bug, limit: int, most_ranges: int = 0) -> list[Fact]:
    """How far it reaches, why it happens and what to do."""
    finding, terms, facts = bug.finding, bug.terms, []
    facts.append(("baseline", acceptance(bug) or _changes(bug)))
    if finding.threshold is not None:
        unit = finding.op.takes.unit
        facts.append(("from", f"{counted(finding.threshold, unit)} of input"))
    if ranges := bug.ranges:
        facts.append(("affects", show_ranges(ranges, most_ranges or max(1, limit // 30))))
    if finding.reference_is_wrong:
        blame = "The authority agrees with the port. Please report this to tokconform."
        facts.append(("note", blame))
    facts.append(("by choice", one_line(finding.deliberate)))
    facts.append(("detail", one_line(finding.detail)))
    said, others = {cause.name: cause for cause in finding.explanations}, alternatives(finding)
    for cause in (cause for cause in finding.explanations if cause.name not in others):
        facts += [(terms.cause, one_line(cause.mistake)), (terms.fix, one_line(cause.fix))]
        # The words of a cause hold for its other values too, so they are not repeated for those.
        fault = cause.name.partition("=")[0]
        values = [name for name in cause.or_else if name.partition("=")[0] == fault]
        if values:
            facts.append(("or else", one_line(f"{' or '.join(values)}, with the same answers.")))
        for name in (name for name in cause.or_else if name not in values):
            words = f" {said[name].mistake} {said[name].fix}" if name in said else ""
            facts.append(("or else", one_line(f"{name}, which gives the same answers.{words}")))
    return [fact for fact in facts if fact[1]]


def acceptance(bug: Bug) -> str:
    """Where it is accepted and why. Nothing unless it is, or if an older release saved it."""
    given = [finding.acceptance for _, finding in bug.sightings if finding.acceptance]
    if not (given and bug.finding.accepted):
        return ""
    files = dict.fromkeys(one.file for one in given)
    reasons = dict.fromkeys(reason for one in given for reason in one.reasons)
    return describe_acceptance(Acceptance(" and ".join(files), list(reasons)))


def _changes(bug: Bug) -> str:
    words = {
        Change.BROKEN: "newly broken",
        Change.UNKNOWN: "that may not have run before",
        Change.WRONG_BEFORE: "wrong before, and now in another way",
    }
    return "; ".join(f"{counted(n, 'case')} {words[c]}" for c in Change if (n := bug.changes[c]))


def command(finding: Finding) -> str:
    return printable(shlex.join(finding.reproduce))


def place(bug: Bug) -> str:
    """Stage, operation, count and vocabularies."""
    finding, where = bug.finding, bug.vocabularies
    shown_on = one_line(bug.run.vocabulary)
    if fails_on_loading(finding):
        return f"stage {finding.stage}, on {where}"
    return f"stage {finding.stage}, {finding.op}, {counted(bug.count, 'case')} on {where}" + (
        "" if where == shown_on else f" (shown: {shown_on})"
    )


def in_full(bug: Bug, limit: int = 160) -> str:
    finding = bug.finding
    facts = [("port", bug.target), ("where", place(bug))]
    facts += observed(finding, limit, bug.terms) + on_real_text(bug) + explained(bug, limit)
    facts += [("also", show_data(other, limit)) for other in finding.other_inputs[:5]]
    facts += [("origin", one_line(finding.origin)), ("reproduce", command(finding))]
    return "\n".join(f"{label:<9} {text}" for label, text in facts if text)
