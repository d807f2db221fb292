"""Google's sentencepiece, the authority for a .model file."""

from typing import Any

from tokconform.core.operations import Op
from tokconform.targets.libraries.base import LibraryTarget
from tokconform.vocabularies import Vocabulary
from tokconform.vocabularies.derived import renumbered
from tokref import formats
from tokref.formats.sentencepiece import NFC, without_nfc


def applies(vocabulary: Vocabulary) -> bool:
    return vocabulary.authority == "sentencepiece" or bool(vocabulary.sibling("sentencepiece"))


def load(vocabulary: Vocabulary) -> LibraryTarget:
    import sentencepiece

    foreign = vocabulary.authority != "sentencepiece"
    path = vocabulary.followed_as("sentencepiece")
    if foreign and (beside := vocabulary.sibling("sentencepiece")):
        path = renumbered(beside, vocabulary.ids)
    composes = False
    if path:
        proto = path.read_bytes()
    else:
        reference = vocabulary.require_reference("Converting to a SentencePiece model")
        (proto,) = formats.write(without_nfc(reference), "sentencepiece").values()
        composes = NFC in reference.normalizers
    processor = sentencepiece.SentencePieceProcessor(model_proto=proto)
    reserved = {
        n for n in range(len(processor)) if processor.IsControl(n) or processor.IsUnknown(n)
    }

    def decode(ids: list[int]) -> Any:
        if reserved.intersection(ids):
            raise NotImplementedError  # it cannot spell these out
        return processor.decode(ids)

    def encode_composed(text: str) -> Any:
        from tokenizers import normalizers

        return processor.encode(normalizers.NFC().normalize_str(text))

    encode = encode_composed if composes else processor.encode
    return LibraryTarget({Op.ENCODE: encode, Op.DECODE_TEXT: decode})
