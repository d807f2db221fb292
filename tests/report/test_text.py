import ast
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tokconform.report.data import Data
from tokconform.report.text import (
    one_line,
    printable,
    program_name,
    show_data,
    show_output,
    show_text,
)

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("", '""'),
        ('a "b"\\\n\t', r'"a \"b\"\\\n\t"'),
        ("\x00\x1b\x85\xa0", r'"\u0000\u001b\u0085\u00a0"'),
        ("\u202e\u200d\ufeff\u3164", r'"\u202e\u200d\ufeff\u3164"'),
        ("☂\ufe0f\U000e0001\U0010ffff", r'"☂\ufe0f\U000e0001\U0010ffff"'),
        ("\u0301a", r'"\u0301a"'),
        ("é e\u0301 \u212b", r'"é e\u0301 \u212b"'),
        ("पानी 山 שלום", '"पानी 山 שלום"'),
        ("a" + " " * 4000 + "b", '"a" + " " × 4,000 + "b"'),
        ("go " * 100_000, '"go " × 100,000'),
    ],
    ids=range(10),
)
def test_text_is_spelled_out(text, shown):
    assert show_text(text.encode()) == shown


def test_an_ill_formed_byte_is_not_spelled_like_a_character():
    assert show_text(b"\x85\xc2\x85\xed\xa0\x80") == r'"\x85\u0085\xed\xa0\x80"'


@seeded
@given(st.lists(st.tuples(st.text(max_size=4), st.sampled_from([1, 1, 11, 12, 40])), max_size=4))
def test_a_whole_literal_spells_its_text(parts):
    text = "".join(unit * times for unit, times in parts)

    def value(node):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return value(node.left) + value(node.right)
        if isinstance(node, ast.BinOp):
            return value(node.left) * value(node.right)
        return node.value

    shown = show_text(text.encode(), 10_000).replace('" × ', '" * ')
    assert value(ast.parse(shown, mode="eval").body) == text


@seeded
@given(st.binary(max_size=300), st.integers(30, 100))
def test_any_bytes_are_printable_and_within_the_limit(data, limit):
    shown = show_text(data, limit)
    assert shown.isprintable()
    assert len(shown) <= limit


def test_long_values_give_their_size():
    assert show_text(bytes(range(32, 127)) * 10_000).endswith('"… (950,000 bytes)')
    assert show_output(list(range(1000)), 30) == "[0, 1, 2, 3, 4, …] (1,000 IDs)"
    assert show_data(Data(ids=[])) == "[]"
    assert show_output(Data(hex="")) == '""'
    assert show_output(None) == "no answer"


def test_messages_keep_their_lines_and_lose_their_controls():
    assert printable("\x1b[31mred\x1b[0m\r\nnext\r\x1b[2J\u202e") == "red\nnext\\r\\u001b[2J\\u202e"
    assert one_line('on "a  b"\n   at line 2\n') == 'on "a  b" at line 2'


def test_no_control_survives_in_a_message():
    everything = printable("".join(map(chr, range(0x10000))))
    controls = {c for c in everything if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp")}
    assert controls == {"\n", "\t"}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("java -cp build:lib/* Adapter vocab.txt", "java Adapter"),
        ("/usr/bin/java -Xmx1g -classpath 'my libs/*:a.jar' org.x.Main", "java org.x.Main"),
        ("java --class-path lib/a.jar src/Adapter.java {name}", "java Adapter.java"),
        ("java -jar build/port.jar", "java port.jar"),
        ("deno run -A src/adapter.ts", "deno adapter.ts"),
        ("node -p adapter.js", "node adapter.js"),
        ("./build/adapter {tiktoken}", "adapter"),
    ],
)
def test_a_port_is_named_after_its_program(command, name):
    assert program_name(command) == name
