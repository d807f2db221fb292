"""Spans, cuts, pairs and plain text, for a library that gives only IDs and decoded text."""

from collections.abc import Callable

from tokconform.core.model import Answer, Status
from tokconform.core.offset_units import own_bytes
from tokconform.core.operations import Op, parse_ids, spell_ids
from tokconform.expected.undefined import undefined
from tokconform.vocabularies import Vocabulary
from tokref import VocabularyError
from tokref.postprocess import BARE_PAIR, PostProcessor


def derived_answer(
    vocabulary: Vocabulary, op: Op, data: bytes, ask: Callable[[Op, bytes], Answer]
) -> Answer:
    """`ask` gives the library's answer to one of the operations that it can be asked."""
    if op is Op.DECODE_PLAIN:
        return ask(Op.DECODE_TEXT, spell_ids(vocabulary.without_special(parse_ids(data))))
    if op is Op.ENCODE_OFFSETS and vocabulary.authority != "tiktoken":
        return undefined(f"{vocabulary.judge} has no offsets like those of tokenizers")
    answers = [ask(Op.ENCODE_SPECIAL, text) for text in op.takes.texts(data)]
    if failed := [answer for answer in answers if not answer.ok]:
        return failed[0]
    texts = [answer.ids for answer in answers]
    try:
        result = _result(vocabulary, op, texts, op.takes.limit(data))
    except VocabularyError:
        return undefined("the file does not say how to wrap a pair")
    return Answer(Status.OK, op.gives.from_python(result, True))


def _result(vocabulary: Vocabulary, op: Op, texts: list[list[int]], limit: int) -> object:
    if op is Op.ENCODE_OFFSETS:
        return own_bytes(texts[0], vocabulary.tokens)
    reference = vocabulary.reference
    if op is Op.ENCODE_TRUNCATED:
        before, after = reference.wrapper if reference else ((), ())
        return [*before, *texts[0][: limit - len(before) - len(after)], *after]
    pairing = reference.pairing if reference else PostProcessor(BARE_PAIR)
    first, second = texts
    return pairing.join(*(pairing.cut_pair(first, second, limit) if limit else (first, second)))
