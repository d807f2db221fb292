"""Mocks of four servers, with the routes, defaults and refusals that their sources have.

Each tokenizes with Hugging Face's own library, as three of the real ones do.
"""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jinja2
import tokenizers

SHAPES = {
    "messages": lambda value: isinstance(value, list) and all(isinstance(m, dict) for m in value),
    "add_generation_prompt": lambda value: isinstance(value, bool),
    "chat_template_kwargs": lambda value: isinstance(value, dict),
    "continue_final_message": lambda value: isinstance(value, bool),
    "documents": lambda value: isinstance(value, list) and all(isinstance(d, dict) for d in value),
}
FIELDS = tuple(SHAPES)  # of a request for chat
END = "END-OF-THE-LAST-TEXT"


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

    fields = ()  # those of FIELDS that this version knows

    def __init__(self, tokenizer_json, render=None):
        self.tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer_json))
        self.plain = tokenizers.Tokenizer.from_file(str(tokenizer_json))
        self.plain.encode_special_tokens = True
        self.render = render  # takes messages, tools and add_generation_prompt, and variables
        self.before = lambda path, request, headers: None
        self.after = lambda path, request, reply: reply
        self.requests, self.sockets = [], []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()

    def handle(self, path, request, headers, method="post"):
        with self.lock:
            self.requests.append((path, request))
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            self.before(path, request, headers)
            route = getattr(self, method + path.replace("/", "_").replace("-", "_"), None)
            if not route:
                raise Http(404, {"detail": "Not Found"})
            return self.after(path, request, route(request))
        finally:
            with self.lock:
                self.in_flight -= 1

    def encode(self, text, wrap):
        return self.tokenizer.encode(text, add_special_tokens=wrap).ids

    def refuse(self, status, words):
        raise Http(status, {"error": {"message": words}})

    def known(self, request):
        """As pydantic does, it checks the fields that it knows, and ignores the others."""
        for field in self.fields:
            if field in request and not SHAPES[field](request[field]):
                self.refuse(400, f"body.{field}: Input should be of a valid type")
        return {k: v for k, v in request.items() if k in self.fields or k not in FIELDS}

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
        variables = {
            "documents": request.get("documents"),
            **request.get("chat_template_kwargs", {}),
        }
        opens, continues = (
            request.get("add_generation_prompt", True),
            request.get("continue_final_message"),
        )
        if opens and continues:
            self.refuse(400, "continue_final_message and add_generation_prompt are not compatible")
        if continues:
            last = messages[-1]
            holder, key = (
                (last, "content")
                if isinstance(last["content"], str)
                else (last["content"][-1], "text")
            )
            holder[key] += END + " "
        try:
            prompt = self.render(messages, tools, opens, **variables)
        except (jinja2.TemplateError, TypeError) as error:
            self.refuse(400, str(error))
        before, _, after = prompt.partition(END)
        return before.rstrip() if continues and not after.startswith(" ") else before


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
        if last["role"] == "assistant" and not request.get("continue_final_message"):
            return {"prompt": self.prompt({"messages": earlier}) + (last["content"] or "")}
        bos = self.tokenizer.decode(self.encode("", wrap=True), skip_special_tokens=False)
        return {"prompt": self.prompt(request).removeprefix(bos)}


class Vllm(Mock):
    """As 0.36.0. scripts/check_live_vllm.py holds it to the real one."""

    fields = FIELDS
    name = "served"
    most_tokens = 131_072
    content_format = "string"  # as --chat-template-content-format says; None for no rewriting

    def refuse(self, status, words):
        raise Http(status, {"error": {"message": words, "type": "Bad Request", "code": status}})

    def get_v1_models(self, request):
        return {"object": "list", "data": [{"id": self.name, "object": "model"}]}

    def check_model(self, request):
        if request.get("model", self.name) != self.name:
            self.refuse(404, f"The model `{request['model']}` does not exist.")

    def post_tokenize(self, request):
        if isinstance(request.get("prompt"), str):
            text, wrap = request["prompt"], request.get("add_special_tokens", True)
        elif "messages" in request:
            text = self.prompt(self.rewritten(self.known(request)))
            wrap = request.get("add_special_tokens", False)
        else:
            self.refuse(400, "body.prompt: Input should be a valid string")
        self.check_model(request)
        if len(ids := self.encode(text, wrap)) > self.most_tokens:
            self.refuse(400, f"This model's maximum context length is {self.most_tokens} tokens.")
        return {"count": len(ids), "max_model_len": 8192, "tokens": ids, "token_strs": None}

    def post_detokenize(self, request):
        if not all(isinstance(n, int) and n >= 0 for n in request["tokens"]):
            self.refuse(400, "body.tokens: Input should be an integer, 0 or greater")
        self.check_model(request)
        return {"prompt": self.tokenizer.decode(request["tokens"], skip_special_tokens=False)}

    def rewritten(self, request):
        if not self.content_format:
            return request
        keys = ("name", "description", "parameters")
        tools = [
            {"type": "function", "function": {key: tool["function"].get(key) for key in keys}}
            for tool in request.get("tools") or ()
        ]
        return request | {"messages": list(map(self.message, request["messages"])), "tools": tools}

    def message(self, given):
        content = given.get("content")
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
        texts = [p["text"] for p in parts if p["text"] or self.content_format == "openai"]
        as_parts = self.content_format == "openai" and given["role"] != "tool"
        message = {"role": given["role"], "content": parts if as_parts else "\n".join(texts)}
        if calls := given.get("tool_calls"):
            message["tool_calls"] = [
                {"id": c["id"], "function": dict(sorted(c["function"].items())), "type": "function"}
                for c in calls
            ]
        if "reasoning" in given:  # and never reasoning_content
            message |= dict.fromkeys(("reasoning", "reasoning_content"), given["reasoning"])
        return message | {key: given[key] for key in ("tool_call_id", "name") if key in given}


class Sglang(Mock):
    """As 1.0.1. 0.5.18 lacks the field add_generation_prompt, and 0.5.10 lacks all of these."""

    fields = tuple(field for field in FIELDS if field != "documents")

    def post_tokenize(self, request):
        request = self.known(request)
        if ("prompt" in request) == ("messages" in request):
            raise Http(400, {"message": "Exactly one of prompt and messages must be given"})
        if request.get("continue_final_message"):
            if request.get("add_generation_prompt") is False:
                raise Http(400, {"message": "continue_final_message needs add_generation_prompt"})
            request["add_generation_prompt"] = False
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
    invalid_status = 422  # older versions give 413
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
        error = {"error": f"Input validation error: {words}", "error_type": "Validation"}
        raise Http(self.invalid_status, error)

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

    def do_GET(self):
        self.answer("get", {})

    def do_POST(self):
        self.answer("post", json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def answer(self, method, request):
        try:
            reply = Http(200, self.server.mock.handle(self.path, request, self.headers, method))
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
