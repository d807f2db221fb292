"""Measure the rule that an example follows, and say it in plain words.

All that is said here was observed, so it is true whether or not a cause is found.
"""

import string
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from random import Random
from typing import NamedTuple

from tokconform.core.model import Stage, Verdict, well_formed
from tokconform.core.operations import Op, Route, parse_ids
from tokconform.diagnose.census import is_of_each_character
from tokconform.diagnose.evidence import Evidence, Example
from tokconform.diagnose.port import Observation
from tokconform.diagnose.shrink import one_step_simpler
from tokconform.diagnose.theory import Theory, without
from tokconform.diagnose.variations import CATEGORIES, ForCertifying, members_of
from tokconform.diagnose.views import text_of
from tokconform.diagnose.views.basis import BETWEEN_LETTERS
from tokconform.diagnose.views.difference import A_TIE, UNKNOWN_TEXT, Kind, class_of, common_ends
from tokconform.diagnose.views.outcome import Outcome
from tokconform.diagnose.views.traits import ADDED_TOKEN, steps_among, unusual_characters
from tokconform.faults import Choice
from tokconform.faults.sets import CHARACTERS, Term, char_set, in_words
from tokconform.faults.stage_edits import stage_phrase
from tokconform.report.data import Data, output_of
from tokconform.report.text import counted, show_data, show_output, show_text

MOST_PARTS = 6  # The parts of an example are varied over classes only if it has no more than this.
PER_CLASS, NEEDED = 6, 5  # A part takes a class if so many of so many members fail in its place.
TRIED = 200  # new inputs on which a rule is counted
MOST_LISTED = 1000  # characters of a list that are tried one by one
CONTEXT, LONGEST_SHOWN = 12, 70  # characters around a difference in text, and of each side
LONGEST_IN_A_TITLE = 90  # A longer account of the inputs that fail is left to the details.
NO_SHORTER = "No shorter part of it was found to go wrong in this way."
ALONE = "No new input near this one was found to go wrong in this way."
LETTERS = [letter.encode() for letter in string.ascii_lowercase]
TITLES = {
    (Stage.SPLIT, Kind.RECUT): "text is split at other places",
    (Stage.MERGE, Kind.RECUT): "one piece is cut into other tokens",
    (Stage.TEMPLATE, Kind.RECUT): "the conversation is rendered rightly, and encoded otherwise",
}


class Rule(NamedTuple):
    title: str
    measured: str  # whole sentences, with the counts
    example: str = ""  # the input, if the title does not say which inputs go wrong


class Part(NamedTuple):
    """One character or ID of an example, and all that can take its place."""

    members: Sequence[bytes]
    words: str = ""  # for the class, if others can
    is_filler: bool = False  # It is a plain letter, which only keeps the unusual parts company.


def _is_general(parts: Sequence[Part]) -> bool:
    return any(part.words and not part.is_filler for part in parts)


def describe(evidence: Evidence, theory: Theory, example: Example, stage: Stage) -> Rule:
    """`theory` has the port's other bugs, so that the rule is about this one alone."""
    seen, difference = example.seen, example.difference
    title, beside_others = _title(evidence, theory, example, stage), ""
    if not any(map(difference.reads_like, evidence.differences((), seen))):
        title = f"once the other bugs are allowed for, {title}"
        predicted = output_of(seen.op, evidence.predicting(theory)(seen))
        beside_others = f"The other bugs alone would give {show_output(predicted, LONGEST_SHOWN)}."
    evidence.port.begin_step()
    if example.is_long:
        size = f"{seen.op.takes.size(seen.data):,} {seen.op.takes.unit}s"
        return Rule(f"{title}, in an input of {size}", NO_SHORTER)
    if seen.verdict in (Verdict.CRASH, Verdict.TIMEOUT) or not seen.expected.ok:
        return Rule(title, "")  # Each experiment would cost a restart.

    def count(inputs: Sequence[bytes]) -> tuple[int, int]:
        answers = evidence.try_out(inputs)
        found = (evidence.differences(theory, other) for other in answers if other.verdict.fails)
        return sum(any(d.kind is difference.kind for d in some) for some in found), len(answers)

    # Changing a character destroys the token that the bug needs, so such examples are not varied.
    is_of_tokens = stage is Stage.MERGE or ADDED_TOKEN in evidence.basis.traits.of(seen)
    parts = [] if is_of_tokens else [*_parts(evidence, seen, count)]
    counts = ((*count(inputs), what) for inputs, what in _new_inputs(evidence, seen, parts, stage))
    failed, tried, what = next((found for found in counts if found[0]), (0, 0, ""))
    sentences = [beside_others, _change(evidence, theory, seen)]
    go = "goes" if failed == 1 else "go"
    sentences.append(f"Of {tried} {what}, {failed} {go} wrong in this way." if failed else ALONE)
    simpler = evidence.try_out(islice(one_step_simpler(seen.op, seen.data), TRIED))
    if passing := next((s for s in simpler if s.data and s.verdict is Verdict.PASS), None):
        sentences.append(f"The port is right on {_shown(passing)}." * (stage is not Stage.TEMPLATE))
    measured = " ".join(filter(None, sentences))
    is_general = _is_general(parts) and 10 * failed >= 9 * tried > 0
    if is_general and len(inputs := _in_words(evidence, parts)) <= LONGEST_IN_A_TITLE:
        return Rule(f"{title}, for {inputs}", measured)
    is_short = seen.got.ok and seen.op.route is not Route.CHAT
    return Rule(title, measured, example=_shown(seen) if is_short else "")


def _title(evidence: Evidence, theory: Theory, example: Example, stage: Stage) -> str:
    seen, (_, kind, condition) = example.seen, example.difference
    if kind is Kind.SPAN:
        return f"a span {condition}"
    if condition == A_TIE:
        return "of two ways to cut a piece whose scores tie to within rounding, the other is taken"
    if kind is Kind.ERROR and condition:
        message = seen.got.message.encode(errors="replace")
        return f"the port reports the error {show_text(message, LONGEST_SHOWN)}"
    if stage is Stage.LOAD and kind is not Kind.NO_SUCH_ID:
        return "the table of tokens differs"
    if kind is Kind.KNOWN and _keeps_unknown_tokens(evidence, theory, seen):
        return "text that should be a part of an unknown token gets tokens of its own"
    title = TITLES.get((stage, kind), kind.value)
    if kind in (Kind.LOST, Kind.EXTRA) and _differs_in_spaces(evidence, theory, seen):
        title = title.replace("text", "white space")
    if seen.op is Op.DECODE_AFTER and seen.got.ok:
        return f"after a prompt, {title}"
    return f"in decoding, {title}" if seen.op.takes_ids and seen.got.ok else title


def _keeps_unknown_tokens(evidence: Evidence, theory: Theory, seen: Observation) -> bool:
    answers = evidence.predicting(theory)(seen), seen.got
    texts = (text_of(evidence.basis.spelling, seen.op, answer) for answer in answers)
    predicted, given = (text.count(UNKNOWN_TEXT) for text in texts)
    return given >= predicted > 0


def _differs_in_spaces(evidence: Evidence, theory: Theory, seen: Observation) -> bool:
    """Whether the answer has the predicted text, if white space is left out of both."""
    answers = evidence.predicting(theory)(seen), seen.got
    if not all(answer.ok for answer in answers):
        return False
    texts = (text_of(evidence.basis.spelling, seen.op, answer) for answer in answers)
    right, wrong = ([char for char in text if class_of(char) != "W"] for text in texts)
    return right == wrong


def describe_list(evidence: Evidence, theory: Theory, edit: Choice) -> Rule | None:
    """A list of characters that is no cause may still be exactly what happens to those."""
    if not (is_of_each_character(edit) and evidence.op.takes_text):
        return None
    chars = [*char_set(edit.members or ())]
    some = Random(0).sample(chars, min(len(chars), MOST_LISTED))
    inputs = {BETWEEN_LETTERS % char.encode(): ord(char) for char in some}
    evidence.port.begin_step()
    judge = evidence.judging(without(theory, edit), theory)
    telling = [seen for seen in evidence.try_out(inputs) if judge(seen) is not Outcome.NO_EFFECT]
    if not telling or not all(judge(seen).holds for seen in telling):
        return None
    if len(some) == len(chars):  # The members on which the edit does nothing can be left out.
        edit = edit.parts[-1].listing(inputs[seen.data] for seen in telling)
    title = edit.words(evidence.port.vocabulary.require_reference("Naming a cause")).title
    measured = f"This held on {counted(len(telling), 'character')}, tried between two letters."
    return Rule(title, f"{measured} It may be only a part of the bug.")


Count = Callable[[Sequence[bytes]], tuple[int, int]]  # how many fail alike, of how many judged


def _parts(evidence: Evidence, seen: Observation, count: Count) -> Iterator[Part]:
    """Each part of the input, with the classes over which it can vary and still fail alike."""
    op, rng = seen.op, Random(0)
    atoms = op.takes.atoms(seen.data) if op.takes_text or op.takes_ids else []
    for at, atom in enumerate(atoms if len(atoms) <= MOST_PARTS else ()):

        def takes(members: Sequence[bytes], at: int = at) -> bool:
            some = rng.sample(members, min(PER_CLASS, len(members)))
            inputs = [op.takes.join([*atoms[:at], other, *atoms[at + 1 :]]) for other in some]
            return count(inputs)[0] >= NEEDED

        if op.takes_ids:
            found = _token_part(evidence, atom, takes)
        elif atom in LETTERS and unusual_characters(seen.data):
            found = Part(LETTERS, "a letter", is_filler=True) if takes(LETTERS) else None
        else:
            found = _text_part(atom, takes)
        yield found or Part([atom])


def _text_part(atom: bytes, takes: Callable[[Sequence[bytes]], bool]) -> Part | None:
    own = unicodedata.category(atom.decode())

    def members(*categories: str) -> list[bytes]:
        return [char.encode() for category in categories for char in members_of(category)]

    if takes(members(own)):
        found = [name for name in CATEGORIES if name == own or takes(members(name))]
        if len(found) > len(CATEGORIES) * 2 // 3:
            return Part(members(*found), "characters of most categories")
        # Categories are named by their first letter where all of them are there.
        lacking = {name[0] for name in CATEGORIES if name not in found}
        names = dict.fromkeys(name if name[0] in lacking else name[0] for name in found)
        return Part(members(*found), CHARACTERS.say(tuple(Term((name,)) for name in names)))
    for place in ("not-ascii", "ascii", "two-bytes", "three-bytes", "astral"):
        term = Term((own, place))
        some = [chr(n).encode() for n in CHARACTERS.some(term, TRIED, Random(0))]
        if CHARACTERS.holds((term,))(ord(atom.decode())) and takes(some):
            return Part(some, CHARACTERS.say((term,)))
    return None


def _token_part(
    evidence: Evidence, atom: bytes, takes: Callable[[Sequence[bytes]], bool]
) -> Part | None:
    vocabulary, surfaces = evidence.port.vocabulary, evidence.port.session.context.surfaces
    opening = (evidence.basis.spelling.prefix or b" ",)
    (token_id,) = parse_ids(atom)
    classes = {
        "added tokens": sorted(vocabulary.added_ids),
        "tokens that are parts of characters": [
            n for n in surfaces if not well_formed(surfaces[n])
        ],
        "ordinary tokens": [n for n in surfaces if not surfaces[n].startswith(opening)],
        f"tokens that begin with {show_text(opening[0])}": [
            n for n in surfaces if surfaces[n].startswith(opening)
        ],
    }
    for words, ids in classes.items():
        if token_id in ids:
            return Part(members, words) if takes(members := [b"%d" % n for n in ids]) else None
    return None


def _new_inputs(
    evidence: Evidence, seen: Observation, parts: Sequence[Part], stage: Stage
) -> Iterator[tuple[list[bytes], str]]:
    """Inputs on which to count the rule, with the words for them. The most general come first."""
    rng, context = Random(1), evidence.port.session.context
    if _is_general(parts):
        made = (seen.op.takes.join(rng.choice(p.members) for p in parts) for _ in range(TRIED))
        yield [*dict.fromkeys(made)], f"new inputs that are {_in_words(evidence, parts)}"
    if stage in (Stage.MERGE, Stage.LOAD) and seen.op.takes_text:
        texts = ("".join(rng.choices(context.words, k=2)).strip() for _ in range(TRIED))
        yield [text.encode() for text in texts], "new texts of two tokens each"
    count = TRIED // 5 if seen.op.route is Route.CHAT else TRIED
    made_near = ForCertifying(context, seen.op, b"rule").neighbours(seen.data, count)
    yield made_near, "new inputs that differ a little from this one"


def _in_words(evidence: Evidence, parts: Sequence[Part]) -> str:
    phrases = []
    for (words, is_filler), run in groupby(parts, key=lambda part: part[1:]):
        atoms = [part.members[0] for part in run]
        if not words:
            phrases.append(_literally(evidence, atoms))
        elif len(atoms) > 1:
            phrases.append(
                f"{len(atoms)} letters" if is_filler else f"{words}, {len(atoms)} in a row"
            )
        else:
            phrases.append(words)
    return " followed by ".join(phrases)


def _literally(evidence: Evidence, atoms: Sequence[bytes]) -> str:
    if not evidence.op.takes_ids:
        return show_text(b"".join(atoms))
    tokens = evidence.port.vocabulary.tokens
    shown = (show_text(tokens[int(n)]) if int(n) in tokens else n.decode() for n in atoms)
    return f"the token{'s' * (len(atoms) > 1)} {' '.join(shown)}"


def _change(evidence: Evidence, theory: Theory, seen: Observation) -> str:
    """For a conversation, whose answer is long, the place at which the text differs."""
    predicted = evidence.predicting(theory)(seen)
    if not (seen.op.route is Route.CHAT and seen.op.gives_ids and predicted.ok and seen.got.ok):
        return ""  # Other answers show their own difference.
    right, wrong = (text_of(evidence.basis.spelling, seen.op, a) for a in (predicted, seen.got))
    start, end = (max(count - CONTEXT, 0) for count in common_ends(right, wrong))
    texts = (t[start : len(t) - end].replace(UNKNOWN_TEXT, "\ufffd") for t in (wrong, right))
    shown = (show_text(text.encode(errors="surrogateescape"), LONGEST_SHOWN) for text in texts)
    return "The text has {} in place of {}.".format(*shown) if right != wrong else ""


def where_to_look(example: Example) -> str:
    """The steps that should act on the input are the likeliest to have the bug."""
    steps = sorted(steps_among(example.traits) - {ADDED_TOKEN})
    phrases = in_words([*map(stage_phrase, steps)]) if steps else ""
    return (
        phrases and f"Look first at {phrases}, which handles characters like those in this input."
    )


def _shown(seen: Observation) -> str:
    return show_data(Data.of_input(seen.op, seen.data), 60)
