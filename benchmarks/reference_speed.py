"""The reference's speed beside `tokenizers`, on one thread and in CPU time.

    scripts/benchmark reference_speed [VOCAB...] [--rounds N]

Each round loads both tokenizers afresh, so that both start with an empty cache, and the best round
counts. The IDs are compared too. The exit status is 1 if a target is missed.
"""

import argparse
import os
import random
import string
import sys
import sysconfig
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from pydoc_data.topics import topics

import gflanguages
import tokenizers

from tokconform.vocabularies.resolve import Spec, open_vocabulary
from tokref import Tokenizer, formats
from tokref.fast import text as fast_text
from tokref.models.unigram import Unigram
from tokref.models.wordpiece import WordPiece

TARGETS = {"many scripts": 1, "English": 2, "code": 2}  # for BPE: times as fast as tokenizers
WORDPIECE_TARGETS, UNIGRAM_TARGETS = {"English": 1}, {"English": 0.5}
VOCABULARIES = (
    "gpt2", "cl100k_base", "o200k_base", "google-bert/bert-base-uncased", "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
)  # fmt: skip
MOST_GROWTH = 15  # for a piece ten times as long
ALPHABETS = {
    "one letter": "a",
    "letters": string.ascii_lowercase,
    "spaces": " ",
    "Han": "的一是不了人",
}


def corpora() -> dict[str, list[str]]:
    samples = (language.sample_text for _, language in sorted(gflanguages.LoadLanguages().items()))
    passages = ("\n".join(filter(None, (s.specimen_21, s.specimen_16))) for s in samples)
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))[:40]
    return {
        "many scripts": list(filter(None, passages)),
        "English": list(topics.values()),
        "code": [path.read_text(encoding="utf-8") for path in modules],
    }


def timed(encode: Callable[[str], list[int]], texts: list[str]) -> tuple[float, list[list[int]]]:
    start = time.process_time()
    answers = [encode(text) for text in texts]
    return time.process_time() - start, answers


def cold(reference: Tokenizer) -> Tokenizer:
    """A copy with nothing cached, not even the tables that it builds on first use."""
    fast_text.mapped_stretch.cache_clear()
    return replace(reference, model=replace(reference.model))


def side_by_side(
    reference: Tokenizer, path: Path, texts: list[str], rounds: int
) -> tuple[float, float]:
    ours, theirs = [], []
    for _ in range(rounds):
        library = tokenizers.Tokenizer.from_file(str(path))
        library.no_truncation()
        library.no_padding()
        seconds, expected = timed(lambda t, encode=library.encode: encode(t).ids, texts)  # type: ignore[misc]
        theirs.append(seconds)
        seconds, got = timed(cold(reference).encode_wrapped, texts)
        ours.append(seconds)
        if got != expected:
            sys.exit("The reference and tokenizers give different IDs.")
    return min(ours), min(theirs)


def one_piece(reference: Tokenizer, alphabet: str, size: int, rounds: int) -> float:
    count = size // len(alphabet[0].encode())
    text = "".join(random.Random(0).choices(alphabet, k=count))
    warm = cold(reference)
    warm.encode(text[:20_000])  # building tables would flatter the ratio
    return min(timed(warm.encode, [text])[0] for _ in range(rounds))


def measure(name: str, texts_by_kind: dict[str, list[str]], rounds: int) -> bool:
    vocabulary = open_vocabulary(Spec(name))
    reference = vocabulary.require_reference("The benchmark")
    (path,) = vocabulary.files("tokenizer.json")
    assert vocabulary.source
    start = time.process_time()
    formats.read(vocabulary.source)
    loaded = time.process_time()
    tokenizers.Tokenizer.from_file(str(path))
    print(
        f"{name}\n  load: {loaded - start:.2f} s; tokenizers {time.process_time() - loaded:.2f} s"
    )
    met = True
    targets = {WordPiece: WORDPIECE_TARGETS, Unigram: UNIGRAM_TARGETS}.get(
        type(reference.model), TARGETS
    )
    for kind, texts in texts_by_kind.items():
        ours, theirs = side_by_side(reference, path, texts, rounds)
        megabytes = sum(len(text.encode()) for text in texts) / 1e6
        met &= theirs / ours >= targets.get(kind, 0)
        print(
            f"  {kind} ({megabytes:.2f} MB): {theirs / ours:.2f} times as fast "
            f"(target {targets.get(kind, 'none')}); "
            f"{megabytes / ours:.1f} and {megabytes / theirs:.1f} MB/s"
        )
    english = "".join(texts_by_kind["English"])
    short = [english[at : at + 10] for at in range(0, 200_000, 10)]
    ours, theirs = (1e6 * s / len(short) for s in side_by_side(reference, path, short, rounds))
    print(f"  10 characters: {ours:.1f} µs a call; tokenizers {theirs:.1f} µs")
    for kind, alphabet in ALPHABETS.items():
        small, medium, large = (one_piece(reference, alphabet, 10**n, rounds) for n in (4, 5, 6))
        met &= max(medium / small, large / medium) <= MOST_GROWTH
        print(
            f"  one piece, {kind}: 10 to 100 kB {medium / small:.1f} times, 100 kB to 1 MB "
            f"{large / medium:.1f} times (target {MOST_GROWTH}); 1 MB in {large:.2f} s"
        )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("vocab", nargs="*", default=VOCABULARIES)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    texts_by_kind = corpora()
    met = [measure(name, texts_by_kind, arguments.rounds) for name in arguments.vocab]
    print("Every target is met." if all(met) else "A target is missed.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
