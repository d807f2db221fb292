"""The user's own conversations, as one port is asked them under one template."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache

from msgspec.structs import replace

from tokconform.chat.conversation import has_options, parse, spell
from tokconform.chat.messages import LONGEST_TEXT
from tokconform.chat.shapes import fitting
from tokconform.core.operations import Route
from tokconform.corpus_files import FilePart
from tokconform.corpus_files.parts import Part
from tokconform.run.session import Session

NOT_OFFERED = "conversations with keys that need chat_options"
LONGEST = LONGEST_TEXT // 2  # bytes, so that a prompt stays within the limit of the sandbox


def as_asked(parts: Iterable[FilePart], session: Session) -> Iterator[FilePart]:
    """Content and arguments get the form that the template reads. The turns stay as they are."""
    fit = cache(lambda: fitting(session.source.chat.sandbox.text, keep_turns=True))
    for part in parts:
        if part.route is not Route.CHAT or not session.vocabulary.chat:
            yield part
            continue
        cases, skipped = [], Counter(part.skipped)
        for case in part.cases():
            given = parse(case.data)
            if len(case.data) > LONGEST:
                skipped[f"conversations of over {LONGEST:,} bytes"] += 1
            elif has_options(given) and not session.job.chat_options:
                skipped[NOT_OFFERED] += 1
            else:
                cases.append(replace(case, data=spell(fit()(given))))
        yield Part(
            corpus=part.corpus, key=part.key, route=part.route, skipped=dict(skipped), carried=cases
        )
