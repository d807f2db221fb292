"""Mistakes that are built from other mistakes."""

from tokconform.core.model import Stage
from tokconform.faults import guesses, values
from tokconform.faults.bpe.merge import greedy_longest_match, ties_rightmost
from tokconform.faults.common.added import plain_added_tokens_ignored
from tokconform.faults.common.classes import SYMBOL
from tokconform.faults.edits import in_model, keeping_spellings, reclassing
from tokconform.faults.fault import fault
from tokref import Tokenizer, bytelevel
from tokref.unicode import ASCII

SPLIT = Stage.SPLIT


@fault(SPLIT, "is early ggml's tokenizer",
    "Classes are ASCII only, the longest token is taken, and added tokens are not cut out.",
    "Use Unicode classes, merge by rank, and cut out added tokens first.",
    home="pythia")  # fmt: skip
def early_ggml(t: Tokenizer) -> Tokenizer | None:
    plain = {bytelevel.spell(a.content.encode()): a.id for a in t.added if not a.special}
    table = keeping_spellings(in_model(t, vocab={**t.model.vocab, **plain}), t) if plain else t
    narrow = reclassing(greedy_longest_match(table) or table, ~ASCII, SYMBOL)
    return narrow and (plain_added_tokens_ignored(narrow) or narrow)


@fault(Stage.MERGE, "ties go to the right above {value} bytes",
    "A piece of more than {value} bytes takes a second code path, whose heap breaks ties wrongly.",
    "Order the heap by rank, and then by position, lowest first.",
    example=100, guess=guesses.switch, read=values.size, sized=True)  # fmt: skip
def long_piece_ties_rightmost(t: Tokenizer, size: int) -> Tokenizer | None:
    heap = ties_rightmost(t)
    return heap and in_model(
        t, encode=lambda encode, p: (heap.model.encode if len(p.encode()) > size else encode)(p)
    )
