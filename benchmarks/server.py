"""How much does tokconform add to the time of its requests?

`quick` runs against a server on loopback. Then a plain keep-alive client sends the very same
requests, one after another. The server is a right mock of each API, in a process of its own.
"""

import http.client
import json
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.chat_model import engine
from support.servers.mocks import MOCKS, listening
from tokconform.vocabularies import Spec, open_vocabulary

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MOST_TIMES, AND_SECONDS = 1.5, 3  # the target


def serve(api, pipe):
    """Send the address, and then at each message the requests that came since the last."""
    vocabulary = open_vocabulary(Spec(MODEL))
    render = engine(vocabulary.chat.templates["default"], vocabulary.chat.special_tokens)
    mock = MOCKS[api](vocabulary.files("tokenizer.json")[0], render)
    with listening(mock) as url:
        pipe.send(url)
        while pipe.recv():
            pipe.send(mock.requests)
            mock.requests = []


def timed(work, who):
    """Seconds on the wall, and seconds of this side's processor time."""
    before, started = resource.getrusage(who), time.perf_counter()
    work()
    after = resource.getrusage(who)
    return time.perf_counter() - started, sum(after[:2]) - sum(before[:2])


def check(url, api):
    with tempfile.TemporaryDirectory() as out:
        words = ["check", MODEL, "--url", url, "--api", api, "--level", "quick", "--out", out]
        subprocess.run(
            [sys.executable, "-m", "tokconform", *words], check=True, capture_output=True
        )


def replay(url, requests):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    for path, request in requests:
        connection.request("POST", path, json.dumps(request).encode())
        json.loads(connection.getresponse().read())


def measure(api):
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(api, theirs), daemon=True)
    server.start()
    url = ours.recv()
    for cache in ("first run", "cached"):
        wall, cpu = timed(lambda: check(url, api), resource.RUSAGE_CHILDREN)
        ours.send(True)
        requests = ours.recv()
        plain, plain_cpu = timed(lambda: replay(url, requests), resource.RUSAGE_SELF)  # noqa: B023
        ours.send(True)
        ours.recv()
        allowed = MOST_TIMES * plain + AND_SECONDS
        print(
            f"{api:<10} {cache:<10} {len(requests):>6,} requests  quick {wall:5.1f} s "
            f"(CPU {cpu:4.1f})  plain {plain:5.1f} s (CPU {plain_cpu:4.1f})  "
            f"allowed {allowed:5.1f} s  {'met' if wall <= allowed else 'MISSED'}",
            flush=True,
        )
    ours.send(False)
    server.join()


if __name__ == "__main__":
    for name in sys.argv[1:] or MOCKS:
        measure(name)
