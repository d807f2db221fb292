"""From failures to bugs and their causes. After a run, this is the only code that asks a target.

Start at `one_port.py`. Answers are read into local differences (`views/`), one loop searches for
edits of the reference that explain them (`search/`), and an edit is reported as a cause only if
it passes a test on new inputs (`certify/`). Every bug gets a measured rule (`findings/`).
"""

from dataclasses import replace
from functools import partial

from tokconform.core.model import Gap
from tokconform.diagnose import builds, seams
from tokconform.diagnose.apart import joined
from tokconform.diagnose.diagnosis import Attribution, Bug, Diagnosis, Given
from tokconform.diagnose.one_port import diagnose_port
from tokconform.diagnose.port import Port
from tokconform.diagnose.state import sharing
from tokconform.run.result import RunResult
from tokconform.run.session import Session
from tokconform.run.workers import Workers

__all__ = ["Attribution", "Bug", "Diagnosis", "Given", "diagnose"]


def diagnose(result: RunResult, workers: Workers, given: Given) -> Diagnosis:
    """Failures that come of how inputs were sent are set apart first, since they would mislead."""
    by_input = _two_ports if workers.session.job.against else _one_port
    rest = partial(by_input, workers=workers, given=given)
    # Without a failure the target is not touched, since it may be one that refused to start.
    if not any(verdict.fails for verdict in result.verdicts) or not workers.session.target.sharing:
        return rest(result)
    return joined(result, sharing.set_apart(result, _port(result, workers, given)), rest)


def _one_port(result: RunResult, workers: Workers, given: Given) -> Diagnosis:
    """Cuts in long text are named first, since the general search is slow on such inputs."""
    rest = partial(diagnose_port, workers=workers, given=given)
    apart = seams.set_apart(result, _port(result, workers, given))
    return joined(result, apart, rest) if apart.bugs else rest(result)


def _two_ports(result: RunResult, workers: Workers, given: Given) -> Diagnosis:
    """Two ports are compared, and each is diagnosed by itself."""

    def alone(own: RunResult, session: Session) -> Diagnosis:
        session.target.sharing &= workers.session.target.sharing
        return diagnose_port(own, Workers(session), replace(given, real_run=None))

    workers.stop()
    apart = builds.set_apart(result, _port(result, workers, given), alone)
    return joined(result, apart, partial(diagnose_port, workers=workers, given=given))


def _port(result: RunResult, workers: Workers, given: Given) -> Port:
    port = Port(workers.session, given.time_budget)
    port.closed = result.stopped is Gap.INTERRUPTED
    return port
