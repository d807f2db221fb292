"""Measure the rule that an example follows, and say it in plain words.

All that is said here was observed, so it is true whether or not a cause is found.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, takewhile
from random import Random
from typing import NamedTuple

from tokconform.core.model import Stage, Verdict
from tokconform.core.operations import Route
from tokconform.diagnose.census import is_of_each_character
from tokconform.diagnose.evidence import Evidence, Example
from tokconform.diagnose.findings.extent import MOST_PARTS, Extent, Place
from tokconform.diagnose.findings.parts import literally
from tokconform.diagnose.findings.titles import title_of
from tokconform.diagnose.port import Observation
from tokconform.diagnose.shrink import one_step_simpler
from tokconform.diagnose.theory import Theory, without
from tokconform.diagnose.variations import ForCertifying
from tokconform.diagnose.views import text_of
from tokconform.diagnose.views.basis import BETWEEN_LETTERS
from tokconform.diagnose.views.difference import UNKNOWN_TEXT, common_ends
from tokconform.diagnose.views.locate import is_a_wrong_merge
from tokconform.diagnose.views.outcome import Outcome
from tokconform.diagnose.views.traits import ADDED_TOKEN, steps_among
from tokconform.faults import Choice
from tokconform.faults.sets import char_set, in_words
from tokconform.faults.stage_edits import stage_phrase
from tokconform.report.data import Data, output_of
from tokconform.report.text import counted, show_data, show_output, show_text

TRIED = 200  # new inputs on which a rule is counted
MOST_LISTED = 1000  # characters of a list that are tried one by one
CONTEXT, LONGEST_SHOWN = 12, 70  # characters around a difference in text, and of each side
LONGEST_IN_A_TITLE = 100  # A longer account of the inputs that fail is left to the details.
LONGEST_LIST = 200  # characters
NO_SHORTER = "No shorter part of it was found to go wrong in this way."
ALONE = "No new input near this one was found to go wrong in this way."


class Rule(NamedTuple):
    title: str
    measured: str  # whole sentences, with the counts
    example: str = ""  # the input, if the title does not say which inputs go wrong


def describe(evidence: Evidence, theory: Theory, example: Example, stage: Stage) -> Rule:
    """`theory` has the port's other bugs, so that the rule is about this one alone."""
    seen, difference = example.seen, example.difference
    title, beside_others = title_of(evidence, theory, example, stage), ""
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
    rule = _measured(title, Extent(evidence, theory, example), stage)
    sentences = [beside_others, _change(evidence, theory, seen), rule.measured]
    if stage is not Stage.TEMPLATE and ADDED_TOKEN not in evidence.basis.traits.of(seen):
        simpler = evidence.try_out(islice(one_step_simpler(seen.op, seen.data), TRIED))
        passing = (other for other in simpler if other.data and other.verdict is Verdict.PASS)
        sentences += (f"The port is right on {_shown(evidence, s)}." for s in islice(passing, 1))
    return rule._replace(measured=" ".join(filter(None, sentences)))


def _measured(title: str, extent: Extent, stage: Stage) -> Rule:
    """The title says which inputs go wrong only if nearly all new ones of that kind do."""
    evidence, seen = extent.evidence, extent.example.seen
    # A wrong merge follows the tokens, which any change of the text or beside it destroys.
    is_varied = not is_a_wrong_merge(extent.example, stage)
    sentences = []
    made = extent.new_inputs(TRIED) if is_varied and extent.is_general else []
    if (count := extent.count(made)).alike:
        is_in_title = count.mostly_fail and len(extent.words) <= LONGEST_IN_A_TITLE
        what = "such inputs" if is_in_title else f"inputs that are {extent.words}"
        lists = (_listing(part.listed) for part in extent.parts if part.listed)
        sentences += [_share(count.alike, count.tried, what), *lists]
        if is_in_title:
            where, beside = _in_words(extent.place(made), "Such inputs go", seen)
            return Rule(f"{title}, for {extent.words}{where}", " ".join([*sentences, *beside]))
    place = extent.place([seen.data]) if is_varied else None
    where, beside = _in_words(place, "This input goes", seen)
    sentences += beside
    if not sentences:
        counts = ((extent.count(made), what) for made, what in _new_inputs(evidence, seen, stage))
        shares = (_share(count.alike, count.tried, what) for count, what in counts if count.alike)
        sentences.append(next(shares, ALONE))
    is_short = seen.got.ok and seen.op.route is not Route.CHAT
    return Rule(title, " ".join(sentences), _shown(evidence, seen) + where if is_short else "")


def _share(failed: int, tried: int, what: str) -> str:
    return f"Of {tried} {what}, {failed} {'goes' if failed == 1 else 'go'} wrong in this way."


def _listing(members: Sequence[str]) -> str:
    shown = [
        *takewhile(lambda text: len(text) <= LONGEST_LIST, accumulate(members, "{} {}".format))
    ]
    more = f" and {len(members) - len(shown)} more" * (len(shown) < len(members))
    return f"The {len(members)} are {shown[-1]}{more}."


def _in_words(place: Place | None, subject: str, seen: Observation) -> tuple[str, list[str]]:
    """What a place adds to a title, and to the sentences with the counts."""
    if not place:
        return "", []
    others = "tokens" if seen.op.takes_ids else "words"
    if all(count.alike == count.tried for count in place):
        tried = sum(count.tried for count in place)
        return "", [f"{subject} wrong with {others} before or after too (all {tried} tried)."]
    before, after = (f"{count.alike} of {count.tried}" for count in place)
    counts = f"{before} tries with {others} before, and in {after} with {others} after"
    return place.words and f" {place.words}", [f"{subject} wrong in {counts}."]


def _new_inputs(
    evidence: Evidence, seen: Observation, stage: Stage
) -> Iterator[tuple[list[bytes], str]]:
    """Inputs on which to count a bug that has no class of inputs, with the words for them."""
    rng, context = Random(1), evidence.port.session.context
    if stage in (Stage.MERGE, Stage.LOAD) and seen.op.takes_text:
        texts = ("".join(rng.choices(context.words, k=2)).strip() for _ in range(TRIED))
        yield [text.encode() for text in texts], "new texts of two tokens each"
    count = TRIED // 5 if seen.op.route is Route.CHAT else TRIED
    made_near = ForCertifying(context, seen.op, b"rule").neighbours(seen.data, count)
    yield made_near, "new inputs that differ a little from this one"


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
    verb = "handles" if len(steps) == 1 else "handle"
    return phrases and f"Look first at {phrases}, which {verb} characters like those in this input."


def _shown(evidence: Evidence, seen: Observation) -> str:
    if seen.op.takes_ids and 0 < len(atoms := seen.op.takes.atoms(seen.data)) <= MOST_PARTS:
        return literally(evidence, atoms)
    return show_data(Data.of_input(seen.op, seen.data), 60)
