"""What the names in a report mean, for a reader who has not read the manual."""

from collections.abc import Iterable, Mapping

from tokconform.cases.builtin import CORPORA, FUZZ, SMOKE
from tokconform.report.model import Run
from tokconform.report.overview import Row
from tokconform.vocabularies import chat_probes
from tokconform.vocabularies.probes import PROBES

Entry = tuple[str, str]  # a name, and what it means

RESULTS = {
    "ok": "every planned case was judged, and none fails the check",
    "part": "nothing fails the check, but some cases got no verdict",
    "FAIL": "something fails the check",
    "none": "no case was judged",
}
VERDICTS = {
    "pass": "the port gave the expected answer",
    "wrong": "the port gave another answer",
    "error": "the port reported an error where an answer was expected",
    "crash": "the port's process died",
    "timeout": "a short input got no answer in time",
    "slow": "a long input got no answer in time, so it was not judged",
    "unsupported": "the port declined, so the case was not judged",
    "undefined": "the authority has no answer, so there was nothing to compare",
}
STANDINGS = {
    "error": "fails the check",
    "differs": "is a difference between the two ports, and fails the check",
    "warning": "is a long input that ran out of time",
    "accepted": "is in the baseline, and does not fail the check",
}
OPERATIONS = {
    "encode": "text to IDs, with the names of special tokens taken as plain text",
    "encode_special": "text to IDs, with special tokens recognized",
    "encode_wrapped": "text to IDs, with the tokens that the model adds around it, such as BOS",
    "encode_offsets": "text to IDs, each with its span in the text",
    "encode_truncated": "text to IDs, with BOS and EOS or the like, cut to a limit",
    "encode_pair": "two texts to one list of IDs, each with its type",
    "encode_batch": "several texts to rows of IDs, padded to one length, each ID with its mask",
    "decode": "IDs to bytes",
    "decode_text": "IDs to text, with ill-formed bytes replaced",
    "decode_stream": "IDs to text, one ID at a time",
    "decode_after": "IDs to text, in a stream that was primed with a prompt",
    "decode_plain": "IDs to text, with special tokens skipped",
    "chat": "a conversation to IDs, through the chat template",
    "chat_text": "a conversation to text, through the chat template",
}
_PROBES = {name: probe.shows for name, probe in PROBES.items()} | chat_probes.PROBES
_CORPORA = {name: corpus.about for name, corpus in CORPORA.items()} | {
    SMOKE.corpus: "a few plain sentences, to see that the port is wired up",
    FUZZ: "random inputs, drawn until time ran out",
}


def corpus(name: str) -> str:
    """What a built-in corpus holds; nothing for a user's own."""
    return _CORPORA.get(name, "")


def results(rows: Iterable[Row]) -> list[Entry]:
    return entries(RESULTS, (row.outcome for row in rows))


def verdicts(runs: Iterable[Run]) -> list[Entry]:
    return entries(VERDICTS, (name for run in runs for name, n in run.verdicts.items() if n))


def probes(runs: Iterable[Run]) -> list[Entry]:
    return entries(_PROBES, map(probe_name, runs))


def probe_name(run: Run) -> str:
    return run.vocabulary.rpartition("/probe:")[2] if run.probe_of else ""


def probe(run: Run) -> str:
    """What the run's vocabulary is there to show, if it is a probe."""
    return _PROBES.get(probe_name(run), "")


def entries(meanings: Mapping[str, str], names: Iterable[str]) -> list[Entry]:
    """Those of a table's entries that are named, in the table's order."""
    wanted = set(names)
    return [(name, meaning) for name, meaning in meanings.items() if name in wanted]
