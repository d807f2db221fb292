"""Run the suite on a faulty reference in this process. The tests use this too."""

import json
import sys
from contextlib import closing
from functools import cache
from importlib import metadata

from tokconform.cases.builtin import CORPORA, builtin_units
from tokconform.checker import Check
from tokconform.config import make_options
from tokconform.faults import Choice, switch_on
from tokconform.model import Level
from tokconform.report.model import Run
from tokconform.run.session import Job, Session
from tokconform.spool import Spool
from tokconform.storage import cache_dir, write_atomically
from tokconform.targets import TargetSpec
from tokconform.targets.faulty import faulty_target
from tokconform.targets.kinds import OBJECT
from tokconform.vocabularies import Spec, open_vocabulary
from tokref import Tokenizer

HUB = {
    "roberta": "FacebookAI/roberta-base",
    "pythia": "EleutherAI/pythia-70m",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}


def mistral() -> str:
    files = metadata.distribution("mistral-common")
    return str(files.locate_file("mistral_common/data/tokenizer.model.v1"))


@cache
def home(name: str) -> Spec:
    """The vocabulary that a fault names as its home."""
    if name.startswith("probe:"):
        return Spec("gpt2", probe=name.removeprefix("probe:"), formats=("tokenizer.json",))
    if name == "mistral":
        return Spec(mistral())
    if name not in ("mistral-json", "mistral-first", "literal-split", "suffix"):
        return Spec(HUB.get(name, name))
    source = home("mistral" if name.startswith("mistral") else "probe:ties")
    document = json.loads(open_vocabulary(source).files("tokenizer.json")[0].read_bytes())
    if name == "mistral-first":
        marks = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
        document |= {"normalizer": None, "pre_tokenizer": marks}
    elif name == "literal-split":
        dot = {"type": "Split", "pattern": {"String": "."}, "behavior": "Isolated", "invert": False}
        steps = [dot, document["pre_tokenizer"] | {"use_regex": False}]
        document["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    elif name == "suffix":
        vocab = document["model"]["vocab"]
        singles = [token for token in vocab if len(token) == 1]
        vocab |= {f"{token}</w>": len(vocab) + n for n, token in enumerate(singles)}
        document["model"]["end_of_word_suffix"] = "</w>"
    path = cache_dir() / "homes" / f"{name}.json"
    content = json.dumps(document).encode()
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)
    return Spec(str(path))


def faulty(spec: Spec, *choices: Choice) -> Tokenizer | None:
    return switch_on(open_vocabulary(spec).require_reference("A fault"), choices)


def _target(tokenizer: object) -> TargetSpec:
    """A fault that raises by accident must fail the test, and not count as caught."""
    strict = faulty_target(tokenizer) if isinstance(tokenizer, Tokenizer) else tokenizer
    return TargetSpec(OBJECT, "faulty", strict)


def bench_for(spec: Spec, tokenizer: object, level: Level) -> Session:
    return Session(Job(spec=spec, target=_target(tokenizer), level=level))


def check(spec: Spec, tokenizer: object, level: Level) -> Run:
    """A whole run, with diagnosis."""
    options = make_options({"vocabularies": spec.name, "level": level, "jobs": 1, "examples": 0})
    with closing(Spool()) as records:
        return Check(options).run_one(spec, _target(tokenizer), 1, records, None)[0]


def first_catch(bench: Session, corpora: list[str] | None = None) -> str | None:
    """The key of the first unit that fails, with no diagnosis. Live cases are left out."""
    for part in builtin_units(bench.context, corpora or bench.vocabulary.corpora or CORPORA):
        for op, (cases, expected) in bench.cases_of(part):
            for case, right in zip(cases, expected, strict=True):
                if right.ok and bench.target.answer(op, case.data) != right:
                    return part.key
    return None


def named(run: Run) -> set[str]:
    return {cause for finding in run.findings for cause in finding.causes}


def judge_names(run: Run, choices: list[Choice]) -> str:
    """right, partly, unnamed or WRONG. A fault's twins may be named beside it."""
    wanted = set(map(str, choices))
    for finding in run.findings:
        for cause in finding.explanations:
            together = {cause.name, *cause.or_else}
            if together & wanted:
                wanted |= together
    if named(run) - wanted:
        return "WRONG"
    if not named(run):
        return "unnamed"
    whole = named(run) >= set(map(str, choices)) and all(f.causes for f in run.findings)
    return "right" if whole else "partly"


def say(text: str) -> None:
    print(text, file=sys.stdout, flush=True)
