"""Tests a tokenizer against the vectors in tokconform-fixtures/.

Fill in the two lines marked YOUR CALL. To accept a failure, add "known_to_fail": true to its line.
"""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "tokconform-fixtures"


def answer(v):
    """Return a list of IDs, or for decoding bytes or a str. NotImplemented skips the vector."""
    # Use your tokenizer for v["vocabulary"]. If there is a v["probe"], load the files in
    # FOLDER / v["probe"] instead. Ill-formed text comes as v["hex"].
    if "probe" in v or "hex" in v:
        return NotImplemented
    if v["op"] == "encode":  # The spelling of a special token is ordinary text. Add no BOS or EOS.
        return NotImplemented  # YOUR CALL: return the token IDs of v["text"]
    if v["op"] == "decode":  # If your decoder returns a str, this is "decode_text".
        return NotImplemented  # YOUR CALL: return the exact bytes of v["ids"]
    # Add each other operation of your adapter. Some take v["second"] and v["limit"].
    # For offsets and pairs, return a dict in the shape of v["expected"].
    return NotImplemented


# The rest reads the files.


def vectors():
    for path in sorted(FOLDER.glob("*.jsonl")):
        vocabulary = None
        for number, line in enumerate(path.read_text("utf-8-sig").split("\n"), 1):
            if not line.strip():
                continue
            v = {"vocabulary": vocabulary, **json.loads(line)}
            if "tokconform" in v:
                vocabulary = v["vocabulary"]
                continue
            assert "op" in v, f'{path}:{number}: this vector has no "op"'
            known = pytest.mark.xfail(bool(v.get("known_to_fail")), reason="known", strict=True)
            yield pytest.param(v, id=f"{path.name}:{number}", marks=known)


def answer_as_in_file(v):
    try:
        got = answer(v)
    except Exception as error:
        return error
    got = got.encode() if isinstance(got, str) else got
    return {"hex": got.hex()} if isinstance(got, bytes) else got


VECTORS = list(vectors())


@pytest.mark.parametrize("v", VECTORS)
def test_vector(v):
    if (got := answer_as_in_file(v)) is NotImplemented:
        pytest.skip("not offered")
    # A vector that expects nothing must only not crash the process.
    assert got == v.get("expected", got), v.get("hunts")


def test_some_vector_is_judged():
    assert any(answer_as_in_file(case.values[0]) is not NotImplemented for case in VECTORS), (
        "No vector was judged. Fill in YOUR CALL, and export fixtures to tokconform-fixtures/."
    )
