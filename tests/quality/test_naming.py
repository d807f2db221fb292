"""Mistakes from public reports, on real vocabularies: one finding each, whose cause is exact."""

import pytest

from support.harness import check, faulty, home, replay_differs
from support.mistakes import INVENTED, REPORTED
from tokconform.core.model import Level
from tokconform.faults import Choice
from tokconform.faults.edits import override

pytestmark = pytest.mark.slow
MISTAKES = REPORTED | INVENTED


@pytest.mark.parametrize("name", MISTAKES)
def test_quick_names(name):
    mistake = MISTAKES[name]
    port = mistake.make(faulty(mistake.spec))
    if mistake.shown:
        op, given, answer = mistake.shown
        got = getattr(port, op)(given)
        assert ("".join(got) if op == "decode_stream" else got) == answer
    run = check(mistake.spec, port, Level.QUICK, mistake.corpora)
    causes = [" + ".join(finding.causes) for finding in run.findings]
    assert len(causes) == 1 and causes[0].startswith(mistake.cause), causes
    assert not replay_differs(mistake.spec, port, run, count=200)


def test_a_cause_that_is_nearly_right_does_not_take_the_others_with_it():
    spec = home("bert-cased")
    others = ["wordpiece-partial-unk", "cjk-not-isolated", "punctuation-ascii-only"]
    cleans = faulty(spec, *map(Choice.parse, others))
    skips = faulty(spec, *map(Choice.parse, [*others, "cleaning-skipped"]))
    # No cause tells this rule, and `cleaning-skipped` is nearly right.
    port = override(
        skips, ids=lambda ids, s, special: (cleans.ids if len(s) % 29 == 13 else ids)(s, special)
    )
    run = check(spec, port, Level.QUICK)
    named = {Choice.parse(cause).name for finding in run.findings for cause in finding.causes}
    assert {"cjk-not-isolated", "punctuation-ascii-only"} <= named <= {*others, "cleaning-skipped"}
