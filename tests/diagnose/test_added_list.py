"""A port's own list of added tokens is read whole, and is not told as a change of the text."""

from dataclasses import replace

import pytest

from support import vocab
from support.diagnosis import evidence_of, searched
from support.harness import faulty, home, offering
from tokconform.core.operations import Op
from tokconform.diagnose.certify import certified
from tokconform.faults import Choice
from tokconform.vocabularies import Spec
from tokref.added import AddedToken


def with_list(spec, ids):
    """A port that has just these special tokens."""
    return replace(faulty(spec), added=tuple(AddedToken(text, ids[text]) for text in ids))


def causes_of(spec, port, op, *texts):
    evidence = evidence_of(spec, offering(port, [op]), {op: texts})
    return [*certified(evidence, searched(evidence).theories, {})]


def own_ids(spec):
    return {token.content: token.id for token in faulty(spec).added}


@pytest.mark.parametrize("op", [Op.ENCODE_SPECIAL, Op.ENCODE_WRAPPED])
def test_several_missing_tokens_are_one_cause(op):
    port = with_list(home("bert"), {"[PAD]": 0, "[UNK]": 100})
    causes = causes_of(home("bert"), port, op, "[CLS]")
    assert [*map(str, causes)] == ["added-token-missing=101+102+103"]


def test_missing_tokens_are_listed_although_the_model_still_gives_their_ids():
    port = with_list(home("t5"), {"<pad>": 0, "</s>": 1, "<unk>": 2})
    (cause,) = causes_of(home("t5"), port, Op.ENCODE_SPECIAL, "<extra_id_0>")
    assert [*cause.edit.missing] == [*range(32000, 32100)]


def test_a_set_of_unseen_tokens_is_told_by_its_added_tokens_alone():
    title = Choice.parse("tokens-encoded=[holds-53]:unseen").words(faulty(home("bert"))).title
    assert all(spelling in title for spelling in ("[CLS]", "[SEP]", "[MASK]"))
    assert "hold" not in title


def test_a_set_of_letters_that_only_breaks_added_tokens_is_no_cause():
    spec, op = home("bert"), Op.ENCODE_SPECIAL
    port = offering(with_list(spec, {"[PAD]": 0, "[UNK]": 100}), [op])
    evidence = evidence_of(spec, port, {op: ["[CLS]", "[SEP]", "[MASK]"]})
    lowered = Choice.parse("text-rewritten=input:every:[0053]:lower")
    assert not certified(evidence, {op: (lowered,)}, {})


def test_a_token_too_few_and_the_ids_that_it_moves_are_one_cause():
    spec, (image, last) = Spec(vocab("llama3")), (128011, 128255)
    ids = {text: n - (n > image) for text, n in own_ids(spec).items() if n != image}
    port = with_list(spec, ids | {"<|reserved_special_token_246|>": last})
    (cause,) = causes_of(spec, port, Op.ENCODE_SPECIAL, "<|image|>")
    assert cause.value == f"{image};128012-{last}:{image};<|reserved_special_token_246|>:{last}"
    assert cause.words(faulty(spec)).more == (
        "It lacks '<|image|>'. In it, IDs 128012 to 128255 are numbered from 128011. "
        "It also has '<|reserved_special_token_246|>' as 128255."
    )


def test_invented_tokens_are_sought_beyond_those_that_the_cases_hold():
    spec, extra = home("gpt2"), {"<|fim_prefix|>": 50300, "<|fim_middle|>": 50301}
    port = with_list(spec, own_ids(spec) | extra)
    (cause,) = causes_of(spec, port, Op.ENCODE_SPECIAL, "<|fim_prefix|>")
    assert {token.spelling: token.id for token in cause.edit} == extra


def test_an_extra_token_and_an_unrelated_wrong_id_are_two_causes():
    port = with_list(home("gpt2"), {"<|endoftext|>": 50301, "<|im_end|>": 50300})
    causes = causes_of(home("gpt2"), port, Op.ENCODE_SPECIAL, "<|im_end|>", "<|endoftext|>")
    assert {*map(str, causes)} == {
        "special-id-wrong=50256:50301",
        "special-invented=<|im_end|>:50300",
    }


def test_an_invented_token_is_read_inside_the_wrapper():
    spec = home("bert")
    port = with_list(spec, own_ids(spec) | {"[unused0]": 1})
    causes = causes_of(spec, port, Op.ENCODE_WRAPPED, "[unused0]")
    assert [*map(str, causes)] == ["special-invented=[unused0]:1"]
