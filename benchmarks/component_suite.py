"""How long does the component suite take, and is each `wrong` that it gives true?

With no argument, it times a whole check of a right port that takes 0.2 s to start. With commands,
it runs the suite on each port, and then confirms every wrong file apart from tokconform: the port's
adapter gets one request from a plain subprocess, and tokenizers is called on the same file.
"""

import json
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from tokenizers import Tokenizer

from tokconform.components import findings
from tokconform.components.files import whole_suite
from tokconform.components.ports import Loader
from tokconform.components.suite import names_under
from tokconform.components.trials import Trial, Trials
from tokconform.targets import TargetSpec
from tokconform.targets.kinds import PORT
from tokref.formats.json_versions import as_format_1

START_SECONDS, MOST_SECONDS = 0.2, 60
SLOW_STARTER = f"""
import time
ready_at = time.monotonic() + {START_SECONDS}
from tokenizers import Tokenizer

def load(path):
    time.sleep(max(0, ready_at - time.monotonic()))
    return Tokenizer.from_file(path)
"""


def speed() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "port.py").write_text(SLOW_STARTER)
        words = ["check", "components", "--python", "port.py:load", "--jobs", "2"]
        started = time.monotonic()
        subprocess.run([sys.executable, "-m", "tokconform", *words], cwd=folder, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, cpu = time.monotonic() - started, used.ru_utime + used.ru_stime
    print(f"{seconds:.0f} s, and {cpu:.0f} s of CPU. The target is {MOST_SECONDS} s.")


def right_reply(tokenizer: Tokenizer, op: str, parts: tuple[str, ...]) -> list[str]:
    if op.startswith("decode"):
        ids = [tokenizer.token_to_id(token) for token in parts]
        return (
            tokenizer.decode(ids, skip_special_tokens=op == "decode_plain").encode().hex().split()
        )
    tokenizer.encode_special_tokens = op == "encode"
    found = tokenizer.encode(*parts, add_special_tokens=op in ("encode_wrapped", "encode_pair"))
    if op == "encode_pair":
        return [str(n) for row in zip(found.ids, found.type_ids, strict=True) for n in row]
    if op == "encode_offsets":
        spans = ([len(parts[0][:end].encode()) for end in span] for span in found.offsets)
        return [str(n) for i, span in zip(found.ids, spans, strict=True) for n in (i, *span)]
    return list(map(str, found.ids))


def confirmed(command: str, trial: Trial) -> bool:
    path = trial.vocabulary.whole_folder() / "tokenizer.json"
    words = [word.replace("{tokenizer.json}", str(path)) for word in shlex.split(command)]
    if trial.death:
        return subprocess.run(words, input=b"", capture_output=True, timeout=60).returncode < 0
    request = (trial.own_failures or trial.failures)[0].request
    line = b"1 %b %b\n" % (request.op.encode(), request.op.takes.to_wire(trial.file.data(request)))
    try:
        output = subprocess.run(words, input=line, capture_output=True, timeout=15).stdout
    except subprocess.TimeoutExpired:
        return True
    replies = [reply.split() for reply in output.decode(errors="replace").splitlines()]
    tokenizer = Tokenizer.from_str(json.dumps(as_format_1(json.loads(path.read_bytes()))))
    return ["1", "ok", *right_reply(tokenizer, request.op, request.parts)] not in replies


def results(command: str) -> None:
    with closing(Loader(TargetSpec(PORT, command), timeout=10)) as loader:
        trials = Trials(whole_suite(), loader)
        trials.run(names_under(""), jobs=2)
        tried = list(trials.done.values())
        counts = Counter(str(trial.result or "left out") for trial in tried)
        doubtful = [t.name for t in tried if t.result == "wrong" and not confirmed(command, t)]
        bugs = findings.bugs(tried)
    print(f"{command}\n  {dict(counts)}, {len(bugs)} findings; not confirmed: {doubtful}")
    for bug in bugs:
        words = bug.as_if.words if bug.as_if else ""
        print(f"    {bug.first.name} (+{len(bug.others)}) {words}", flush=True)


if __name__ == "__main__":
    for given in sys.argv[1:]:
        results(given)
    if not sys.argv[1:]:
        speed()
