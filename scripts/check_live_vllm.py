"""Check a live vLLM on loopback, and hold the tests' mock of it to the real one.

    python scripts/check_live_vllm.py PATH/TO/bin/vllm [--model HUB_ID] [--chat-template FILE]
        [--corpus NAME] [-- FLAGS FOR VLLM]

It needs no GPU and no weights, and CI does not run it. An environment without CUDA takes 4 GB:
install Python 3.13 and `pytorch=2.14.*=cpu*` from conda-forge, and then with pip `triton`,
`vllm==0.36.0` under `--no-deps`, and its requirements other than those of torch and NVIDIA's GPUs.

The exit status is 0 if the mock answers as the server does, whatever the check finds in vLLM.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.chat_model import engine
from support.servers.llama import call, free_port
from support.servers.mocks import Vllm, listening
from support.servers.vllm_requests import REQUESTS, outline
from tokconform.vocabularies import Spec, open_vocabulary

STARTUP_SECONDS = 600
NAME = "served"
# vLLM reports its usage unless it is told not to, and looks for its own address on the network.
SETTINGS = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_TARGET_DEVICE": "cpu",
    "CUDA_VISIBLE_DEVICES": "",  # so that it does not look for a driver of Triton
}


@contextmanager
def live_vllm(program, folder, flags):
    """Yield the address of a server that only renders and tokenizes."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [program, "launch", "render", folder, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--served-model-name", NAME, *flags]
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("w+") as log:
        settings = os.environ | SETTINGS | {"VLLM_CACHE_ROOT": scratch, "VLLM_CONFIG_ROOT": scratch}
        process = subprocess.Popen(
            command, stdout=log, stderr=log, env=settings, start_new_session=True
        )
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while not _answers(url):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"vLLM did not start:\n{Path(log.name).read_text()[-4000:]}")
                time.sleep(0.5)
            yield url
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _answers(url):
    try:
        return "tokens" in call(url, "POST", "/tokenize", {"prompt": "a"})
    except (OSError, ValueError):
        return False


def differences_from_the_mock(url, vocabulary, content_format):
    render = engine(vocabulary.chat.templates["default"], vocabulary.chat.special_tokens)
    server = Vllm(vocabulary.files("tokenizer.json")[0], render)
    server.content_format = content_format
    with listening(server) as mock:
        for method, path, request in REQUESTS:
            real, ours = (outline(call(at, method, path, request)) for at in (url, mock))
            if real != ours:
                yield f"{method} {path} {request}\n  vLLM: {real}\n  mock: {ours}"


def main():
    words = sys.argv[1:]
    cut = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("program")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--chat-template")
    parser.add_argument("--corpus")
    given = parser.parse_args(words[:cut])
    vocabulary = open_vocabulary(Spec(given.model, chat_template=given.chat_template))
    template = ["--chat-template", given.chat_template] if given.chat_template else []
    with live_vllm(given.program, vocabulary.whole_folder(), template + words[cut + 1 :]) as url:
        print("vLLM", call(url, "GET", "/version").get("version", "of unknown version"))
        # vLLM chooses its content format by the template, and the mock has to be told.
        tried = (list(differences_from_the_mock(url, vocabulary, f)) for f in ("string", "openai"))
        differences = min(tried, key=len)
        summary = f"The mock differs on {len(differences)} of {len(REQUESTS)} requests."
        print(*differences, summary, sep="\n", flush=True)
        check = ["check", given.model, "--url", url, "--model", NAME, "--level", "quick"]
        check += ["--authority", "transformers", *template]
        check += ["--corpus", given.corpus] if given.corpus else []
        subprocess.run([sys.executable, "-m", "tokconform", *check], check=False)
    return int(bool(differences))


if __name__ == "__main__":
    sys.exit(main())
