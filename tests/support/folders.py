"""Small model folders, saved by the real libraries, and the edits that break them."""

import io
import json
from functools import cache

from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

from support import vocab
from tokconform.vocabularies import hub

TEXT = ["Hello world, hello there. It's a fine day in 2019, and THE other  cats sat here!"] * 3
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}{{ eos_token }}{% endfor %}"
)
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
BERT_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def write(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


def read(folder, name):
    return json.loads((folder / name).read_text())


def edit(folder, name, **values):
    write(folder, name, read(folder, name) | values)


def chat_model(folder):
    """A byte-level BPE with every file that a chat model has."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=300, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(TEXT, trainer)
    write(folder, "tokenizer.json", tokenizer.to_str())
    tokenizer.model.save(str(folder))
    roles = {"bos_token": "<|im_start|>", "eos_token": "<|im_end|>"}
    listed = {str(t.pop("id")): t for t in read(folder, "tokenizer.json")["added_tokens"]}
    settings = {"tokenizer_class": "GPT2Tokenizer", "chat_template": TEMPLATE}
    write(folder, "tokenizer_config.json", {**settings, **roles, "added_tokens_decoder": listed})
    write(folder, "special_tokens_map.json", roles)
    ids = {"bos_token_id": 1, "eos_token_id": 2}
    size = tokenizer.get_vocab_size()
    write(folder, "config.json", {"model_type": "gpt2", "vocab_size": size, **ids})
    write(folder, "generation_config.json", ids)
    return folder


def cased_bert(folder):
    words = ["Hello", "hello", "World", "world", "The", "the", "It", "H", "a", "##a", "##s", ","]
    tokens = [*BERT_SPECIAL, *words]
    tokenizer = Tokenizer(models.WordPiece({t: n for n, t in enumerate(tokens)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.add_special_tokens(BERT_SPECIAL)
    write(folder, "tokenizer.json", tokenizer.to_str())
    write(folder, "vocab.txt", "\n".join(tokens) + "\n")
    write(folder, "tokenizer_config.json", {"do_lower_case": False})
    write(folder, "config.json", {"model_type": "bert", "vocab_size": len(tokens)})
    return folder


@cache
def unigram_model(size=40):
    import sentencepiece

    saved = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXT), model_writer=saved, vocab_size=size, hard_vocab_limit=False,
        character_coverage=1.0, minloglevel=2, num_threads=1,
    )  # fmt: skip
    return saved.getvalue()


def fairseq_model(folder, with_json=True):
    """As XLM-R: its class numbers the pieces from one more than the .model file does."""
    from transformers import AutoTokenizer

    write(folder, "config.json", {"model_type": "xlm-roberta"})
    (folder / "sentencepiece.bpe.model").write_bytes(unigram_model())
    if with_json:
        built = AutoTokenizer.from_pretrained(folder).backend_tokenizer
        write(folder, "tokenizer.json", built.to_str())
    return folder


@cache
def downloaded(short_name):
    return hub.fetch(hub.Address(vocab(short_name)))


def without_json(short_name, folder):
    """A real model's folder, less its tokenizer.json."""
    for path in downloaded(short_name).iterdir():
        if path.name != "tokenizer.json":
            (folder / path.name).symlink_to(path)
    return folder
