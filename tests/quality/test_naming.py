"""Mistakes from public reports, on real vocabularies: one finding each, whose cause is exact."""

import pytest

from support.harness import check, faulty, replay_differs
from support.mistakes import INVENTED, REPORTED
from tokconform.model import Level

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
