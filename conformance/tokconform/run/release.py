"""Find out whether a port follows tokenizers 0.23 or 1.x, and judge all its answers by that one."""

from dataclasses import replace

from tokconform.expected.tokenizers_1 import NAMES, disputes
from tokconform.report.text import counted
from tokconform.run.session import Session
from tokconform.targets import Patience
from tokconform.vocabularies import open_vocabulary

FIRST_EDITION = 3  # a baseline from before it records failures against 0.23, and must still hold


def begin_with(session: Session, later: bool | None = None) -> None:
    """Judge by the release that is known, or else by the one that saves the file's format."""
    if _has_a_choice(session):
        session.follow(session.vocabulary.in_format_2 if later is None else later)


def settle(session: Session) -> tuple[bool | None, str]:
    """Ask the port where the two differ. Return whether it follows 1.x, if it shows, and a note.

    A port that sides with both stays under the release that it began with, and so fails.
    """
    job = session.job
    if not _has_a_choice(session):
        return None, ""
    later = open_vocabulary(replace(job.spec, tokenizers_1=True))
    sides = {False: 0, True: 0}
    patience = Patience(job.timeout, crashes=1, timeouts=1)
    for dispute in disputes(later, session.offered[0]):
        if job.fits(dispute.op, dispute.data, dispute.later) and not patience.spent:
            (got,) = session.target.ask(dispute.op, [dispute.data], patience)
            sides[False] += got == dispute.earlier
            sides[True] += got == dispute.later
    if not any(sides.values()):
        return None, ""
    if all(sides.values()):
        return job.spec.tokenizers_1, (
            f"Where they differ, the port answers as {NAMES[False]} on "
            f"{counted(sides[False], 'input')} and as 1.x on {sides[True]}. It must follow one of "
            f"them throughout, and was judged by {NAMES[job.spec.tokenizers_1]}."
        )
    follows_1 = bool(sides[True])
    session.follow(follows_1)
    return follows_1, (
        f"The port was judged by {NAMES[follows_1]}, since it answers as that does on "
        f"{counted(sides[follows_1], 'input')} where {NAMES[not follows_1]} differs."
    )


def _has_a_choice(session: Session) -> bool:
    job = session.job
    by_the_authority = not (job.against or job.target.kind.is_library)
    return by_the_authority and job.edition >= FIRST_EDITION and session.vocabulary.has_releases
