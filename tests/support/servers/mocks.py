"""Mocks of four servers, with the routes, defaults and refusals that their sources have.

Each tokenizes with Hugging Face's own library, as three of the real ones do.
"""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jinja2
import tokenizers


class Http(Exception):
    """Raised by a route or a hook to give this reply."""

    def __init__(self, status, body="", **headers):
        self.status, self.body, self.headers = status, body, headers


class Drop(Exception):
    """Raised to close the connection with no reply."""


class Raw(Exception):
    """Raised to send these pieces of bytes as they are, and then close the connection."""

    def __init__(self, pieces):
        self.pieces = pieces


class Mock:
    """`before` and `after` are hooks, through which a test makes the server misbehave."""

    def __init__(self, tokenizer_json, render=None):
        self.tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer_json))
        self.plain = tokenizers.Tokenizer.from_file(str(tokenizer_json))
        self.plain.encode_special_tokens = True
        self.render = render  # takes messages, tools and add_generation_prompt
        self.before = lambda path, request, headers: None
        self.after = lambda path, request, reply: reply
        self.requests, self.sockets = [], []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()

    def handle(self, path, request, headers):
        with self.lock:
            self.requests.append((path, request))
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            self.before(path, request, headers)
            route = getattr(self, "post" + path.replace("/", "_").replace("-", "_"), None)
            if not route:
                raise Http(404, {"detail": "Not Found"})
            return self.after(path, request, route(request))
        finally:
            with self.lock:
                self.in_flight -= 1

    def encode(self, text, wrap):
        return self.tokenizer.encode(text, add_special_tokens=wrap).ids

    def prompt(self, request):
        """As an OpenAI-style server does, it takes tool arguments as a string, and parses them."""
        if not self.render:
            raise Http(400, {"error": {"message": "the tokenizer has no chat template"}})
        messages = json.loads(json.dumps(request["messages"]))
        for call in (call for message in messages for call in message.get("tool_calls") or ()):
            if not isinstance(call["function"]["arguments"], str):
                raise Http(400, {"error": {"message": "arguments: Input should be a valid string"}})
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        tools = request.get("tools") or None
        try:
            return self.render(messages, tools, request.get("add_generation_prompt", True))
        except jinja2.TemplateError as error:
            raise Http(400, {"error": {"message": str(error)}}) from None


class LlamaCpp(Mock):
    def post_tokenize(self, request):
        tokenizer = self.tokenizer if request.get("parse_special", True) else self.plain
        wrap = request.get("add_special", False)
        if "content" not in request:
            return {"tokens": []}
        return {"tokens": tokenizer.encode(request["content"], add_special_tokens=wrap).ids}

    def post_detokenize(self, request):
        """Pieces are joined, so a dummy prefix stays: the decoder is made to drop another."""
        ids = request.get("tokens", [])
        filler = self.tokenizer.encode("a", add_special_tokens=False).ids
        return {"content": self.tokenizer.decode(filler + ids, skip_special_tokens=False)[1:]}

    def post_apply_template(self, request):
        *earlier, last = request["messages"]
        if last["role"] == "assistant":
            return {"prompt": self.prompt({"messages": earlier}) + (last["content"] or "")}
        bos = self.tokenizer.decode(self.encode("", wrap=True), skip_special_tokens=False)
        return {"prompt": self.prompt(request).removeprefix(bos)}


class Vllm(Mock):
    def post_tokenize(self, request):
        if "messages" in request:
            ids = self.encode(self.prompt(request), request.get("add_special_tokens", False))
        elif isinstance(request.get("prompt"), str):
            ids = self.encode(request["prompt"], request.get("add_special_tokens", True))
        else:
            raise Http(400, {"error": {"message": "prompt: Input should be a valid string"}})
        return {"count": len(ids), "max_model_len": 8192, "tokens": ids, "token_strs": None}

    def post_detokenize(self, request):
        return {"prompt": self.tokenizer.decode(request["tokens"], skip_special_tokens=False)}


class Sglang(Mock):
    def post_tokenize(self, request):
        if ("prompt" in request) == ("messages" in request):
            raise Http(400, {"message": "Exactly one of prompt and messages must be given"})
        prompt, wrap = request.get("prompt"), request.get("add_special_tokens", True)
        if isinstance(prompt, list):
            tokens = [self.encode(text, wrap) for text in prompt]
            return {"tokens": tokens, "count": list(map(len, tokens)), "max_model_len": 8192}
        ids = (
            self.encode(self.prompt(request), False)
            if prompt is None
            else self.encode(prompt, wrap)
        )
        return {"tokens": ids, "count": len(ids), "max_model_len": 8192}

    def post_detokenize(self, request):
        tokens, skip = request["tokens"], request.get("skip_special_tokens", True)
        if tokens and isinstance(tokens[0], list):
            return {"text": self.tokenizer.decode_batch(tokens, skip_special_tokens=skip)}
        return {"text": self.tokenizer.decode(tokens, skip_special_tokens=skip)}


class Tei(Mock):
    most_in_batch = 32
    most_characters = 10**9

    def batch(self, given, single):
        batch = [given] if single else given
        if len(batch) > self.most_in_batch:
            self.invalid(f"batch size {len(batch)} > maximum allowed batch size")
        if not (batch and all(batch)):
            self.invalid("`inputs` cannot be empty")
        return batch

    def invalid(self, words):
        raise Http(413, {"error": f"Input validation error: {words}", "error_type": "Validation"})

    def post_tokenize(self, request):
        if "inputs" not in request:
            raise Http(422, "Failed to deserialize the JSON body: missing field `inputs`")
        texts = self.batch(request["inputs"], isinstance(request["inputs"], str))
        if max(map(len, texts)) > self.most_characters:
            self.invalid(f"`inputs` must have less than {self.most_characters} characters")
        return [self.tokens(text, request.get("add_special_tokens", True)) for text in texts]

    def tokens(self, text, wrap):
        found = self.tokenizer.encode(text, add_special_tokens=wrap)
        starts = [0]
        for char in text:
            starts.append(starts[-1] + len(char.encode()))
        rows = zip(found.ids, found.tokens, found.special_tokens_mask, found.offsets, strict=True)
        return [
            {
                "id": n,
                "text": token,
                "special": bool(added),
                "start": None if added else starts[start],
                "stop": None if added else starts[stop],
            }
            for n, token, added, (start, stop) in rows
        ]

    def post_decode(self, request):
        ids = request["ids"]
        batch = self.batch(ids, not ids or isinstance(ids[0], int))
        skip = request.get("skip_special_tokens", True)
        return [self.tokenizer.decode(one, skip_special_tokens=skip) for one in batch]


MOCKS = {"llama.cpp": LlamaCpp, "vllm": Vllm, "sglang": Sglang, "tei": Tei}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # the head and the body of a reply go out together

    def setup(self):
        super().setup()
        self.server.mock.sockets.append(self.connection)

    def handle(self):
        with suppress(ConnectionError):  # the client gave up on a reply
            super().handle()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            reply = Http(200, self.server.mock.handle(self.path, request, self.headers))
        except Http as refusal:
            reply = refusal
        except Raw as raw:
            self.close_connection = True
            for piece in raw.pieces:
                self.connection.sendall(piece)
            return
        except Drop:
            self.close_connection = True
            return
        body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def listening(mock, tls=None):
    """Serve the mock on loopback, and yield its address. `tls` is a server's SSLContext."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.mock = mock
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
