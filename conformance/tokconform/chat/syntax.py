"""Parse a chat template without running any of it."""

import re
import sys

from jinja2 import TemplateSyntaxError, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

GENERATION = re.compile(r"(\{%[-+]?\s*)(end)?generation\b")  # a block that transformers adds


class NotJinja(Exception):
    """The message names the place, and reads on from "at"."""


def parse(template: str) -> list[nodes.Node]:
    """All the nodes of its tree."""
    environment = ImmutableSandboxedEnvironment(extensions=["jinja2.ext.loopcontrols"])
    try:
        found = list(environment.parse(GENERATION.sub(r"\1\2with", template)).find_all(nodes.Node))
        for node in found:
            if isinstance(node, nodes.Const):
                repr(node.value)  # as Jinja's compiler does, which fails on a huge number in hex
    except TemplateSyntaxError as error:
        raise NotJinja(f"line {error.lineno}: {error.message}") from None
    except RecursionError:
        raise NotJinja("a place that is nested too deeply") from None
    except ValueError:
        raise NotJinja(f"a number of over {sys.get_int_max_str_digits():,} digits") from None
    return found


def literals(tree: list[nodes.Node]) -> list[str]:
    """The text that a template holds, outside its tags and in its strings."""
    texts = [node.data for node in tree if isinstance(node, nodes.TemplateData)]
    values = (node.value for node in tree if isinstance(node, nodes.Const))
    return texts + [value for value in values if isinstance(value, str)]
