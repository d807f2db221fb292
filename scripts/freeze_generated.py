"""Rewrite corpora/generated.jsonl from the Hypothesis strategies.

Users' baselines pin these cases, so run it only to change the corpus on purpose.
"""

from pathlib import Path

from tokconform import strategies
from tokconform.cases.live import draw
from tokconform.core.model import Case
from tokconform.corpus_files import write_cases

KINDS = {
    "utf8-boundaries": (strategies.utf8_boundaries(), "a slip where UTF-8 changes length"),
    "combining-marks": (strategies.combining_marks(), "marks classed or ordered wrongly"),
    "class-changes": (strategies.class_changes(), "a wrong rule where classes meet"),
}

columns = [
    [Case(text.encode(), f"{kind}/{n}", hunts) for n, text in enumerate(draw(strategy, kind, 800))]
    for kind, (strategy, hunts) in KINDS.items()
]
target = Path(__file__).parents[1] / "corpora/generated.jsonl"
write_cases(target, (case for row in zip(*columns, strict=True) for case in row))
