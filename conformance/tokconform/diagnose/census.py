"""Ask a port about every character that a hand-written table could get wrong.

A set that no property of Unicode describes can be known only by asking about each character. To
make that quick, many go into one input, and are asked about singly only if that input fails.
"""

from collections.abc import Iterable
from functools import cache

from tokconform.cases.recipe import chunked
from tokconform.cases.sweep import choose_probes, edge_characters
from tokconform.core.operations import spell_ids
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory
from tokconform.faults import Choice
from tokconform.faults.split.classes import class_table
from tokconform.faults.text.rewrites import text_rewritten
from tokref import unicode
from tokref.unicode import CharSet, forms

BYTES_OF_AN_INPUT = 400
MOST_ASKED_SINGLY = 12_000
INSIDE_A_TEXT = ("every", "runs", "not-start", "not-end")
HANGUL_SYLLABLES = CharSet.between(0xAC00, 0xD7A3)


def is_of_each_character(edit: Choice) -> bool:
    """Whether the edit says what becomes of a set of characters, anywhere inside a text."""
    is_inside = edit.fault is text_rewritten and edit.edit[-1].where in INSIDE_A_TEXT
    return bool(edit.members) and (is_inside or edit.fault is class_table)


def input_for(evidence: Evidence, text: str) -> bytes:
    """The text itself, or for decoding its right IDs."""
    if evidence.op.takes_text:
        return text.encode()
    return spell_ids(evidence.port.session.context.encode(text))


def failing_characters(
    evidence: Evidence, theory: Theory, of_classes: bool = True
) -> dict[int, Observation] | None:
    """The code points that the theory does not predict. None if too many fail to sort them out.

    Without `of_classes`, a character is only put between two letters, where a byte-level model
    shows a change of it but not always a wrong class.
    """
    model = evidence.port.vocabulary.require_reference("Naming a cause").model
    is_by_class = of_classes and model.byte_level
    frame = choose_probes(evidence.port.vocabulary).around if is_by_class else "a{}b".format
    explains = evidence.explaining(theory)

    def text(chars: Iterable[str]) -> bytes:
        return input_for(evidence, " ".join(map(frame, chars)))

    evidence.port.begin_step()
    size = BYTES_OF_AN_INPUT // len(text("\u4e2d")) + 1
    groups = {text(chars): chars for chars in chunked(_characters(), size)}
    passed = {seen.data for seen in evidence.try_out(groups) if seen.got.ok and explains(seen)}
    singles = {text(char): char for data in groups if data not in passed for char in groups[data]}
    if len(singles) > MOST_ASKED_SINGLY:
        return None
    evidence.port.begin_step()
    return {ord(singles[s.data]): s for s in evidence.try_out(singles) if not explains(s)}


@cache
def _characters() -> str:
    """Caseless letters are left out inside their blocks, unless they can be decomposed."""
    latest = unicode.VERSIONS[-1]
    caseless = unicode.category("Lo", latest) - HANGUL_SYLLABLES
    chars = edge_characters() | CharSet.of(c for c in caseless if forms.is_affected("NFKD", c))
    for name in ("Lu", "Ll", "Lt", "Lm", *"MNPSZ", "Cc", "Cf"):
        chars |= unicode.category(name, latest)
    return "".join(chars)
