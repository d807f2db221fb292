"""The parts of sentencepiece_model.proto that the reference needs, for the protobuf library.

The generated classes come only with the `sentencepiece` package, which is an oracle.
"""

import re
from functools import cache
from typing import Any

from tokref.errors import VocabularyError
from tokref.formats.files import damaged

UNIGRAM, BPE = 1, 2  # values of `model_type`
_FIELD_HEADER = re.compile(rb".([\x80-\xff]{0,4}[\x00-\x7f])", re.DOTALL)

# Each field's number, its type (a scalar or one of these messages), and its default if it has one.
# Strings are declared as bytes and enums as numbers, so that a damaged value is seen, not dropped.
_MESSAGES: dict[str, dict[str, tuple[int, str, str | None]]] = {
    "ModelProto": {
        "pieces": (1, "SentencePiece", None),
        "trainer_spec": (2, "TrainerSpec", None),
        "normalizer_spec": (3, "NormalizerSpec", None),
        "denormalizer_spec": (5, "NormalizerSpec", None),
    },
    "SentencePiece": {
        "piece": (1, "bytes", None),
        "score": (2, "float", None),
        "type": (3, "int32", "1"),
    },
    "TrainerSpec": {
        "model_type": (3, "int32", str(UNIGRAM)),
        "treat_whitespace_as_suffix": (24, "bool", None),
        "byte_fallback": (35, "bool", None),
        "bos_piece": (46, "bytes", None),
        "eos_piece": (47, "bytes", None),
    },
    "NormalizerSpec": {
        "name": (1, "bytes", None),
        "precompiled_charsmap": (2, "bytes", None),
        "add_dummy_prefix": (3, "bool", "true"),
        "remove_extra_whitespaces": (4, "bool", "true"),
        "escape_whitespaces": (5, "bool", "true"),
    },
}


def parse(data: bytes) -> Any:
    """Return the ModelProto that `data` holds."""
    from google.protobuf.message import DecodeError

    try:
        return _model_class().FromString(data)
    except DecodeError:
        raise _first_damage(data) from None


def _first_damage(data: bytes) -> VocabularyError:
    """The library does not say where it failed, so the file is given to it a field at a time."""
    from google.protobuf.message import DecodeError

    at = pieces = 0
    # Each field is a tag of one byte, a length in groups of 7 bits, and that many bytes.
    while header := _FIELD_HEADER.match(data, at):
        stop = header.end() + sum((byte & 0x7F) << 7 * n for n, byte in enumerate(header[1]))
        try:
            pieces += len(_model_class().FromString(data[at:stop]).pieces)
        except DecodeError:
            break
        at = stop
    return damaged(at, f"the field after {pieces:,} pieces is malformed or cut short")


def serialize(**fields: object) -> bytes:
    """Return a ModelProto with these fields. A message inside it is given as a dict."""
    return bytes(_model_class()(**fields).SerializeToString())


@cache
def _model_class() -> Any:
    from google.protobuf import descriptor_pb2, message_factory  # slow to import, seldom needed

    file = descriptor_pb2.FileDescriptorProto(name="sentencepiece_model.proto")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, kind, default) in fields.items():
            message.field.add(
                name=name,
                number=number,
                label="LABEL_REPEATED" if name == "pieces" else "LABEL_OPTIONAL",
                type="TYPE_MESSAGE" if kind in _MESSAGES else f"TYPE_{kind.upper()}",
                type_name=kind if kind in _MESSAGES else None,
                default_value=default,
            )
    return message_factory.GetMessages([file])["ModelProto"]
