"""A first look at a port, so that a wiring mistake is one message and not thousands of failures."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from tokconform.cases.builtin import SMOKE
from tokconform.core.model import CheckError, Verdict
from tokconform.core.operations import Op
from tokconform.report.align import spelled
from tokconform.run.session import Session
from tokconform.run.unit import Failure, UnitResult, run_unit
from tokconform.vocabularies.chat import lacking

SIMILAR = 0.6  # texts that share this much are one text, spelled with a bug


def smoke_check(session: Session) -> tuple[str, UnitResult]:
    """What is wrong with the wiring, or "" if nothing is, and the result that shows it."""
    target = session.target
    if not target.ops:
        raise CheckError(
            "The port offers no operation, so nothing can be checked. Its ready line must name "
            f"some of: {', '.join(Op)}."
        )
    operations, _ = session.offered
    if not operations and any(map(session.source.offers, target.ops)):
        raise CheckError(
            f"The port offers only {', '.join(target.ops)}, and the baseline is from a release "
            "that had no cases for that. Run the check with --update-baseline."
        )
    if session.job.against and not operations:
        raise CheckError(
            f"The two ports have no operation in common. This one offers {', '.join(target.ops)}."
        )
    if not operations:
        offered = ", ".join(target.ops)
        raise CheckError(f"The port offers only {offered}, and {lacking(session.vocabulary.name)}")
    result = run_unit(session, SMOKE)
    failures = result.failures
    passed = any(fate.verdict is Verdict.PASS for fate in result.fates)
    if not failures or passed or failures[0].reference_is_wrong:
        return "", result
    first = failures[0]
    if first.verdict is Verdict.TIMEOUT and target.replies_only_at_exit(
        first.op, first.case.data, min(session.job.timeout, 3)
    ):
        raise CheckError(
            "The port replies only when its input ends. Flush standard output after every "
            "reply, and handle each line as it arrives."
        )
    if not any(failure.got.ok for failure in failures):
        return "The port fails on plain text, so nothing else was run.", result
    if all(failure.got.ok for failure in failures) and not session.job.against:
        return _added_tokens(failures) or _other_vocabulary(session, failures), result
    return "", result


def _added_tokens(failures: Sequence[Failure]) -> str:
    if failures[0].op is Op.ENCODE_WRAPPED:
        return ""
    extras = set()
    for failure in failures:
        before, found, after = (b" %b " % failure.got.payload).partition(
            b" %b " % failure.expected.payload
        )
        if not found:
            return ""
        extras.add((before.strip().decode(), after.strip().decode()))
    if len(extras) > 1:
        return ""
    bos, eos = extras.pop()
    added = " and ".join(
        f"{name} ({ids[:40]})" for name, ids in (("BOS", bos), ("EOS", eos)) if ids
    )
    return (
        f"The port adds {added} to every answer, so nothing else was run. "
        f"Turn that off in the adapter: {failures[0].op} adds no tokens."
    )


def _other_vocabulary(session: Session, failures: Sequence[Failure]) -> str:
    tokens = session.vocabulary.tokens
    for failure in failures:
        right, wrong = (spelled(a.ids[:100], tokens) for a in (failure.expected, failure.got))
        longest = SequenceMatcher(None, right, wrong, autojunk=False).find_longest_match().size
        if not failure.got.payload or longest >= min(len(right), len(wrong)) * SIMILAR > 0:
            return ""
        if SequenceMatcher(None, right, wrong, autojunk=False).ratio() > SIMILAR:
            return ""
    return (
        f"The port's IDs decode to other text in {session.vocabulary.name}, so nothing else "
        "was run. It seems to be wired to another vocabulary, or to number its IDs differently."
    )
