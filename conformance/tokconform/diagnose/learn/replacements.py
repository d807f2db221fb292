"""Read a table of replacements from the port's answers, all of its rows at once.

Each row could be found as an edit of its own. But that takes a search for each, and tells one bug
as many, or names a row after a rule that it fits by chance, such as "ß is put in upper case".
"""

from collections.abc import Iterator
from functools import partial

from tokconform.core.model import well_formed
from tokconform.diagnose.census import failing_characters, input_for
from tokconform.diagnose.search.inquiry import Inquiry, Proposal
from tokconform.diagnose.views import text_of
from tokconform.diagnose.views.difference import UNKNOWN_TEXT
from tokconform.diagnose.views.traits import CHARACTER_MAPS, only_character
from tokconform.faults import Choice
from tokconform.faults.text.replacements import Replacements, Row, characters_replaced
from tokconform.faults.values import Several
from tokref.normalize import SPACE_MARK

MOST_ROWS = 400  # A change of more characters comes from a library, and not from a table.


def proposals(inquiry: Inquiry) -> Iterator[Proposal]:
    """The table that has the example's character, unless all its rows have one replacement.

    That would be a rule for a set of characters, which is shorter to say.
    """
    evidence, seen = inquiry.evidence, inquiry.failure
    text = seen.data if evidence.op.takes_text else seen.expected.data
    char = text.decode() if text.isalnum() and len(text) == 1 else only_character(text)
    if not (char and any(_rows(inquiry, char))):
        return
    failing = failing_characters(evidence, inquiry.theory, of_classes=False) or {}
    rows = Several(_rows(inquiry, "".join(map(chr, sorted({ord(char), *failing})))))
    if len(rows) <= MOST_ROWS and len({row.text for row in rows}) > 1:
        site = "input" if evidence.op.takes_text else "output"
        edit = Choice.of(characters_replaced, Replacements(site, rows))
        yield Proposal((*inquiry.theory, edit), edit)


def _rows(inquiry: Inquiry, chars: str) -> Iterator[Row]:
    """Each character that the port treats, between two letters, as the text that it gives there."""
    evidence, answer = inquiry.evidence, inquiry.evidence.answering(inquiry.theory)
    spelled = partial(text_of, evidence.basis.spelling, evidence.op)
    if not (letters := answer(input_for(evidence, "ab"))).ok:
        return
    before, _, after = spelled(letters).partition("ab")  # A wrapper or a dummy prefix may be there.
    # What goes wrong with a character of the vocabulary's own map is a mistake in that map.
    step_of = evidence.basis.traits.of_character
    mapped = {c for c in chars if evidence.op.takes_text and step_of(c) in CHARACTER_MAPS}
    inputs = {input_for(evidence, f"a{char}b"): char for char in chars if char not in mapped}
    evidence.port.begin_step()
    for seen in evidence.try_out(inputs):
        if seen.got.ok and seen.got != answer(seen.data):
            text = spelled(seen.got).removeprefix(before + "a").removesuffix("b" + after)
            text = text.replace(SPACE_MARK, " ")
            is_legible = well_formed(text.encode(errors="surrogateescape"))
            is_legible &= bool(text) and UNKNOWN_TEXT not in text
            if is_legible and _holds(inquiry, row := Row(inputs[seen.data], text)):
                yield row


def _holds(inquiry: Inquiry, row: Row) -> bool:
    """Another bug may give a text that depends on the neighbours, so two places are tried."""
    evidence, answer = inquiry.evidence, inquiry.evidence.answering(inquiry.theory)
    return all(
        evidence.port.observe(evidence.op, input_for(evidence, place.format(row.char))).got
        == answer(input_for(evidence, place.format(row.text)))
        for place in ("a{}b", "b{}a")
    )
