"""Every starter, built and run as `init` says, so that its bug is never blamed on a tokenizer."""

import re
import shlex
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import typer
import yaml
from typer.testing import CliRunner

from support import require
from tokconform.cli import init

pytestmark = pytest.mark.slow

# For each language, the encode and decode calls of a tokenizer whose IDs are the bytes themselves.
# Decoding ID 999 fails with a message of two lines.
IDENTITY = {
    "c": (
        "*ids = malloc((size + 1) * sizeof **ids); *count = size;\n"
        "for (size_t i = 0; i < size; i++) (*ids)[i] = text[i] & 255;\nreturn NULL;",
        'if (count && ids[0] == 999) return "no such\\nID";\n'
        "*text = malloc(count + 1); *size = count;\n"
        "for (size_t i = 0; i < count; i++) (*text)[i] = (char)ids[i];\nreturn NULL;",
    ),
    "cpp": (
        "std::vector<int> ids;\nfor (unsigned char c : text) ids.push_back(c);\nreturn ids;",
        'if (!ids.empty() && ids[0] == 999) throw std::runtime_error("no such\\nID");\n'
        "return std::string(ids.begin(), ids.end());",
    ),
    "fortran": (
        "ids = [(ichar(text(i:i)), i = 1, len(text))]",
        'if (any(ids == 999)) status = "error no such" // new_line("a") // "ID"\n'
        'text = repeat(" ", size(ids))\n'
        "do i = 1, size(ids)\ntext(i:i) = char(iand(ids(i), 255))\nend do",
    ),
    "javascript": (
        "return Buffer.from(text);",
        'if (ids[0] === 999) throw new Error("no such\\nID");\nreturn Uint8Array.from(ids);',
    ),
    "python": (
        "return list(text.encode())",
        'if 999 in ids: raise NotImplementedError("no such\\nID")\nreturn bytes(ids)',
    ),
    "rust": (
        "let ids: Vec<u32> = text.bytes().map(u32::from).collect();",
        'assert!(!ids.contains(&999), "no such\\nID");\n'
        "let bytes: Vec<u8> = ids.iter().map(|&id| id as u8).collect();",
    ),
    "go": (
        "ids := []int{}\nfor _, b := range []byte(text) { ids = append(ids, int(b)) }\n"
        "return ids, nil",
        'if len(ids) > 0 && ids[0] == 999 { return nil, errors.New("no such\\nID") }\n'
        "text := []byte{}\nfor _, id := range ids { text = append(text, byte(id)) }\n"
        "return text, nil",
    ),
    "java": (
        "byte[] bytes = text.getBytes(UTF_8);\n"
        "return java.util.stream.IntStream.range(0, bytes.length).map(i -> bytes[i] & 255)"
        ".toArray();",
        'if (ids.length > 0 && ids[0] == 999) throw new StackOverflowError("no such\\nID");\n'
        "byte[] bytes = new byte[ids.length];\n"
        "for (int i = 0; i < ids.length; i++) bytes[i] = (byte) ids[i];\nreturn bytes;",
    ),
}
# For each starter: the start of its row for `decode`, and a row to put before that, and perhaps
# another such edit. It answers a pair with the limit and 0, and then the lengths of the two texts.
PAIR_ROWS = {
    "c": (
        '{.name = "decode"',
        '{.name = "encode_pair", .limited = pair},',
        "static const struct operation {",
        "static const char *pair(size_t n, char **t, size_t *sizes, int **ids, size_t *count) {"
        "int all[] = {(int)n, !t, (int)sizes[0], (int)sizes[1]}; *count = 4;"
        "*ids = memcpy(malloc(sizeof all), all, sizeof all); return NULL; }",
    ),
    "cpp": (
        '{"decode", ',
        '{"encode_pair", [](size_t n, const std::vector<std::string> &t) {'
        "return std::vector<int>{int(n), 0, int(t[0].size()), int(t[1].size())}; }},",
    ),
    "fortran": (
        'case ("decode")',
        'case ("encode_pair"); ids = [limit, 0, len(text), len(second)];',
        'decode"\n',
        "encode_pair",
    ),
    "javascript": ("decode(ids) {", "encode_pair: (n, a, b) => [[n, 0], [a.length, b.length]],"),
    "python": ('"decode": decode', '"encode_pair": lambda n, a, b: [(n, 0), (len(a), len(b))],'),
    "rust": (
        '("decode", ',
        '("encode_pair", Limited(|_, n, t| '
        "vec![n as u32, 0, t[0].len() as u32, t[1].len() as u32])),",
    ),
    "go": (
        'decoder("decode", ',
        'limited("encode_pair", func(n int, t []string) ([]int, error) {'
        "return []int{n, 0, len(t[0]), len(t[1])}, nil }),",
    ),
    "java": (
        'decoder("decode", ',
        'limited("encode_pair", (n, t) -> new int[] {n, 0, t.get(0).length(), t.get(1).length()});',
    ),
}
MARKED_LINE = re.compile(r"^( *|\t*)\S.* YOUR CALL: .*$", re.MULTILINE)
TEXTS = [
    "",
    "\0",
    "a\0b\0",
    "\ufeff",
    "\ufeffa\ufeff",
    "\U0001f9ed\U0010ffff\uffff\ufffd",
    "\r\n a\r\r\n\x1a\x85\u2028",
    "  trailing blanks  ",
    "".join(map(chr, range(0x100))),
    # Line lengths on both sides of the first few buffer sizes.
    *("x" * size for edge in (128, 256, 512) for size in range(edge - 10, edge + 2)),
    "\ufeff\0é中\U0001f9ed \r\n" * 65_536,  # 1 MiB
    "short again",
]
HANG = 120  # seconds; only a port that never answers takes this long


def build(language, folder, calls=(), row=()):
    """Run `init`, fill in `calls`, build as the workflow does, and return the port's command."""
    app = typer.Typer()
    app.command()(init.command)
    printed = CliRunner().invoke(app, [language, "--dir", str(folder)]).output
    (adapter,) = folder.glob("*[aA]dapter.*")
    source = adapter.read_text()
    assert len(MARKED_LINE.findall(source)) == 2
    for call in calls:
        mark = MARKED_LINE.search(source)
        source = source.replace(mark[0], "\n".join(mark[1] + line for line in call.split("\n")))
    for place, more in zip(row[::2], row[1::2], strict=True):
        source = source.replace(place, f"{more} {place}")
    adapter.write_text(source)

    workflow = yaml.safe_load((folder / ".github/workflows/tokconform.yml").read_text())
    for step in workflow["jobs"]["conformance"]["steps"]:
        if step.get("name") == "Build the adapter":
            assert f" {step['run']}\n" in printed
            words = shlex.split(step["run"])
            require(words[0])
            built = subprocess.run(words, cwd=folder, capture_output=True, text=True)
            assert (built.returncode, built.stdout + built.stderr) == (0, "")
    port = shlex.split(tomllib.loads((folder / "tokconform.toml").read_text())["port"])
    if not port[0].startswith("./"):
        require(port[0])
    return port


@contextmanager
def talking_to(port, folder, offers="encode decode"):
    """Yield a function that sends one request and waits for its reply, which so must be flushed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(port, cwd=folder, **pipes) as process, ThreadPoolExecutor(1) as thread:

        def exchange(request):
            process.stdin.write(request.encode())
            process.stdin.flush()
            return process.stdout.readline().decode("ascii")

        def send(request):
            return thread.submit(exchange, request).result(HANG)

        def ask(*words):
            number, _, reply = send(" ".join(["7", *filter(None, words)]) + "\n").partition(" ")
            assert number == "7"
            return reply.strip()

        try:
            assert send("") == f"ready 1 {offers}\n"
            yield ask
            sent_ahead = [send("8 encode 1 61\n9 other 1 61\n10 decode 0\n"), send(""), send("")]
            assert [reply.split()[0] for reply in sent_ahead] == ["8", "9", "10"]
            process.stdin.close()
            assert process.wait(HANG) == 0
            assert process.stdout.read() == b""
        finally:
            process.kill()


@pytest.mark.parametrize("language", IDENTITY)
def test_an_untouched_starter_answers_nothing(language, tmp_path):
    with talking_to(build(language, tmp_path), tmp_path) as ask:
        for request in ("encode 0", "encode 1 61", "decode 0", "decode 2 97 98"):
            assert ask(request) == "unsupported"


@pytest.mark.parametrize("language", IDENTITY)
def test_a_filled_starter_carries_every_byte(language, tmp_path):
    with talking_to(build(language, tmp_path, IDENTITY[language]), tmp_path) as ask:
        for request in ("encode_special 1 61", "decode_text 2 97 98", "constructor 0"):
            assert ask(request) == "unsupported"
        assert re.fullmatch(r"error .*no such.+ID.*", ask("decode 1 999"))
        ill_formed = ask("decode 4 255 0 226 128")
        assert ill_formed.lower() == "ok ff00e280"

        for text in TEXTS:
            data = text.encode()
            size, ids = str(len(data)), " ".join(map(str, data))
            # Compared apart from the assertion: pytest would take minutes to diff a megabyte.
            encodes = ask("encode", size, data.hex()) == f"ok {ids}".strip()
            decodes = ask("decode", size, ids).lower() == f"ok {data.hex()}".strip()
            assert (encodes, decodes) == (True, True), f"{size} bytes: {text[:20]!r}"


@pytest.mark.parametrize("language", PAIR_ROWS)
def test_a_further_row_gets_its_limit_and_both_texts(language, tmp_path):
    port = build(language, tmp_path, row=PAIR_ROWS[language])
    with talking_to(port, tmp_path, "encode encode_pair decode") as ask:
        assert ask("encode_pair 9 1 61 2 3030") == "ok 9 0 1 2"
        assert ask("encode_pair 0 0 1 00") == "ok 0 0 0 1"
        assert ask("encode_pair 5 1 00 0") == "ok 5 0 1 0"
        assert ask("encode_pair 0 0 0") == "ok 0 0 0 0"
