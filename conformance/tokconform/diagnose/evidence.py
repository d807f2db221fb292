"""Place a failure that no fault reproduces: its stage, and what more experiments can tell."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from tokconform.cases.sweep import choose_probes, describe, kinds
from tokconform.diagnose import symptoms
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.search import Lead
from tokconform.diagnose.symptoms import class_of
from tokconform.diagnose.theory import Observation, Theory, same, varied
from tokconform.faults.edits import reclassing
from tokconform.model import Stage, Verdict
from tokconform.operations import Op, parse_ids
from tokconform.report.align import Difference, differences, spelled
from tokconform.targets.faulty import faulty_target
from tokref import Tokenizer
from tokref.unicode import SCALARS, CharSet
from tokref.unicode.charset import END

LENGTH_BUG = 24  # characters or IDs: no ordinary bug needs a longer input
THEMES = {"'": "apostrophes", "n": "digits", "w": "white space", "o": "symbols", "l": "letters"}
CLASS = "class"
ADDED_TOKENS = symptoms.ADDED


class Evidence(NamedTuple):
    key: str  # leads with one key are taken for one bug
    stage: Stage
    title: str
    detail: str = ""
    threshold: int | None = None
    char: str = ""  # for a wrong class, the character that showed it


def weigh(
    experiments: Experiments, theory: Theory, lead: Lead, experiment: bool = True
) -> Evidence:
    op, (kind, shape), seen, shortest, _ = lead
    side = "encode" if op.takes_text else "decode"
    decoding = Stage.STREAM if op is Op.DECODE_STREAM else Stage.DECODE
    size = op.takes.size(seen.data)
    added = shortest and about_added(experiments, op, seen.data)
    # One long token is not a long input.
    ids = seen.expected.ids if op.takes_text and seen.expected.ok else []
    longest = max((len(experiments.vocabulary.tokens.get(n, b"")) for n in ids), default=0)
    plain = seen.data  # nor are a few added ones
    for spelling in experiments.vocabulary.added_spellings if added and op.takes_text else ():
        plain = plain.replace(spelling, b"@")
    if len(op.takes.atoms(plain)) > LENGTH_BUG and size > longest + 4 and shortest:
        cut = kind == symptoms.RECUT and _needs_neighbours(experiments, lead)
        stage = _plain_stage(symptoms.JOINED if cut else kind) if op.takes_text else decoding
        how = "goes wrong" if seen.got.ok else "fails"
        detail = (
            "No shorter part of this input fails: look for a buffer, a cap or a second code path."
        )
        return Evidence(
            f"length/{side}/{seen.verdict}",
            stage,
            f"{how} from {size:,} {op.takes.unit}s",
            detail,
            size,
        )
    if not seen.got.ok:
        what = {Verdict.ERROR: "reports an error", Verdict.CRASH: "dies", Verdict.TIMEOUT: "hangs"}
        on = " on ill-formed UTF-8" if shape else ""
        stage = Stage.UNKNOWN if op.takes_text else decoding
        return Evidence(f"{kind}/{side}{on}", stage, what[seen.verdict] + (on or " on this input"))
    if added and kind not in (symptoms.ADDED, symptoms.WRAPPER, symptoms.OUTSIDE):
        where = "the text at" if op.takes_text else "the ID of"
        return Evidence(ADDED_TOKENS, Stage.ADDED_TOKENS, f"{where} an added token goes wrong")
    if kind == symptoms.DECODED:
        if shape.endswith("ill-formed"):
            return Evidence("decode/ill-formed", decoding, "ill-formed bytes are decoded otherwise")
        return Evidence("decode", decoding, "decoded text is lost or changed")
    if kind in (symptoms.JOINED, symptoms.RECUT):
        return _weigh_cut(experiments, theory, lead, experiment)
    titles = {
        symptoms.OUTSIDE: "an ID is outside the vocabulary",
        symptoms.ADDED: "an added token is missed, invented or misnumbered",
        symptoms.WRAPPER: "the tokens around the text differ",
        symptoms.TEXT: "text is lost or changed",
    }
    return Evidence(kind, _plain_stage(kind), titles[kind])


def about_added(experiments: Experiments, op: Op, data: bytes) -> bool:
    """Whether it holds an added token. In a shrunk input, that token is part of the bug."""
    if not op.takes_text:
        return not experiments.vocabulary.added_ids.isdisjoint(parse_ids(data))
    return any(spelling in data for spelling in experiments.vocabulary.added_spellings)


def _needs_neighbours(experiments: Experiments, lead: Lead) -> bool:
    """Pieces merge alone, so a shortest input with several shows a mistake in splitting."""
    reference = experiments.vocabulary.reference
    if not (reference and lead.shortest):
        return False
    return len(reference.split(lead.seen.data.decode(errors="replace"), True)) > 1


def _plain_stage(kind: str) -> Stage:
    return {
        symptoms.OUTSIDE: Stage.LOAD,
        symptoms.ADDED: Stage.ADDED_TOKENS,
        symptoms.WRAPPER: Stage.WRAP,
        symptoms.TEXT: Stage.NORMALIZE,
        symptoms.JOINED: Stage.SPLIT,
        symptoms.RECUT: Stage.MERGE,
    }.get(kind, Stage.UNKNOWN)


def _weigh_cut(experiments: Experiments, theory: Theory, lead: Lead, experiment: bool) -> Evidence:
    reference = experiments.vocabulary.reference
    base = reference and varied(reference, frozenset(theory))
    if not base:
        return Evidence("tokens", Stage.UNKNOWN, "the same text is cut into other tokens")
    experiment = experiment and experiments.predict(theory, lead.op, lead.seen) != lead.seen.got
    if experiment and (found := misclassed(experiments, base, lead)):
        char, right, wrong = found
        detail = f"U+{ord(char):04X} is among the {right}, and is treated like the {wrong}."
        return Evidence(
            CLASS, Stage.SPLIT, "some characters are in the wrong class", detail, char=char
        )
    if lead.symptom.kind == symptoms.RECUT and not (
        experiment
        and (_needs_neighbours(experiments, lead) or _cut_by_rule(experiments, theory, base, lead))
    ):
        detail = "No moved boundary was found. Look at how merges are loaded and ranked."
        return Evidence("merge", Stage.MERGE, "the same pieces are merged otherwise", detail)
    theme = next((name for mark, name in THEMES.items() if mark in lead.symptom.shape), "text")
    return Evidence(f"split/{theme}", Stage.SPLIT, f"a piece boundary moves beside {theme}")


@lru_cache(maxsize=8)
def _representatives(reference: Tokenizer) -> dict[str, CharSet]:
    return {chr(sum(kind.spans()[-1]) // 2): kind for kind in kinds(reference)}


def misclassed(
    experiments: Experiments, base: Tokenizer, lead: Lead
) -> tuple[str, str, str] | None:
    """A character that, moved to another class, reproduces the failure and others around it."""
    assert experiments.vocabulary.reference
    classes = _representatives(experiments.vocabulary.reference)
    text = lead.seen.data.decode()
    probe = choose_probes(experiments.vocabulary)
    for char in sorted(set(text), reverse=True)[:6]:
        trials: list[Observation] = []
        for like, wrong in classes.items():
            moved = reclassing(base, CharSet.of(char), like)
            imitation = moved and faulty_target(moved)
            if not imitation or imitation.answer(lead.op, lead.seen.data) != lead.seen.got:
                continue
            frames = ("\n\n@'s", "  @'s", "\n@000", " @ing the@ @@.", "!!@\n\nA@a")
            texts = [probe.around(char), *(frame.replace("@", char) for frame in frames)]
            trials = trials or experiments.observe_all(lead.op, [t.encode() for t in texts])
            # If every member of its class did the same, a rule would be wrong, not a table.
            own = next((k for k in classes.values() if char in k), None)
            kin = [c for c, k in classes.items() if k is own and c != char]
            if kin and _fails(experiments, base, lead.op, text.replace(char, kin[0])):
                break
            agrees = all(same(imitation.answer(lead.op, seen.data), seen.got) for seen in trials)
            if agrees and (not char.isascii() or any(seen.verdict.fails for seen in trials)):
                return char, describe(own) if own else "ASCII characters", describe(wrong)
    return None


def _fails(experiments: Experiments, base: Tokenizer, op: Op, text: str) -> bool:
    seen = experiments.observe(op, text.encode())
    return seen.verdict.fails and faulty_target(base).answer(op, seen.data) != seen.got


def _cut_by_rule(experiments: Experiments, theory: Theory, base: Tokenizer, lead: Lead) -> bool:
    """A split rule fails on other tokens of the same shape too. A lost merge does not."""
    tokens = experiments.vocabulary.tokens
    right = experiments.predict(theory, lead.op, lead.seen).ids
    found = next(differences(right, lead.seen.got.ids, tokens))
    text = spelled(right, tokens)
    cut = symptoms.first_cut(found, experiments.vocabulary)
    try:
        halves = text[:cut].decode(), text[cut:].decode()
    except UnicodeDecodeError:
        return False  # no pattern cuts inside a character
    if (
        not base.splitters
        or base.encode(halves[0]) != lead.seen.got.ids[: len(base.encode(halves[0]))]
    ):
        return False
    if "'" in lead.symptom.shape and "l" in lead.symptom.shape:
        return True
    whole = "".join(halves)
    if whole.isspace() and max(len(found.expected), len(set(whole))) > 1:  # many rules, few merges
        return True
    if _merges_elsewhere(experiments, base, lead.op, found, whole):
        return True
    kin = (w for w in experiments.session.context.words if len(w) == len(whole) and w != whole)
    others = list(islice((word for word in kin if _outline(word) == _outline(whole)), 12))
    if not others:
        return whole.isspace() or len(set(lead.symptom.shape[:2])) > 1
    return 2 * sum(_fails(experiments, base, lead.op, word) for word in others) >= len(others)


def _merges_elsewhere(
    experiments: Experiments, base: Tokenizer, op: Op, found: Difference, text: str
) -> bool:
    """Whether two tokens that were left apart are joined once something stands before them."""
    if len(found.expected) != 1 or len(found.got) != 2:
        return False
    longer = (lead + text for lead in "qzxj7\x01")
    fitting = [text for text in longer if found.expected[0] in base.encode(text)]
    return any(not _fails(experiments, base, op, text) for text in fitting[:3])


def _outline(text: str) -> list[tuple[str, bool, bool]]:
    return [(class_of(char), char.isupper(), char == " ") for char in text]


def wrong_ranges(
    experiments: Experiments, theory: Theory, op: Op, suspects: Iterable[str]
) -> CharSet:
    """Of the suspects, those whose probe fails; then each run is followed out to its ends."""
    probe = choose_probes(experiments.vocabulary)
    verdicts: dict[int, bool] = {}

    def test(points: list[int]) -> None:
        inputs = [probe.around(chr(point)).encode() for point in points]
        for point, seen in zip(points, experiments.observe_all(op, inputs), strict=True):
            verdicts[point] = seen.verdict.fails and not same(
                experiments.predict(theory, op, seen), seen.got
            )

    def wrong(point: int) -> bool:
        if not 0 <= point < END or chr(point) not in SCALARS:
            return False
        if point not in verdicts:
            test([point])
        return verdicts[point]

    experiments.effort *= 6
    test(sorted({ord(char) for char in suspects if not char.isascii()}))
    spans: list[tuple[int, int]] = []
    for point in sorted(point for point, is_wrong in verdicts.items() if is_wrong):
        if spans and point < spans[-1][1]:
            continue
        ends = []
        for direction in (-1, 1):
            # Step by step at first, since most runs are short; then in strides that stay small.
            at, step = point, 1
            while step:
                if wrong(at + direction * step):
                    at += direction * step
                    step = min(step * 2, 64) if abs(at - point) > 32 else 1
                else:
                    step //= 2
            ends.append(at)
        spans.append((ends[0], ends[1] + 1))
    return CharSet.of_spans(spans)
