"""Inputs that no corpus holds, made by varying inputs that show a bug."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from itertools import chain, cycle, islice
from random import Random
from typing import Any

from tokconform.cases.added import FOREIGN
from tokconform.cases.decoding import EDGE_BYTES, byte_ids
from tokconform.cases.lengths import around, document
from tokconform.cases.recipe import Context
from tokconform.chat.conversation import JSON_KEYS, TEXT_KEYS, parse, spell
from tokconform.core.model import well_formed
from tokconform.core.operations import Op, Route, parse_ids, spell_ids
from tokconform.diagnose.port import Observation
from tokconform.faults.sets import CHARACTERS, Term
from tokref import unicode
from tokref.normalize import SPACE_MARK

VERY_LONG = 20_000  # Around an input of more bytes than this, fewer inputs are made.
MOST_SPECIAL = 120  # added tokens whose spellings are tried as ordinary text
# A member of each class of character, and strings that common vocabularies have tokens for.
COMMON_CHARACTERS = "aAs1 \n\r\t'./,-_(\"éÉ中²\u0663\u0301\xa0\u3000’\U0001f600\x00\x0b\ufffd"
COMMON_STRINGS = (
    "the", "The", "THE", " the", "ing", "'s", "'ll", "'T", "don", "12", "000", "2024", "  ", "   ",
    "\n\n", "\r\n", " \n", "...", "),", ";\n", "://", "中文", " de", "aa", "==", "नी", "ǅ", "ʰ",
)  # fmt: skip

# A port that has a built-in list of special tokens is likely to have some of these.
SPECIAL_ELSEWHERE = (
    *FOREIGN, "<|fim_middle|>", "<|fim_suffix|>", "<|end|>", "<|message|>", "<|begin_of_text|>",
    "<|end_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<s>", "</s>", "<unk>", "<pad>",
    "<mask>", "[SEP]", "[PAD]", "[UNK]", "[MASK]",
)  # fmt: skip
# Each shows one rule for the spaces of a text. Some models write a space as ▁, and delete U+0001.
SPACINGS = (
    "", " ", "  ", " a", "  a", "a ", "a  ", "a  a", "▁", "▁a", "a ▁a", "a▁▁a", "a▁", "▁ ▁",
    "\x01", "\x01  ", "a \x01",
)  # fmt: skip
# In a run of one character, many ways to cut it tie, so these tell the rules for ties apart.
RUNS = tuple(char * size for size in (3, 5, 7, 10, 13) for char in "10aoe.-*")


class Variations(ABC):
    """Inputs of one operation. A subclass says what material is put into them."""

    def __init__(self, context: Context, op: Op, seed: bytes) -> None:
        self.context, self.op = context, op
        self.rng = Random(type(self).__name__.encode() + seed)
        self._token_ids = _token_ids(context)

    @abstractmethod
    def text(self) -> str: ...

    def ids(self) -> list[int]:
        """A token, a part of a character, or the tokens of some text."""
        ordinary, edges, added = self._token_ids
        pool = self.rng.choice([ordinary, edges, added, [], []])
        return [self.rng.choice(pool)] if pool else self.context.encode(self.text())

    def like(self, char: str) -> str:
        """Another character of the same category, which is often a close neighbour."""
        category = unicodedata.category(char)
        close = chr(min(abs(ord(char) + self.rng.randint(-12, 12)), 0x10FFFF))
        if self.rng.random() < 0.5 and unicodedata.category(close) == category:
            return close
        return self.rng.choice(members_of(category) or char)

    def neighbours(self, data: bytes, count: int) -> list[bytes]:
        """Inputs with one change or in another letter case, and between two equal strings."""
        made = [self._changed(data) for _ in range(count)]
        if self.op.takes_text or self.op.takes_ids:
            atoms, join = self.op.takes.atoms(data), self.op.takes.join
            fillers = [self._filler(self.op) for _ in range(count // 8)]
            made += [join([*atoms, *atoms]), *(join([*f, *atoms, *f]) for f in fillers)]
            made += [join([*atoms, *f, *atoms]) for f in fillers]
        if self.op.takes_text:
            made += [data.lower(), data.upper()]
        return [other for other in dict.fromkeys(made) if other != data and well_formed(other)]

    def stream(self, seeds: Sequence[bytes]) -> Iterator[bytes]:
        """Without end: the seeds with a few changes each, and inputs of new material alone."""
        for number, data in enumerate(cycle(seeds)):
            if number % 4 == 3 and (self.op.takes_text or self.op.takes_ids):
                data = b""
            for _ in range(self.rng.choice([1, 2, 2, 3, 4, 5])):
                data = self._changed(data)
            if well_formed(data):
                yield data

    def _filler(self, op: Op) -> list[bytes]:
        return op.takes.atoms(spell_ids(self.ids()) if op.takes_ids else self.text().encode())

    def _changed(self, data: bytes) -> bytes:
        op, rng = self.op, self.rng
        if op.route is Route.CHAT:
            conversation = parse(data)
            conversation["add_generation_prompt"] ^= rng.random() < 0.1
            return spell(self._with_other_text(conversation, False))
        if op is Op.DECODE_AFTER:
            return self._other_continuation(*op.takes.arguments(data))
        if op is Op.ENCODE_BATCH:
            return self._other_batch(*op.takes.arguments(data))
        if not op.takes_limit:
            return self._with_other_atoms(op, data)
        *texts, limit = op.takes.arguments(data)
        if (at := rng.randint(0, len(texts))) < len(texts):
            texts[at] = self._other_text(texts[at])
        else:
            limit = rng.choice([max(limit + rng.randint(-2, 3), 0), rng.randint(0, 16)])
        return op.takes.spell(*texts, limit)

    def _other_continuation(self, prompt: list[int], ids: list[int]) -> bytes:
        """Whole texts are added, and the prompt's end is moved, so the text stays well-formed."""
        before, after = (self.context.encode(self.text()) * self.rng.randint(0, 1) for _ in "ab")
        joined = [*before, *prompt, *ids, *after]
        at = self.rng.choice([len(before + prompt), self.rng.randint(0, len(joined))])
        return self.op.takes.spell(joined[:at], joined[at:])

    def _other_batch(self, texts: list[str], side: str) -> bytes:
        rng, at = self.rng, self.rng.randrange(len(texts))
        changed = [self._other_text(texts[at])]
        texts[at : at + 1] = rng.choice([changed, changed, [texts[at], self.text()]])
        return self.op.takes.spell(texts, rng.choice([side, side, "left", "right"]))

    def _with_other_atoms(self, op: Op, data: bytes) -> bytes:
        atoms, rng = op.takes.atoms(data), self.rng
        at = rng.choice([0, len(atoms), rng.randint(0, len(atoms)), rng.randint(0, len(atoms))])
        how = rng.choice(["insert", "insert", "replace", "like", "like", "repeat", "delete"])
        if how == "insert" or not atoms:
            atoms[at:at] = self._filler(op)
        elif how == "replace":
            atoms[at - 1 : at or None] = self._filler(op)
        elif how == "like" and op.takes_text:
            atoms[at - 1] = self.like(atoms[at - 1].decode(errors="replace")).encode()
        elif how == "like":
            atoms[at - 1] = b"%d" % max(int(atoms[at - 1]) + rng.randint(-9, 9), 0)
        else:
            atoms[at - 1 : at or None] = [atoms[at - 1]] * 2 * (how == "repeat")
        return op.takes.join(atoms)

    def _other_text(self, text: str) -> str:
        return self._with_other_atoms(Op.ENCODE, text.encode()).decode()

    def _with_other_text(self, value: Any, is_free: bool) -> Any:
        """Change some of what people wrote in a conversation. Roles, names and types stay."""
        if isinstance(value, dict):
            free = (*TEXT_KEYS, *JSON_KEYS)
            return {
                key: self._with_other_text(item, key != "type" and (is_free or key in free))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._with_other_text(item, is_free) for item in value]
        changes = is_free and isinstance(value, str) and self.rng.random() < 0.6
        return self._other_text(value) if changes else value


class ForSearch(Variations):
    """The search uses a fixed list of common strings, and the vocabulary's own tokens."""

    def text(self) -> str:
        added = self.context.vocabulary.added
        common = (*COMMON_CHARACTERS, *COMMON_STRINGS, *(t.content for t in added[:2] + added[-2:]))
        return self.rng.choice(self.rng.choice([common, common, self.context.words]))

    def of_its_kind(self, data: bytes) -> list[bytes]:
        """If an example is of a kind that has a few standard members, those."""
        text = data.decode(errors="replace")
        # A port that knows one special token of other vocabularies may well know more of them.
        is_of_spacing = " " in text or SPACE_MARK in text or not text
        special = [token.content for token in self.context.vocabulary.added[:MOST_SPECIAL]]
        is_special_as_text = self.op is Op.ENCODE and any(s in text for s in special)
        has_a_run = re.search(r"(\S)\1\1", text) and len(text) < len(RUNS[-1])
        kinds = (
            SPECIAL_ELSEWHERE * (text in SPECIAL_ELSEWHERE and text not in special),
            SPACINGS * is_of_spacing,
            special * is_special_as_text,
            RUNS * bool(has_a_run),
        )
        return [other.encode() for kind in kinds for other in kind] if self.op.takes_text else []

    def across_limit(self, size: int) -> list[bytes]:
        """Unlike inputs on both sides of a limit, which tell what it counts, and in what unit."""
        context = self.context
        if self.op.takes_ids:
            wide = context.encode("a\ua66e \U0001f9ed中")
            shifted = (spell_ids(islice(cycle(wide), n, n + size + 9)) for n in range(4))
            return [*around(context, size, False), *shifted]
        if not self.op.takes_text:
            return []
        # Each of these is cut inside a character by a limit in bytes, or in UTF-16 units.
        wide_end = document(size)[: size // 2] + "\U0001f600é" * (size // 6 + 2)
        texts = [
            *("a" * shift + wide_end for shift in (0, 1)),
            *("a." * (size // 2 - 1) + "b" * shift + " \U0001f600 more" for shift in (0, 1)),
            document(3 * size)[: size + 1],
        ]
        if size > VERY_LONG:
            return [text.encode() for text in texts]
        texts += ["a" * n + char * (size + 1) for char in "é中\U00020000\U0001f600" for n in (0, 1)]
        return [*around(context, size, True), *map(str.encode, texts)]

    def long_words(self, size: int) -> list[bytes]:
        """Words of the vocabulary that are run together into one piece, a little over this size."""
        words = map(str.strip, self.context.words)
        small = [word for word in words if word.isascii() and word.isalpha() and word.islower()]
        made = ("".join(self.rng.choices(small or "a", k=size + 1)) for _ in range(8))
        return [word[: size + 9].encode() for word in islice(made, 1 if size > VERY_LONG else None)]


class ForCertifying(Variations):
    """The certifying test draws on all of Unicode, all of ASCII and all added tokens."""

    def text(self) -> str:
        rng, added = self.rng, [token.content for token in self.context.vocabulary.added]
        anywhere = members_of(rng.choice(CATEGORIES))
        printable = [chr(rng.randint(0x20, 0x7E))]
        pools = [anywhere, anywhere, printable, printable, " ", self._spaces, self.context.words]
        run = [printable[0] * rng.randint(3, 14)]
        return rng.choice(rng.choice([*pools, *pools, added or printable, run]))

    @cached_property
    def _spaces(self) -> str:
        """Where a vocabulary writes a space as ▁, a text may hold that character too."""
        return " \t\n\r" + SPACE_MARK * (SPACE_MARK in self.context.vocabulary.ids)

    def of_length(self, data: bytes) -> Iterator[bytes]:
        """Without end: inputs of about this one's length, and of a few times that."""
        op, rng = self.op, self.rng
        for number in cycle(range(6)):
            if number < 3 or not (op.takes_text or op.takes_ids):
                yield self._changed(self._changed(data))
                continue
            size = op.takes.size(data)
            size = rng.choice([abs(size + rng.randint(-9, 9)), rng.randint(size // 2, 3 * size)])
            unit = [atom for _ in range(rng.choice([1, 3, 40])) for atom in self._filler(op)]
            made = op.takes.join(islice(cycle(unit), size))
            with suppress(UnicodeDecodeError):
                yield made if op.takes_ids else made[:size].decode().encode()


CATEGORIES = [name for name in unicode.categories() if name != "Cs"]


@cache
def members_of(category: str) -> str:
    """A fixed sample of the characters of a Unicode category."""
    if category not in CATEGORIES:
        return ""
    return "".join(map(chr, CHARACTERS.some(Term((category,)), 400, Random(0))))


@lru_cache(maxsize=2)
def _token_ids(context: Context) -> tuple[list[int], list[int], list[int]]:
    """Ordinary tokens, single bytes at the edges of UTF-8's ranges, and added tokens."""
    singles = byte_ids(context)
    edges = [singles[byte] for byte in (*EDGE_BYTES, 0x20, 0xB8, 0xE4) if byte in singles]
    return [*context.surfaces], edges, sorted(context.vocabulary.added_ids)


def for_operation(op: Op, seen: Observation) -> list[bytes]:
    """What puts the same text or tokens through another operation."""
    seen_op, data, right = seen.op, seen.data, seen.expected.payload
    if op.takes is seen_op.takes:
        return [data]
    if seen_op is Op.DECODE_AFTER:
        joined = spell_ids(chain(*seen_op.takes.arguments(data)))
        return [joined] if op.takes_ids else []
    if op is Op.DECODE_AFTER:
        return [op.takes.spell([], parse_ids(data))] if seen_op.takes_ids else []
    if op.takes_ids:
        return [right] if seen_op.gives_ids and seen_op.route is not Route.CHAT else []
    texts = [bytes.fromhex(right.decode())] if seen_op.takes_ids else seen_op.takes.texts(data)
    texts = [text for text in texts if well_formed(text)]
    if op is Op.ENCODE_BATCH:
        return [op.takes.spell([text.decode()], "right") for text in texts]
    if not op.takes_limit:
        return texts if op.takes_text else []
    limit = seen_op.takes.limit(data) or len(data) + 64
    count = op.takes.fields.count("text")
    seconds = [[], [""], ["a a"]][count - 1 : 2 * count - 1]
    return [op.takes.spell(text.decode(), *more, limit) for text in texts for more in seconds]
