"""The answers to the derived operations, for a library that gives only IDs and decoded text."""

import codecs
from collections.abc import Callable

from tokconform.core.model import Answer, Status, well_formed
from tokconform.core.offset_units import own_bytes
from tokconform.core.operations import Op, parse_ids, spell_ids
from tokconform.expected.undefined import undefined
from tokconform.vocabularies import Vocabulary
from tokref import VocabularyError
from tokref.postprocess import BARE_PAIR, PostProcessor, padded


def derived_answer(
    vocabulary: Vocabulary, op: Op, data: bytes, ask: Callable[[Op, bytes], Answer]
) -> Answer:
    """`ask` gives the library's answer to one of the operations that it can be asked."""
    if op is Op.DECODE_PLAIN:
        return ask(Op.DECODE_TEXT, spell_ids(vocabulary.without_special(parse_ids(data))))
    if op is Op.DECODE_AFTER:
        prompt, ids = op.takes.arguments(data)
        return _after(*(ask(Op.DECODE, spell_ids(some)) for some in (prompt, prompt + ids)))
    if op is Op.ENCODE_OFFSETS and vocabulary.authority != "tiktoken":
        return undefined(f"{vocabulary.judge} has no offsets like those of tokenizers")
    encoder = Op.ENCODE_WRAPPED if op is Op.ENCODE_BATCH else Op.ENCODE_SPECIAL
    answers = [ask(encoder, text) for text in op.takes.texts(data)]
    if failed := [answer for answer in answers if not answer.ok]:
        return failed[0]
    texts = [answer.ids for answer in answers]
    if op is Op.ENCODE_BATCH:
        return Answer(
            Status.OK, op.gives.from_python(padded(texts, op.takes.arguments(data)[1]), True)
        )
    try:
        result = _result(vocabulary, op, texts, op.takes.limit(data))
    except VocabularyError:
        return undefined("the file does not say how to wrap a pair")
    return Answer(Status.OK, op.gives.from_python(result, True))


def _after(prompt: Answer, whole: Answer) -> Answer:
    """The bytes that the further IDs add, from the start of a character that they finish."""
    if not (prompt.ok and whole.ok):
        return whole if prompt.ok else prompt
    if not (well_formed(whole.data) and whole.data.startswith(prompt.data)):
        return undefined("the library's text does not go on from the prompt's")
    _, finished = codecs.utf_8_decode(prompt.data, "strict", False)
    return Answer(Status.OK, whole.data[finished:].hex().encode())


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
