r"""Google's sentencepiece, the authority for a .model file.

Mistral v1 exists as a `.model` and in two forms of `tokenizer.json`. One has `Prepend` and
`Replace` normalizers, and is the form that tokconform writes. The other has `Metaspace` with
`first`.

| Input | sentencepiece | `Prepend` | `Metaspace` |
|---|---|---|---|
| `" Hello"` | 28705 22557 | 28705 22557 | 22557 |
| `"a</s>b"` | 264 700 28713 28767 28726 | 264 2 287 | 264 2 28726 |

| IDs | Tokens | sentencepiece | tokenizers | Reference |
|---|---|---|---|---|
| 100 231 | `<0x61>` `<0xE4>` | `"a\ufffd"` | `"\ufffd\ufffd"` | `"a\ufffd"` |
| 35 100 | `<0x20>` `<0x61>` | `" a"` | `"a"` | `" a"` |
| 1 22557 | `<s>` `▁Hello` | `"Hello"` | `"<s> Hello"` | `"<s> Hello"` |
| 0 | `<unk>` | `" ⁇ "` | `"<unk>"` | `"<unk>"` |

In the last two rows, the reference departs from sentencepiece on purpose, because the protocol asks
for special tokens to be spelled out. With a `.model`, cases like these four are `undefined`, and so
is encoding that would recognise a control token. Ill-formed byte tokens are judged where both
libraries and the Unicode standard agree, as on a lone stray byte.

For Unigram, the two libraries apply the character map and round sums differently:

| Model | Input | sentencepiece | tokenizers | Why |
|---|---|---|---|---|
| T5 | `"ggggg"` | `▁` `g` `gg` `gg` | `▁` `gg` `gg` `g` | Rounding decides a tie. |
| T5 | `"</s>"` | `▁` `<` `/` `s` `>` | `</s>` | Only tokenizers matches control tokens. |
| XLM-R | `"ª\u0301"` | `▁á` | `▁a` | The longest key, or the shortest. |
| XLM-R | `"e\u0323\u0302"` | `▁` `ệ` | `▁` `ẹ` | The same. |
| XLM-R | `"\u1100\u1161"` | `▁가` | the jamo, not composed | The cluster has 6 bytes. |
| XLM-R | `"\x85"` | `▁` U+0085 | nothing | The `tokenizer.json` splits at White_Space. |

XLM-R's `tokenizer.json` numbers the ordinary pieces one higher than its `.model`. sentencepiece
0.2.1 does not rebase its sums, so on texts of many thousands of characters it can differ from
0.2.3. The reference follows 0.2.3, and either answer passes. A `.model` does not say which tokens
go around a text, so `encode_wrapped` is judged only for BPE without a character map, as in Llama
and Mistral.

Offsets are not judged for a `.model`, because sentencepiece counts them differently. A character
that several tokens share is in the span of the last alone, a prefix that is a token by itself has
an empty span, and squeezed spaces belong to the next token.
"""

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
