"""Everyday conversations, made of everyday texts. They measure how much a chat bug matters.

As with the texts, a case's name begins with its kind, and then a slash.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import cycle

from tokconform.cases import chat_options
from tokconform.cases.chat_today import TOOLS, Named, thinking
from tokconform.cases.recipe import Context
from tokconform.chat.conversation import KEYWORDS, spell
from tokconform.chat.turns import calling, conversation, say, text_part
from tokconform.core.model import Case

SIZE = 100  # conversations, for every port
MOST = SIZE // 2  # of them must be judged before a bug that changes none is called rare
WITH_KEYWORDS = 20  # more of them, for a port that says chat_options
LONGEST_TEXT = 200  # bytes
HUNTS = "any mistake that everyday conversations show"


def usual(context: Context, texts: Sequence[Case]) -> Iterator[Case]:
    for number, (kind, given) in zip(range(SIZE), _conversations(texts), strict=False):
        yield context.fitted(Case(spell(given), f"{kind}/{number}", HUNTS))


def with_keywords(context: Context, texts: Sequence[Case]) -> Iterator[Case]:
    """They take turns with the values that matter to the template, if it has keywords."""
    settings = {repr(c[KEYWORDS]): c[KEYWORDS] for _, c in chat_options.keywords(context)}
    rows = zip(range(WITH_KEYWORDS), cycle(settings.values()), _conversations(texts), strict=False)
    for number, keywords, (_, given) in rows:
        data = spell(given | {KEYWORDS: keywords})
        yield context.fitted(Case(data, f"with keywords/{number}", HUNTS))


def _conversations(texts: Sequence[Case]) -> Named:
    rng, short = random.Random(0), [t.data.decode() for t in texts if len(t.data) <= LONGEST_TEXT]
    while True:
        system, question, answer, follow_up, thought = rng.sample(short, 5)
        first, reply, last = say("user", question), say("assistant", answer), say("user", follow_up)
        yield "single questions", conversation(first)
        yield "with a system prompt", conversation(say("system", system), last)
        yield "of several turns", conversation(first, reply, last)
        yield "with tools", conversation(first, tools=TOOLS)
        yield "with reasoning", conversation(first, thinking(thought, answer), last)
        yield "single questions", conversation(last)
        yield "of several turns", conversation(say("system", system), first, reply, last)
        yield "of two parts", conversation(say("user", [text_part(system), text_part(question)]))
        call = calling({"city": system[:20]}, result=answer)
        yield "with tools", conversation(last, *call, tools=TOOLS)
        call = calling({"city": "Oslo"}, result=answer, reasoning_content=thought)
        yield "with reasoning", conversation(first, *call, tools=TOOLS)
