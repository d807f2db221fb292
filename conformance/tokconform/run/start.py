"""Start a target, and find out whether it is worth going on."""

import operator
from dataclasses import replace

from tokconform.cases.builtin import PLAIN_TEXTS, SMOKE
from tokconform.core.model import CheckError, Gap, Status
from tokconform.core.operations import Route, spell_ids
from tokconform.expected.port import PortSource
from tokconform.run import pace, release
from tokconform.run.result import RunResult, UnitRecord
from tokconform.run.session import Session
from tokconform.run.smoke import smoke_check
from tokconform.run.unit import run_unit
from tokconform.system.spool import Spool
from tokconform.targets import Patience
from tokconform.targets.process import NeverReady

CRAWLING_PACK_BYTES = 120
MOST_TELLING_TEXTS = 8  # on which a port is asked which vocabulary it has loaded


def start(
    session: Session, records: Spool[UnitRecord], first_shard: bool, may_repack: bool
) -> RunResult:
    """Make the smoke check, and measure the target's pace.

    `may_repack` is false where the cases must be the same on every machine.
    """
    release.begin_with(session)
    wiring, smoke = smoke_check(session)
    session.shown_release, note = (None, "") if wiring else release.settle(session)
    job, (operations, raw) = session.job, session.offered
    unmatched = tuple(op for op in session.target.ops if not session.source.offers(op))
    result = RunResult(
        records=records, operations=operations, raw=raw, unmatched=unmatched, release=note
    )
    if isinstance(session.source, PortSource):
        others = (op for op in session.source.port.ops if op not in session.target.ops)
        result = replace(result, only_in_other_port=tuple(others))
    job = replace(job, offered=session.offered)
    if Route.CHAT.ops(operations, raw):
        job = replace(job, chat_options=session.target.chat_options and session.source.chat_options)
        result = replace(result, chat_options=job.chat_options)
        if session.target.sanitizes:
            job = replace(job, spec=replace(job.spec, sanitizes=True))
    if wiring:
        result = result.including(0, SMOKE, SMOKE.key, smoke) if first_shard else result
        result = replace(result, wiring=wiring, stopped=Gap.WIRING, log=smoke.log)
    elif not job.target.kind.is_library:
        measured = pace.measure(session.target, session.source.encode, job.timeout, job.max_bytes)
        small = measured.crawling and may_repack
        job = replace(
            job, pace=measured, pack_bytes=CRAWLING_PACK_BYTES if small else job.pack_bytes
        )
    session.take_up(job)
    return result


def start_on_probe(
    session: Session, records: Spool[UnitRecord], real: Session, skipped_for: Gap | None
) -> RunResult:
    """A port may refuse a probe, in words or by ignoring it. It may not die or answer wrongly."""
    operations, raw = real.offered
    session.take_up(
        replace(
            session.job,
            offered=real.offered,
            pace=real.job.pace,
            chat_options=real.job.chat_options,
        )
    )
    result = RunResult(records=records, operations=operations, raw=raw)
    if skipped_for:
        return replace(result, stopped=skipped_for)
    release.begin_with(session, real.shown_release)
    try:
        smoke = run_unit(session, SMOKE)
    except NeverReady as error:
        gap = Gap.PROBE_REFUSED if error.refused else Gap.PROBE_CRASHED
        return replace(result, stopped=gap, refusal=error.words, log=error.words)
    except CheckError as error:
        return replace(result, stopped=Gap.PROBE_REFUSED, refusal=str(error))
    answers = [case.got for case in (*smoke.failures, *smoke.unanswered)]
    if len(answers) == smoke.fates.total() > 0 and not any(answer.ok for answer in answers):
        died = session.target.memory_fault or answers[0].status is Status.TIMEOUT
        gap = Gap.PROBE_CRASHED if died else Gap.PROBE_REFUSED
        return replace(result, stopped=gap, refusal=answers[0].message or smoke.log, log=smoke.log)
    if _ignores_the_file(session, real):
        words = f"It ignores the file, and answers as on {real.vocabulary.name}."
        return replace(result, stopped=Gap.PROBE_REFUSED, refusal=words, log=smoke.log)
    if real.shown_release is None:  # a probe may show what the real vocabulary could not
        real.shown_release, note = release.settle(session)
        return replace(result, release=note)
    return result


def _ignores_the_file(session: Session, real: Session) -> bool:
    """Whether the port gives the real vocabulary's answers where the probe's are others."""
    ops = Route.TEXT.ops(*session.offered) or Route.IDS.ops(*session.offered)
    if not ops:
        return False
    op = ops[0]
    texts = [*PLAIN_TEXTS, *(word for word in session.context.words if len(word) == 2)]
    inputs = [
        t.encode() if op.takes_text else spell_ids(session.source.encode(t))
        for t in texts[:MOST_TELLING_TEXTS]
    ]
    answers = zip(
        inputs, session.source.expect(op, inputs), real.source.expect(op, inputs), strict=True
    )
    telling = {data: theirs for data, own, theirs in answers if theirs.ok and own != theirs}
    got = session.target.ask(
        op, list(telling), Patience(session.job.timeout, crashes=1, timeouts=1)
    )
    # Most, not all: the port may have bugs of its own.
    return 2 * sum(map(operator.eq, got, telling.values())) > len(telling)
