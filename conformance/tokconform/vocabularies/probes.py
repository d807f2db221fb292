"""Probe vocabularies: small generated ones that show what a real vocabulary hides.

A probe keeps its parent's pipeline, which a port may have built in, and changes only what the
port reads from the file.
"""

import json
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count, product

from tokconform.core.model import CheckError
from tokconform.system.storage import digest
from tokconform.vocabularies import word_probes
from tokconform.vocabularies.vocabulary import Vocabulary
from tokref import Tokenizer, VocabularyError, bytelevel
from tokref.added import AddedToken
from tokref.formats import convert, sentencepiece, tokenizer_json, vocab_merges, vocab_txt
from tokref.formats.sentencepiece import Kind, Piece
from tokref.models.bpe import BPE, MergeListBPE, RankBPE, ScoreBPE
from tokref.models.unigram import Unigram
from tokref.models.wordpiece import WordPiece
from tokref.normalize import SPACE_MARK
from tokref.patterns import families

MERGE_LISTS = frozenset({"tokenizer.json", "vocab-merges", "gguf", "fastgpt"})
WITH_SPECIALS = frozenset({"tokenizer.json", "gguf", "sentencepiece"})
ANY = MERGE_LISTS | WITH_SPECIALS | {"tiktoken", "llmc", "llama2c", "vocab.txt"}
JSON = frozenset({"tokenizer.json"})
WORD_MODELS = (WordPiece, Unigram)
EVERY_MODEL = (BPE, *WORD_MODELS)

# "ab" and "bc" compete for the b, "aaa" has two ways to form, and "aba" and "cbb" come before
# their own halves.
TANGLED = (
    "bc", "aba", "ab", "aa", "cbb", "aaa", "bb", "ca", "cc", "abc", "aaaa", "bab", "ccb", "cb",
    "abab", "caa", "bbb", "ac", "acb", "##", "#!", "###", " a", " ab", "  ", " #", " ##",
)  # fmt: skip
UNFORMED = ("cba", "bac", "baba", " cab")  # tokens that no merge forms
FLAGGED = {
    "<left>": {"lstrip": True},
    "<right>": {"rstrip": True},
    "<both>": {"lstrip": True, "rstrip": True},
    "cab": {"single_word": True, "special": False},
    "<x": {"special": False},
    "<xy>": {},
    "<xy>z": {"special": False},
    "y>zz": {"special": False, "normalized": True},
    "<\uff5c\u015d+\uff5c>": {},
    "[.*]": {"special": False},
}


@dataclass(frozen=True)
class Probe:
    shows: str
    formats: frozenset[str]  # those that can hold it, with one meaning
    corpora: tuple[str, ...] = ("vocabulary", "merges", "words")
    byte_level_only: bool = True  # of BPE models
    models: tuple[type, ...] = (BPE,)


PROBES = {
    "boundaries": Probe(
        "every piece boundary, and letter against number", ANY, ("adversarial", "short", "sweep")
    ),
    "ties": Probe(
        "ties, competing merges, merges whose parts are formed later, and merges that begin with #",
        ANY,
        byte_level_only=False,
        models=(BPE, Unigram),
    ),
    "whole-piece": Probe("tokens found only by looking up a whole piece", JSON | {"tiktoken"}),
    "listed-merges": Probe("tokens that a merge list never forms", MERGE_LISTS),
    "merge-order": Probe("merges out of ID order", MERGE_LISTS, byte_level_only=False),
    "id-gaps": Probe("gaps in IDs, and IDs above 65,535", JSON | {"tiktoken", "vocab-merges"}),
    "long-tokens": Probe("very long tokens", ANY, byte_level_only=False, models=EVERY_MODEL),
    "added-tokens": Probe(
        "added-token flags",
        JSON,
        ("added-tokens", "offsets", "skip-special"),
        byte_level_only=False,
        models=EVERY_MODEL,
    ),
    "merges-as-pairs": Probe("merges written as arrays", JSON, byte_level_only=False),
    "no-header": Probe("merges.txt without its first line", frozenset({"vocab-merges"})),
    "dead-ends": Probe(
        "longest matches after which no token fits, and unusual lines in vocab.txt",
        ANY,
        models=(WordPiece,),
    ),
    "characters": Probe(
        "normalized characters that the real vocabulary has no token for",
        ANY,
        ("normalization",),
        models=WORD_MODELS,
    ),
    "special-ids": Probe(
        "the unknown token, BOS and EOS at other IDs",
        ANY,
        ("words", "added-tokens", "text-pairs"),
        models=WORD_MODELS,
    ),
}


def applicable(parent: Vocabulary, formats: Iterable[str]) -> list[str]:
    """The probes for a port that reads its vocabulary in these formats."""
    formats, reference = set(formats), parent.reference
    if not reference or not formats:
        return []
    model = reference.model
    fitting = [n for n, p in PROBES.items() if isinstance(model, p.models) and formats <= p.formats]
    if isinstance(model, WORD_MODELS):
        return fitting if _reads_its_own_tokens(parent, formats) else []
    if sentencepiece.character_map_of(reference):
        return []
    if isinstance(model, MergeListBPE) and (model.prefix or model.suffix):
        return []
    if not formats & WITH_SPECIALS and any(not token.special for token in reference.added):
        return []  # the port has these built in, with IDs that a probe cannot keep
    if isinstance(model, ScoreBPE) and formats - JSON:
        return ["ties", "long-tokens"] if not formats & JSON else []
    return [name for name in fitting if model.byte_level or not PROBES[name].byte_level_only]


def _reads_its_own_tokens(parent: Vocabulary, formats: set[str]) -> bool:
    """False where a port must have built in what its file lacks, or numbers otherwise."""
    if "vocab.txt" in formats:
        return {token.content for token in parent.added} <= {*vocab_txt.ROLES.values()}
    as_published = parent.authority == "sentencepiece" and parent.followed == parent.source
    return as_published or "sentencepiece" not in formats


def _probe_tokenizer(base: Tokenizer, name: str, formats: Sequence[str]) -> Tokenizer:
    if isinstance(base.model, WORD_MODELS):
        return word_probes.build(base, name, _flagged() if name == "added-tokens" else [])
    if isinstance(base.model, ScoreBPE) and "tokenizer.json" not in formats:
        return _scored(base, _tokens(base, name, formats))
    return _merged(base, name, formats)


def _flagged() -> list[AddedToken]:
    return [AddedToken(text, 0, **flags) for text, flags in FLAGGED.items()]


def build(parent: Vocabulary, name: str, formats: Sequence[str]) -> Vocabulary:
    if name not in PROBES:
        raise CheckError(f"There is no probe {name!r}. See `tokconform list vocabularies`.")
    base = parent.require_reference("A probe vocabulary")
    if not isinstance(base.model, PROBES[name].models):
        models = " and ".join(model.__name__ for model in PROBES[name].models)
        raise CheckError(f"The {name} probe is for {models}, and {parent.name} has another model.")
    try:
        tokenizer = _probe_tokenizer(base, name, formats)
    except VocabularyError as error:
        raise CheckError(f"The {name} probe cannot be built. {error}") from None
    respell: dict[str, dict[str, Callable[[bytes], bytes]]] = {
        "merges-as-pairs": {"tokenizer.json": _as_pairs},
        "no-header": {"merges.txt": lambda data: data.removeprefix(vocab_merges.HEADER.encode())},
    }
    return Vocabulary(
        name=f"{parent.name}/probe:{name}",
        sha256="",
        key=digest(parent.key, name, sorted(formats)),
        authority=tokenizer.authority,
        reference=tokenizer.at_unicode(parent.unicode) if parent.unicode else tokenizer,
        unicode=parent.unicode,
        native=replace(tokenizer, normalizers=parent.native.normalizers) if parent.native else None,
        in_format_2=parent.in_format_2,
        nfc_first=parent.nfc_first,
        probe_of=parent.name,
        corpora=PROBES[name].corpora,
        respell=respell.get(name, {}),
    )


def _tokens(base: Tokenizer, name: str, formats: Sequence[str]) -> list[str]:
    """The tokens longer than one symbol, spelled, in the order in which they merge."""
    if name == "boundaries":
        return _edge_pairs(base)
    texts = list(TANGLED)
    if name == "long-tokens":
        longest = 128 if "llmc" in formats else 1024
        texts = [char * 2**n for n in range(1, 11) for char in "a= " if 2**n <= longest]
        texts += ["a" * (longest + longest // 2)]
    elif name in ("whole-piece", "listed-merges"):
        texts += UNFORMED
    if base.model.byte_level:
        return [bytelevel.spell(text.encode()) for text in texts]
    spanning = ["a ", "a a", "\r\r"] if name == "ties" else []
    return [text.replace(" ", SPACE_MARK) for text in texts + spanning]


def _edge_pairs(base: Tokenizer) -> list[str]:
    """A token for each byte that can end a character, followed by each that can begin one."""
    pairs = [bytes(pair) for pair in product(range(0xC0), [*range(0x80), *range(0xC2, 0xF5)])]
    pattern = convert.sole_pattern(base)
    if pattern and pattern.source == families.CL100K:
        # cl100k's earlier pattern cuts after a newline in trailing white space. Its IDs are the
        # same on the real vocabulary, so a port may rightly use it.
        space_starts = b" \t\v\f\xc2\xe1\xe2\xe3"
        pairs = [pair for pair in pairs if not (pair[0] in b"\r\n" and pair[1] in space_starts)]
    random.Random(0).shuffle(pairs)
    return [bytelevel.spell(pair) for pair in pairs]


def _merged(base: Tokenizer, name: str, formats: Sequence[str]) -> Tokenizer:
    """A probe that merges by rank or by list, as the formats call for."""
    byte_level = base.model.byte_level
    longer = _tokens(base, name, formats)
    symbols = list(bytelevel.ALPHABET) if byte_level else _marked_symbols()
    specials = [token for token in base.added if token.special][:8]
    # A rank file says nothing of special tokens, so the port keeps its parent's, at their IDs.
    reserved = {token.id for token in base.added} if "tiktoken" in formats else set()
    ids = (n for n in count() if n not in reserved)
    ranks = RankBPE(vocab={token: next(ids) for token in [*symbols, *longer]})
    vocab = dict(ranks.vocab)
    if name in ("merge-order", "listed-merges"):
        vocab = dict(
            zip(vocab, random.Random(0).sample([*vocab.values()], len(vocab)), strict=True)
        )
    elif name == "id-gaps":
        spread = (n for n in count(65_500, 3) if n not in reserved)
        vocab |= {token: next(spread) for token in longer}
    ids = (n for n in count(max(vocab.values()) + 1) if n not in reserved)
    if not WITH_SPECIALS.issuperset(formats):
        keeps_end = "tiktoken" not in formats
        specials = [AddedToken(vocab_merges.END_OF_TEXT, 0)] if keeps_end else []
    if name == "added-tokens":
        specials += _flagged()
    added = tuple(replace(token, id=next(ids)) for token in specials)
    probe = replace(base, added=added, wrapper=((), ()), model=RankBPE(vocab=vocab))
    if base.authority == "tiktoken" and not MERGE_LISTS.intersection(formats):
        return probe
    return _listed(base, probe, ranks, name)


def _listed(base: Tokenizer, probe: Tokenizer, ranks: RankBPE, name: str) -> Tokenizer:
    pairs = convert.effective_merges(ranks)
    if name == "listed-merges":  # "a" and "bc" then meet, and spell a token, but are not listed
        pairs = [("ab", "c") if pair == ("a", "bc") else pair for pair in pairs]
    marked = not base.model.byte_level
    vocab = {**probe.model.vocab, **{token.content: token.id for token in probe.added}}
    model = MergeListBPE(
        vocab=vocab,
        merges={pair: position for position, pair in enumerate(pairs)},
        byte_level=not marked,
        whole_piece=name == "whole-piece",
        byte_fallback=marked,
    )
    declared = {**base.declared, "post_processor": None} if base.declared else {}
    listed = replace(probe, authority="tokenizers", model=model, declared=declared)
    # Read back, so that the probe is exactly what its file says.
    document = tokenizer_json.document(listed)
    if name == "added-tokens":  # as in most real files, they follow the model's vocabulary
        document["model"]["vocab"] = dict(probe.model.vocab)
    read_back = tokenizer_json.read(document)
    return replace(read_back, splitters=listed.splitters)


def _marked_symbols() -> list[str]:
    every_byte = [f"<0x{byte:02X}>" for byte in range(256)]
    return [*every_byte, SPACE_MARK, "\r", *map(chr, range(0x21, 0x7F))]


def _scored(base: Tokenizer, longer: list[str]) -> Tokenizer:
    _, dummy_prefix, squeeze = sentencepiece.disassemble(base)
    symbols = _marked_symbols()
    # Scores are equal in threes and are fractions. IDs follow neither them nor the text's order.
    scored = [Piece(text, -(n // 3) / 16, Kind.NORMAL) for n, text in enumerate(longer)]
    random.Random(0).shuffle(scored)
    # Only a port for a model that has user-defined pieces need know them.
    nested = ("<x", "<xy>", "<xy>z") if getattr(base.model, "user_defined", None) else ()
    pieces = [
        Piece("<unk>", 0.0, Kind.UNKNOWN),
        *(Piece(text, 0.0, Kind.CONTROL) for text in ("<s>", "</s>")),
        *(Piece(text, 0.0, Kind.BYTE) for text in symbols[:256]),
        *scored,
        *(Piece(text, 0.0, Kind.USER_DEFINED) for text in nested),
        *(Piece(text, -1000.0, Kind.NORMAL) for text in symbols[256:]),
    ]
    return sentencepiece.assemble(pieces, dummy_prefix, squeeze)


def _as_pairs(data: bytes) -> bytes:
    document = json.loads(data)
    merges = document["model"]["merges"]
    document["model"]["merges"] = [m.split(" ") if isinstance(m, str) else m for m in merges]
    return json.dumps(document).encode()
