"""Small models of each family, on which offsets, pairs and limits have something to get wrong."""

import string

from tokenizers import (
    AddedToken,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
)

import tokconform
from tokconform.core.operations import Op
from tokconform.system.storage import cache_dir, write_atomically
from tokconform.vocabularies import Spec
from tokref import bytelevel

WORDS = ["un", "believ", "ably", "token", "information", "the", "hello"]
LETTERS = [*string.ascii_lowercase, *string.digits]


def _numbered(tokens):
    return {token: n for n, token in enumerate(dict.fromkeys(tokens))}


def _bert():
    pieces = [*LETTERS, *WORDS, "ж", "\u2044"]
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    vocab = _numbered([*special, *pieces, *(f"##{p}" for p in pieces), *string.punctuation, "中"])
    tokenizer = Tokenizer(models.WordPiece(vocab, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.add_special_tokens(special)
    return tokenizer


def _roberta():
    merges = [*(("Ġ", letter) for letter in LETTERS), ("Ã", "©"), ("t", "h"), ("th", "e")]
    special = ["<s>", "<pad>", "</s>"]
    vocab = _numbered([*special, *bytelevel.ALPHABET, *map("".join, merges)])
    tokenizer = Tokenizer(models.BPE(vocab, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(
        ("</s>", 2), ("<s>", 0), add_prefix_space=False
    )
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([*special, AddedToken("<mask>", lstrip=True)])
    tokenizer.add_tokens(["<note>", "<code>"])
    return tokenizer


def _t5():
    special = ["<pad>", "</s>", "<unk>"]
    pieces = ["▁", *LETTERS, *WORDS, *(f"▁{letter}" for letter in LETTERS), *"é.,!"]
    scored = [(token, 0.0) for token in special] + [(p, -5 - n / 64) for n, p in enumerate(pieces)]
    tokenizer = Tokenizer(models.Unigram(scored, unk_id=2))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        single="$A </s>", pair="$A </s> $B </s>", special_tokens=[("</s>", 1)]
    )
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.add_special_tokens([*special, AddedToken("<mask>", lstrip=True)])
    return tokenizer


BUILDERS = {"bert": _bert, "roberta": _roberta, "t5": _t5}


def small(family):
    """The tokenizer.json of one of them, as a vocabulary."""
    path, content = (
        cache_dir() / "homes" / f"small-{family}.json",
        library(family).to_str().encode(),
    )
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)
    return Spec(str(path))


def library(family):
    return BUILDERS[family]()


class Port:
    """The library behind methods of the protocol's names, so that a subclass can get one wrong."""

    offsets = "chars"

    def __init__(self, family):
        self.library = library(family)

    def encoded(self, *texts, limit=0, wrap=True, **cutting):
        self.library.no_truncation()
        if limit:
            self.library.enable_truncation(limit, **cutting)
        return self.library.encode(*texts, add_special_tokens=wrap)

    def encode_special(self, text):
        return self.encoded(text, wrap=False).ids

    def encode_wrapped(self, text):
        return self.encoded(text).ids

    def encode_offsets(self, text):
        found = self.encoded(text, wrap=False)
        return [(n, *span) for n, span in zip(found.ids, found.offsets, strict=True)]

    def encode_truncated(self, text, limit):
        return self.encoded(text, limit=limit).ids

    def encode_pair(self, first, second, limit):
        found = self.encoded(first, second, limit=limit)
        return list(zip(found.ids, found.type_ids, strict=True))

    def decode_text(self, ids):
        return self.library.decode(ids, skip_special_tokens=False)

    def decode_plain(self, ids):
        return self.library.decode(ids, skip_special_tokens=True)

    def decode_after(self, prompt, ids):
        return self.decode_text(prompt + ids)[len(self.decode_text(prompt).rstrip("\ufffd")) :]

    def encode_batch(self, texts, side):
        rows = [[(n, 1) for n in self.encode_wrapped(text)] for text in texts]
        pads = [[(1, 0)] * (max(map(len, rows)) - len(row)) for row in rows]
        return map(list.__add__, *((pads, rows) if side == "left" else (rows, pads)))


CORPUS_OF = {
    Op.ENCODE_OFFSETS: "offsets",
    Op.ENCODE_TRUNCATED: "truncation",
    Op.ENCODE_PAIR: "text-pairs",
    Op.DECODE_PLAIN: "skip-special",
    Op.DECODE_AFTER: "after-prompt",
    Op.ENCODE_BATCH: "batches",
}
CORPORA = list(CORPUS_OF.values())


def checked(family, port, *corpora, **options):
    """The report on these corpora at `quick`, or on all of the derived operations'."""
    corpus = list(corpora or CORPORA)
    return tokconform.check(
        small(family).name, python=port, level="quick", corpus=corpus, **options
    )
