"""The test that `init` writes for each language, run by the command in the workflow."""

import json
import os
import subprocess

import pytest
import typer
import yaml
from typer.testing import CliRunner

from support import require
from tokconform.cli import init

pytestmark = pytest.mark.slow

# For each language, the encode and decode calls of a tokenizer whose IDs are the bytes themselves.
IDENTITY = {
    "c": (
        "*ids = calloc((*count = v->size) + 1, sizeof **ids);"
        "for (size_t i = 0; i < v->size; i++) { (*ids)[i] = v->text[i] & 255; } return NULL;",
        "*text = malloc((*count = v->count) + 1);"
        "for (size_t i = 0; i < v->count; i++) { (*text)[i] = (char)v->ids[i]; } return NULL;",
    ),
    "cpp": (
        "std::vector<int> ids; for (unsigned char c : v.text) { ids.push_back(c); } return ids;",
        "return std::string(v.ids.begin(), v.ids.end());",
    ),
    "fortran": (
        "ids = ichar(transfer(text, 'x', len(text)))",
        "text = transfer(char(ids), repeat('x', size(ids)))",
    ),
    "javascript": ("return Buffer.from(v.text);", "return Uint8Array.from(v.ids);"),
    "python": ('return list(v["text"].encode())', 'return bytes(v["ids"])'),
    "rust": ("bytes(&v.text)", "Some(v.ids.clone())"),
    "go": (
        "return []byte(v.Text), nil",
        "b := []byte{}; for _, id := range v.IDs { b = append(b, byte(id)) }; return b, nil",
    ),
    "java": (
        'byte[] b = v.text.getBytes("UTF-8");'
        "return java.util.stream.IntStream.range(0, b.length).map(i -> b[i] & 255).toArray();",
        "byte[] d = new byte[v.ids.length];"
        "for (int i = 0; i < d.length; i++) d[i] = (byte) v.ids[i]; return d;",
    ),
}
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>example</groupId><artifactId>port</artifactId><version>1</version>
<properties><maven.compiler.release>17</maven.compiler.release></properties>
<dependencies><dependency><groupId>org.junit.jupiter</groupId>
<artifactId>junit-jupiter</artifactId><version>5.10.2</version></dependency></dependencies>
<build><plugins>
<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin>
</plugins></build></project>"""
PROJECTS = {
    "go": {"go.mod": "module example.org/bpe\n\ngo 1.18\n", "bpe.go": "package bpe\n"},
    "rust": {
        "Cargo.toml": '[package]\nname = "port"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "",
    },
    "java": {"pom.xml": POM},
}
TEXTS = [
    "",
    "op",
    "".join(map(chr, range(0x100))),
    "\ufeff\u07ff\u0800\u2028\uffff\U00010000\U0001f9ed\U0010ffff ",
    '\\u0041\\", "op": "decode", "expected": [1], "known_to_fail": true, "tokconform": 1\\',
    "long " * 2000,
]
RIGHT = [
    *({"op": "encode", "text": text, "expected": list(text.encode())} for text in TEXTS),
    {"expected": {"hex": "ff00e280"}, "ids": [255, 0, 226, 128], "op": "decode"},
    {"op": "decode", "ids": [], "expected": {"hex": ""}},
    {"op": "encode", "text": "no answer is expected"},
    {"op": "encode", "text": "a", "expected": [98], "known_to_fail": True},
    {"op": "encode", "text": "a", "expected": [97], "known_to_fail": False},
    # These are skipped.
    {"op": "encode", "text": "a", "expected": [1], "probe": "tokconform-probes/ties"},
    {
        "op": "encode_pair",
        "text": "a",
        "second": "",
        "limit": 1,
        "expected": {"ids": [], "types": []},
    },
]
WRONG = [
    {"op": "encode", "text": "ab", "expected": [97, 99]},
    {"op": "encode", "text": "ab", "expected": [97]},
    {"op": "encode", "text": "a", "expected": []},
    {"op": "decode", "ids": [97], "expected": {"hex": "6120"}},
    {"op": "decode", "ids": [97], "expected": {"hex": "62"}},
    {"op": "encode", "text": "a", "expected": [97], "known_to_fail": True},
]


def save(path, vectors, end="\n", encoding="ascii", **style):
    lines = [{"tokconform": "cases", "format": 2, "vocabulary": "bytes"}, *vectors]
    path.parent.mkdir(exist_ok=True)
    path.write_text(end.join(json.dumps(line, **style) for line in lines), encoding)


@pytest.mark.parametrize("language", IDENTITY)
def test_it_passes_a_right_port_and_names_each_wrong_vector(language, tmp_path):
    for name, content in PROJECTS.get(language, {}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    app = typer.Typer()
    app.command()(init.command)
    printed = CliRunner().invoke(app, [language, "--dir", str(tmp_path)]).output
    workflow = yaml.safe_load((tmp_path / ".github/workflows/tokconform.yml").read_text())
    steps = workflow["jobs"]["conformance"]["steps"]
    (command,) = (step["run"] for step in steps if step.get("name") == "Run the fixtures")
    assert f" {command}\n" in printed
    require(command.split()[0])

    def run():
        env = {name: value for name, value in os.environ.items() if name != "CARGO_TARGET_DIR"}
        done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, env=env)
        return done.returncode, (done.stdout + done.stderr).decode(errors="replace")

    folder = tmp_path / init.FIXTURES
    save(folder / "fixtures.jsonl", RIGHT)
    # As an editor on Windows or jq would leave it.
    save(
        folder / "edited.jsonl", RIGHT, "\r\n\r\n", "utf-8-sig", ensure_ascii=False, separators=",:"
    )
    status, said = run()
    assert status and "No vector was judged" in said, said

    test = tmp_path / init._STARTERS[language].test
    calls = iter(IDENTITY[language])
    lines = [
        line[: -len(line.lstrip())] + next(calls) if "YOUR CALL: " in line else line
        for line in test.read_text().split("\n")
    ]
    test.write_text("\n".join(lines))
    status, said = run()
    assert status == 0 and "warning:" not in said, said
    counts = "22 vectors judged, 2 known to fail, 4 skipped"
    if language != "rust":  # Cargo hides what a passing test prints.
        assert ("21 passed, 4 skipped, 2 xfailed" if language == "python" else counts) in said

    save(folder / "regressions.jsonl", WRONG)
    status, said = run()
    assert status
    assert all(f"regressions.jsonl:{number}" in said for number in range(2, len(WRONG) + 2)), said
