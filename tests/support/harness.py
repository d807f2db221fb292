"""Run the suite on a faulty reference in this process. The tests use this too."""

import json
import random
import sys
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from importlib import metadata

from tokconform.cases.builtin import CORPORA, builtin_units
from tokconform.checking.checker import Check
from tokconform.checking.options import make_options
from tokconform.core.model import Level
from tokconform.core.operations import DERIVED_OPS, ID_LIST, Op, spell_ids
from tokconform.diagnose.theory import same
from tokconform.faults import Choice, switch_on
from tokconform.report.model import Run
from tokconform.run.session import Job, Session
from tokconform.system.spool import Spool
from tokconform.system.storage import cache_dir, write_atomically
from tokconform.targets import TargetSpec
from tokconform.targets.base import Functions
from tokconform.targets.faulty import faulty_target
from tokconform.targets.kinds import OBJECT
from tokconform.vocabularies import Spec, open_vocabulary
from tokref import Tokenizer

HUB = {
    "roberta": "FacebookAI/roberta-base",
    "pythia": "EleutherAI/pythia-70m",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "bert": "google-bert/bert-base-uncased",
    "bert-cased": "google-bert/bert-base-cased",
    "xlm-r": "FacebookAI/xlm-roberta-base",
    "t5": "google-t5/t5-small",
}


def mistral() -> str:
    files = metadata.distribution("mistral-common")
    return str(files.locate_file("mistral_common/data/tokenizer.model.v1"))


@cache
def small_gpt2() -> Spec:
    """GPT-2's first 1,000 tokens, on which a whole diagnosis is quick."""
    tokens = open_vocabulary(Spec("gpt2")).tokens
    path = cache_dir() / "homes" / "small.tiktoken"
    write_atomically(path, b"".join(b"%b %d\n" % (b64encode(tokens[n]), n) for n in range(1000)))
    return Spec(str(path), pattern="gpt2")


@cache
def home(name: str) -> Spec:
    """The vocabulary that a fault names as its home."""
    if "probe:" in name:
        parent, _, probe = name.partition("probe:")
        parent = HUB.get(parent.removesuffix("/"), "gpt2")
        return Spec(parent, probe=probe, formats=("tokenizer.json",))
    if name == "t5-model":
        return Spec(str(open_vocabulary(home("t5")).sibling("sentencepiece")))
    if name == "mistral":
        return Spec(mistral())
    if not name.startswith("mistral-") and name not in ("literal-split", "suffix"):
        return Spec(HUB.get(name, name))
    source = home("mistral" if name.startswith("mistral") else "probe:ties")
    document = json.loads(open_vocabulary(source).files("tokenizer.json")[0].read_bytes())
    if name == "mistral-first":
        marks = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
        document |= {"normalizer": None, "pre_tokenizer": marks}
    elif name == "mistral-normalized":  # as in the first conversions of Llama
        document["added_tokens"] = [a | {"normalized": True} for a in document["added_tokens"]]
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


def offering(tokenizer: Tokenizer, ops: Iterable[Op]) -> Functions:
    """A fault that raises by accident must fail the test, and not count as caught."""
    target, wanted = faulty_target(tokenizer), set(ops)
    target.ops = tuple(op for op in target.ops if op in wanted)
    return target


class Restartable(Functions):
    """A tokenizer with state that, like a process, can be started afresh."""

    def __init__(self, build: Callable[[], Tokenizer]) -> None:
        self.build = build
        self.forget()

    def forget(self) -> bool:
        fresh = offering(self.build(), set(Op) - set(DERIVED_OPS))
        vars(self).update(vars(fresh))
        return True


def _target(tokenizer: object) -> TargetSpec:
    """A bare tokenizer offers no derived operation. For those, pass what `offering` gives."""
    basic = set(Op) - set(DERIVED_OPS)
    strict = offering(tokenizer, basic) if isinstance(tokenizer, Tokenizer) else tokenizer
    return TargetSpec(OBJECT, "faulty", strict)


def bench_for(spec: Spec, tokenizer: object, level: Level) -> Session:
    return Session(Job(spec=spec, target=_target(tokenizer), level=level))


def check(spec: Spec, tokenizer: object, level: Level, corpora: Sequence[str] = ()) -> Run:
    """A whole run, or one of these corpora, with diagnosis."""
    given = {"vocabularies": spec.name, "level": level, "jobs": 1, "examples": 0}
    options = make_options(given | ({"corpus": list(corpora)} if corpora else {}))
    with closing(Spool()) as records:
        return Check(options).runs().run_one(spec, _target(tokenizer), 1, records, None)[0]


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


SCRAPS = (
    *"aeist AZ019\n\r\t'\".,/-_#<|>éßЖ中あ²\u0301\xa0\u2003\x85\x00\U0001f600\U00020000",
    "'s", "'LL", " the", "The", "tion", "123", "  ", "\n\n", "...", "नी", "\u01c5", "\u02b0",
)  # fmt: skip


def fresh_requests(spec: Spec, texts: Iterable[str], count: int) -> Iterator[tuple[Op, bytes]]:
    """Requests that neither a corpus nor diagnosis makes: these texts, and random ones."""
    vocabulary, rng = open_vocabulary(spec), random.Random("fresh")
    texts, ids = list(texts), list(vocabulary.tokens)
    short = [text for text in texts if len(text) < 50]
    words = [vocabulary.tokens[n].decode(errors="ignore") for n in rng.sample(ids, 200)]
    pools = [
        SCRAPS,
        SCRAPS,
        words,
        short or SCRAPS,
        [a.content for a in vocabulary.added] or SCRAPS,
    ]
    for _ in range(count):
        texts.append("".join(rng.choice(rng.choice(pools)) for _ in range(rng.randint(1, 6))))
    for text in texts:
        yield from ((op, text.encode()) for op in Op if op.takes_text and op.gives_ids)
        right = vocabulary.reference.encode_special(text)
        broken = [*right[rng.randint(0, 2) :], *rng.choices(ids[:260], k=rng.randint(0, 3))]
        yield from (
            (op, spell_ids(rng.choice([right, broken]))) for op in Op if op.takes is ID_LIST
        )


def replay_differs(
    spec: Spec, port: object, run: Run, texts: Iterable[str] = (), count: int = 1500
) -> str:
    """A fresh request on which the run's causes, replayed, differ from the port, if any."""
    replay = faulty_target(faulty(spec, *map(Choice.parse, named(run))))
    target = bench_for(spec, port, Level.QUICK).target
    target.forget()
    shown = [f.input.raw.decode(errors="ignore") for f in run.findings if f.op.takes_text]
    for op, data in fresh_requests(spec, [*texts, *shown], count):
        got = target.answer(op, data)
        if op in target.ops and not same(replay.answer(op, data), got):
            return f"{op} {data[:60]!r}"
    return ""


def say(text: str) -> None:
    print(text, file=sys.stdout, flush=True)
