"""Place a failure that no fault reproduces. A stage is given only where the answers show it."""

from typing import NamedTuple

from tokconform.core.model import Stage, Verdict, well_formed
from tokconform.core.operations import Op, parse_ids
from tokconform.diagnose import symptoms
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.search import Lead
from tokref import VocabularyError

LENGTH_BUG = 24  # characters or IDs: no ordinary bug needs a longer input
ADDED_TOKENS, ADDED_IDS = symptoms.ADDED, "decode/added"  # keys, for encoding and for decoding
CUT = "cut"  # the key of all failures in which the same text is cut into other tokens


class Evidence(NamedTuple):
    key: str  # leads with one key are taken for one bug
    stage: Stage
    title: str
    detail: str = ""
    threshold: int | None = None

    @property
    def is_of_added(self) -> bool:
        return self.key in (ADDED_TOKENS, ADDED_IDS)


def weigh(experiments: Experiments, lead: Lead) -> Evidence:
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
        stage = _stage(experiments, lead) if op.takes_text else decoding
        how = "goes wrong" if seen.got.ok else "fails"
        detail = "No shorter part of this input was found to fail."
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
        key, where = (ADDED_TOKENS, "the text at") if op.takes_text else (ADDED_IDS, "the ID of")
        return Evidence(key, Stage.ADDED_TOKENS, f"{where} an added token goes wrong")
    if kind == symptoms.DECODED:
        if shape.endswith("ill-formed"):
            return Evidence("decode/ill-formed", decoding, "ill-formed bytes are decoded otherwise")
        return Evidence("decode", decoding, "decoded text is lost or changed")
    if kind in (symptoms.JOINED, symptoms.RECUT):
        stage = _stage(experiments, lead)
        return Evidence(CUT, stage, _CUT_TITLES[stage])
    titles = {
        symptoms.OUTSIDE: "an ID is outside the vocabulary",
        symptoms.ADDED: "an added token is missed, invented or misnumbered",
        symptoms.WRAPPER: "the tokens around the text differ",
        symptoms.TEXT: "text is lost or changed",
    }
    return Evidence(kind, _stage(experiments, lead), titles[kind])


def about_added(experiments: Experiments, op: Op, data: bytes) -> bool:
    """Whether it holds an added token. In a shrunk input, that token is part of the bug."""
    if not op.takes_text:
        return not experiments.vocabulary.added_ids.isdisjoint(parse_ids(data))
    return any(spelling in data for spelling in experiments.vocabulary.added_spellings)


_CUT_TITLES = {
    Stage.SPLIT: "a piece boundary moves",
    Stage.MERGE: "the same piece is cut into other tokens",
    Stage.UNKNOWN: "the same text is cut into other tokens",
}
_STAGES = {
    symptoms.OUTSIDE: Stage.LOAD,
    symptoms.ADDED: Stage.ADDED_TOKENS,
    symptoms.WRAPPER: Stage.WRAP,
    symptoms.JOINED: Stage.SPLIT,
}


def _stage(experiments: Experiments, lead: Lead) -> Stage:
    """Text can be lost at any stage, and a cut inside a piece can come from a split or a merge."""
    reference, seen = experiments.vocabulary.reference, lead.seen
    if lead.symptom.kind != symptoms.RECUT or not (reference and lead.shortest):
        return _STAGES.get(lead.symptom.kind, Stage.UNKNOWN)
    text = seen.data.decode(errors="replace")
    if len(reference.split(reference.normalize(text), True)) > 1:
        return Stage.SPLIT  # pieces merge alone, so only splitting can need several
    if not seen.got.ok:
        return Stage.UNKNOWN
    # If no extra cuts between characters give these tokens, then merging does.
    tokens = (experiments.vocabulary.tokens.get(n, b"") for n in seen.got.ids)
    runs, run = [], b""
    for token in tokens:
        if well_formed(run := run + token):
            runs.append(run.decode())
            run = b""
    try:
        return Stage.UNKNOWN if reference.merge(runs) == seen.got.ids else Stage.MERGE
    except VocabularyError:
        return Stage.UNKNOWN
