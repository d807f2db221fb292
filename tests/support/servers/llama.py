"""The real llama-server, on a model that has a real vocabulary and next to no weights."""

import json
import os
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import gguf
import numpy

from tokref.formats.gguf import container

WIDTH = 32  # of the model's one layer
STARTUP_SECONDS = 120


def tiny_model(vocabulary_gguf, path, template=None, **special_ids):
    """The server loads no file that is only a vocabulary, so this adds a layer of zeros to one."""
    writer = gguf.GGUFWriter(path, "llama")
    with container.opened(vocabulary_gguf) as file:
        keys = {key: field.value for key, field in file.fields.items()}
    keys |= {f"tokenizer.ggml.{name}_token_id": n for name, n in special_ids.items()}
    for key, value in keys.items():
        if key.startswith("tokenizer."):
            add = {bool: writer.add_bool, int: writer.add_uint32, bytes: writer.add_string}
            add.get(type(value), writer.add_array)(key, value)
    if template:
        writer.add_chat_template(template)
    writer.add_context_length(256)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    square = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    shapes = {
        "token_embd": (len(keys["tokenizer.ggml.tokens"]), WIDTH),
        **dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), (WIDTH,)),
        **{f"blk.0.{name}": (WIDTH, WIDTH) for name in square},
    }
    for name, shape in shapes.items():
        writer.add_tensor(f"{name}.weight", numpy.zeros(shape, numpy.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def llama_server(program, model, *flags):
    """Yields its address. It listens on loopback alone, and reads nothing but `model`."""
    port, log = free_port(), model.with_suffix(".log")
    command = [
        program, "--model", model, "--host", "127.0.0.1", "--port", str(port), "--offline",
        "--no-webui", "--no-warmup", "--fit", "off", "--threads", "1", "--parallel", "1", *flags,
    ]  # fmt: skip
    settings = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=settings)
    try:
        url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + STARTUP_SECONDS
        while not _is_healthy(url):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-2000:]
            time.sleep(0.05)
        yield url
    finally:
        process.kill()
        process.wait()


def _is_healthy(url):
    try:
        return call(url, "GET", "/health").get("status") == "ok"
    except OSError:
        return False


def call(url, method, path, request=None):
    """One request that goes through no code of tokconform's."""
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection:
        headers = {"Content-Type": "application/json"}
        connection.request(method, path, request and json.dumps(request), headers)
        return json.load(connection.getresponse())
