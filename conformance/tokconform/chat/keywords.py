"""Read off a template the keywords and the fields that it may take, and values worth trying."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from jinja2 import nodes

from tokconform.chat import syntax
from tokconform.chat.conversation import NOT_KEYWORDS

FUNCTIONS = ("raise_exception", "strftime_now", "namespace", "range", "dict", "loop")
WORD = re.compile(r"[a-z][\w-]{0,23}")  # as the value of a setting is written
TAG = re.compile(r"<\S{1,40}>")
# A template may print its effort, or look it up in a table, without naming any value beside it.
USUAL_VALUES = (False, True, "low", "medium", "high", "none", 50, 0.5)
# Real templates have a handful of keywords and a few dozen fields. These bound the renderings.
MOST_NAMES, MOST_WORDS = 80, 12


class Reading:
    """Nothing is known to matter until a rendering has shown that it does."""

    def __init__(self, templates: Iterable[str]) -> None:
        self.tree: list[nodes.Node] = []
        for template in templates:
            with suppress(syntax.NotJinja):  # rendering it will say so
                self.tree += syntax.parse(template)
        tests = [node.test for node in self.tree if isinstance(node, nodes.If | nodes.CondExpr)]
        self.assignments = [node for node in self.tree if isinstance(node, nodes.Assign)]
        expressions = [*tests, *(node.node for node in self.assignments)]
        self.expressions = [(_mentioned(node), _words(node)) for node in expressions]

    def keywords(self) -> list[str]:
        """The variables that it never sets, or that it gives a default."""
        names = [node for node in self.tree if isinstance(node, nodes.Name)]
        own = {node.name for node in names if node.ctx != "load"}
        own |= {node.name for node in self.tree if isinstance(node, nodes.Macro)}
        for node in self.tree:
            if isinstance(node, nodes.Test | nodes.Filter) and isinstance(node.node, nodes.Name):
                own -= (
                    {node.node.name} if node.name in ("defined", "undefined", "default") else set()
                )
        own |= {*NOT_KEYWORDS, *FUNCTIONS}
        found = dict.fromkeys(n.name for n in names if n.name not in own)
        return [name for name in found if not name.endswith("_token")][:MOST_NAMES]

    def fields(self) -> list[str]:
        """The keys that it looks up, in a message or in anything else."""
        return list(dict.fromkeys(key for node in self.tree for key in _key(node)))[:MOST_NAMES]

    def tags(self) -> list[str]:
        """The markup that it looks for in a text, such as </think>."""
        searching = (n for n in self.tree if isinstance(n, nodes.Compare | nodes.Call))
        found = (text for node in searching for text in syntax.literals(_within(node)))
        return [*dict.fromkeys(filter(TAG.fullmatch, found))][:MOST_WORDS]

    def values(self, name: str) -> list[Any]:
        """The usual ones, and the words that stand beside the name or a variable made from it."""
        names = {name}
        for assignment in self.assignments:
            if name in _mentioned(assignment.node):
                names |= _mentioned(assignment.target)
        beside = (word for seen, words in self.expressions if seen & names for word in words)
        words = [word for word in dict.fromkeys(beside) if word not in (*USUAL_VALUES, name)]
        return [*USUAL_VALUES, *words[:MOST_WORDS]]


def _within(node: nodes.Node) -> list[nodes.Node]:
    return [node, *node.find_all(nodes.Node)]


def _mentioned(node: nodes.Node) -> set[str]:
    """The variables and keys in an expression."""
    variables = {inner.name for inner in _within(node) if isinstance(inner, nodes.Name)}
    return variables | {key for inner in _within(node) for key in _key(inner)}


def _words(node: nodes.Node) -> list[str]:
    constants = (inner.value for inner in _within(node) if isinstance(inner, nodes.Const))
    return [value for value in constants if isinstance(value, str) and WORD.fullmatch(value)]


def _key(node: nodes.Node) -> Iterator[str]:
    match node:
        case nodes.Getattr(attr=key) | nodes.Getitem(arg=nodes.Const(value=str(key))):
            yield key
        case nodes.Call(node=nodes.Getattr(attr="get"), args=[nodes.Const(value=str(key)), *_]):
            yield key
