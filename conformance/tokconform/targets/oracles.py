"""The real libraries as targets: tiktoken, tokenizers, transformers and sentencepiece."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from tokconform.model import Answer, CheckError, Status
from tokconform.operations import Op
from tokconform.storage import cache_dir, write_atomically
from tokconform.targets.base import Functions, Patience
from tokconform.vocabularies import Vocabulary
from tokref import Tokenizer, VocabularyError, bytelevel, formats
from tokref.formats import convert
from tokref.formats.files import as_text
from tokref.formats.ranks import serialize

Operations = Mapping[Op, Callable[[Any], Any]]

ORACLES = ("tiktoken", "tokenizers", "transformers", "sentencepiece")
_stderr_lock = threading.RLock()


class Oracle(Functions):
    def __init__(self, functions: Operations, unspeakable: Sequence[str] = ()) -> None:
        super().__init__(functions, trusted=True)
        self.unspeakable = [text.encode() for text in unspeakable]

    def ask(
        self, op: Op, inputs: Sequence[bytes], patience: Patience, likely: Sequence[Answer] = ()
    ) -> list[Answer]:
        with _quiet():
            return super().ask(op, inputs, patience)

    def answer(self, op: Op, data: bytes) -> Answer:
        if self.unspeakable and op is not Op.ENCODE and any(t in data for t in self.unspeakable):
            return Answer(Status.UNSUPPORTED)
        return super().answer(op, data)


@contextmanager
def _quiet() -> Iterator[None]:
    """Rust prints its panics straight to the descriptor, before Python can catch them."""
    with _stderr_lock, open(os.devnull, "w") as null:
        sys.stderr.flush()
        saved = os.dup(2)
        os.dup2(null.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def applicable(vocabulary: Vocabulary) -> list[str]:
    """The oracles that can read this vocabulary, or a file that came with it."""
    authority = vocabulary.authority
    ranks = authority == "tiktoken" and vocabulary.reference is not None
    folder = vocabulary.folder()
    configured = folder and any(
        (folder / name).is_file() for name in ("tokenizer_config.json", "config.json")
    )
    ranked_from_zero = ranks and vocabulary.source and vocabulary.source.format != "tekken"
    applies = {
        "tiktoken": authority == "tiktoken",
        "tokenizers": authority == "tokenizers" or ranks or vocabulary.sibling("tokenizer.json"),
        "transformers": configured or ranked_from_zero,
        "sentencepiece": authority == "sentencepiece" or vocabulary.sibling("sentencepiece"),
    }
    return [name for name in ORACLES if applies[name]]


@lru_cache(maxsize=4)
def open_oracle(name: str, vocabulary: Vocabulary) -> Oracle:
    # Forked workers are the parallelism here, and a backtrace is no use in a report.
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("RUST_BACKTRACE", "0")
    opener = {
        "tiktoken": _open_tiktoken,
        "tokenizers": _open_tokenizers,
        "transformers": _open_transformers,
        "sentencepiece": _open_sentencepiece,
    }[name]
    try:
        with _quiet(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return opener(vocabulary)
    except (CheckError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a Rust panic is not an Exception
        reason = " ".join(str(error).split())[:300]
        raise CheckError(f"{name} cannot load {vocabulary.name}: {reason}") from None


def tiktoken_operations(encoding: Any) -> Operations:
    specials = set(encoding.special_tokens_set)
    return {
        Op.ENCODE: encoding.encode_ordinary,
        Op.ENCODE_SPECIAL: lambda text: encoding.encode(
            text, allowed_special=specials, disallowed_special=()
        ),
        Op.DECODE: encoding.decode_bytes,
        Op.DECODE_TEXT: encoding.decode,
    }


def tokenizers_operations(tokenizer: Any) -> Operations:
    # Saved truncation and padding shape a batch; they are no part of tokenizing.
    tokenizer.no_truncation()
    tokenizer.no_padding()

    def encoder(as_text: bool, wrap: bool) -> Callable[[str], Any]:
        def encode(text: str) -> Any:
            tokenizer.encode_special_tokens = as_text
            return tokenizer.encode_batch_fast([text], add_special_tokens=wrap)[0].ids

        return encode

    return {
        Op.ENCODE: encoder(as_text=True, wrap=False),
        Op.ENCODE_SPECIAL: encoder(as_text=False, wrap=False),
        Op.ENCODE_WRAPPED: encoder(as_text=False, wrap=True),
        Op.DECODE_TEXT: lambda ids: tokenizer.decode(ids, skip_special_tokens=False),
    }


def transformers_operations(tokenizer: Any) -> Operations:
    def encoder(as_text: bool, wrap: bool) -> Callable[[str], Any]:
        return lambda text: tokenizer.encode(
            text, add_special_tokens=wrap, split_special_tokens=as_text
        )

    return {
        Op.ENCODE: encoder(as_text=True, wrap=False),
        Op.ENCODE_SPECIAL: encoder(as_text=False, wrap=False),
        Op.ENCODE_WRAPPED: encoder(as_text=False, wrap=True),
        Op.DECODE_TEXT: tokenizer.decode,
    }


def _ranks_and_pattern(vocabulary: Vocabulary) -> tuple[Tokenizer, str]:
    if vocabulary.outline and vocabulary.outline.ranks:
        return vocabulary.outline.ranks, vocabulary.outline.pattern
    reference = vocabulary.require_reference("Converting to ranks")
    convert.require_plain(reference, "tiktoken")
    pattern = convert.sole_pattern(reference)
    assert pattern
    if vocabulary.authority != "tiktoken" and not convert.family_of(pattern):
        raise VocabularyError("its pattern is written for another regex engine.")
    return replace(reference, model=convert.as_ranks(reference)), pattern.source


def _open_tiktoken(vocabulary: Vocabulary) -> Oracle:
    import tiktoken

    ranks, pattern = _ranks_and_pattern(vocabulary)
    encoding = tiktoken.Encoding(
        vocabulary.name,
        pat_str=pattern,
        mergeable_ranks={bytelevel.unspell(t): rank for t, rank in ranks.model.vocab.items()},
        special_tokens={token.content: token.id for token in ranks.added},
    )
    return Oracle(tiktoken_operations(encoding))


def _open_tokenizers(vocabulary: Vocabulary) -> Oracle:
    import tokenizers

    native = vocabulary.source and vocabulary.source.format == "tokenizer.json"
    # A file that came with the model is compared too, but never taken for the authority.
    foreign = vocabulary.authority != "tokenizers"
    path = vocabulary.sibling("tokenizer.json") if native or foreign else None
    # tokenizer.json cannot give one ID two spellings, as o200k_harmony does.
    firsts = {token.id: token for token in reversed(vocabulary.added)}
    aliases = [] if path else [t.content for t in vocabulary.added if firsts[t.id] is not t]
    if aliases and vocabulary.reference:
        reference = replace(vocabulary.reference, added=tuple(firsts.values()))
        vocabulary = replace(vocabulary, reference=reference, key=vocabulary.key + "-unaliased")
    text = as_text((path or vocabulary.files("tokenizer.json")[0]).read_bytes())
    return Oracle(tokenizers_operations(tokenizers.Tokenizer.from_str(text)), aliases)


def _open_transformers(vocabulary: Vocabulary) -> Oracle:
    import transformers

    if folder := vocabulary.folder():
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            str(folder), trust_remote_code=False, local_files_only=True
        )
        return Oracle(transformers_operations(tokenizer))
    from transformers.convert_slow_tokenizer import TikTokenConverter

    # What transformers' convert_tiktoken_to_fast does, less its detour through blobfile.
    ranks, pattern = _ranks_and_pattern(vocabulary)
    converter = TikTokenConverter(
        vocab_file=str(_clean_rank_file(vocabulary, ranks)),
        pattern=pattern,
        extra_special_tokens={token.content: token.id for token in ranks.added},
    )
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=converter.converted())
    return Oracle(transformers_operations(tokenizer))


def _clean_rank_file(vocabulary: Vocabulary, ranks: Tokenizer) -> Path:
    """tiktoken's loader caches by path, so the path must change with the content."""
    path = cache_dir() / "vocabularies" / f"{vocabulary.sha256}.tiktoken"
    if not path.is_file():
        write_atomically(path, serialize(ranks.model.vocab))
    return path


def _open_sentencepiece(vocabulary: Vocabulary) -> Oracle:
    import sentencepiece

    native = vocabulary.source and vocabulary.source.format == "sentencepiece"
    foreign = vocabulary.authority != "sentencepiece"
    if path := vocabulary.sibling("sentencepiece") if native or foreign else None:
        proto = path.read_bytes()
    else:
        reference = vocabulary.require_reference("Converting to a SentencePiece model")
        (proto,) = formats.write(reference, "sentencepiece").values()
    processor = sentencepiece.SentencePieceProcessor(model_proto=proto)
    reserved = {
        n for n in range(len(processor)) if processor.IsControl(n) or processor.IsUnknown(n)
    }

    def decode(ids: list[int]) -> Any:
        if reserved.intersection(ids):
            raise NotImplementedError  # it cannot spell these out
        return processor.decode(ids)

    return Oracle({Op.ENCODE: processor.encode, Op.DECODE_TEXT: decode})
