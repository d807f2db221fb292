"""Which probe vocabularies a port can be given, and in which formats."""

from collections.abc import Iterator

from tokconform.core.model import CheckError
from tokconform.core.operations import Route
from tokconform.run.session import Session
from tokconform.targets import TargetSpec
from tokconform.vocabularies import chat_probes, probes


def _ports(session: Session) -> list[TargetSpec]:
    return [port for port in (session.job.target, session.job.against) if port]


def probe_formats(session: Session) -> tuple[str, ...]:
    return tuple(sorted({name for port in _ports(session) for name in port.formats}))


def probe_names(session: Session) -> Iterator[str]:
    """The probe vocabularies and templates that can be handed to the port, or to both of two."""
    ports, routes = _ports(session), {op.route for op in session.offered[0]}
    if routes - {Route.CHAT} and all(port.formats for port in ports):
        yield from probes.applicable(session.vocabulary, probe_formats(session))
    if Route.CHAT in routes and all(port.kind.takes_files for port in ports):
        yield from chat_probes.applicable([port.name for port in ports])


def named_among(named: list[str], applicable: list[str], session: Session) -> list[str]:
    if unknown := [name for name in named if name not in applicable]:
        raise CheckError(
            f"There is no probe {unknown[0]!r} for this port on {session.vocabulary.name}. "
            + (
                f"Use: {', '.join(applicable)}."
                if applicable
                else "To get probes, its command must take the vocabulary as a placeholder."
            )
        )
    return named
