"""Real chat templates, and mutants of them that each disable one branch."""

import json
import random
import re
import time
from dataclasses import dataclass
from importlib import metadata

import jinja2
from jinja2 import nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tokconform.cases.builtin import builtin_units
from tokconform.cases.recipe import Context
from tokconform.chat import syntax
from tokconform.chat.conversation import parse
from tokconform.chat.dialect import Dialect
from tokconform.chat.variables import variables_of
from tokconform.core.model import Level
from tokconform.core.operations import Route
from tokconform.targets.sandbox import Sandbox
from tokconform.vocabularies import Spec, open_vocabulary

TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}


def trl_templates():
    """One for each model: not the copies for training, nor its other revisions."""
    folder = metadata.distribution("trl").locate_file("trl/chat_templates")
    paths = sorted(folder.glob("*.jinja"))
    return {path.stem: path for path in paths if not re.search(r"training|_v\d+$", path.stem)}


def chat_context(folder, level=Level.STANDARD):
    vocabulary = open_vocabulary(Spec(str(folder)))
    return Context(vocabulary, level, lambda text: [], render=Sandbox(vocabulary.chat).text)


def chat_cases(context):
    units = (unit for unit in builtin_units(context) if unit.route is Route.CHAT)
    return [case for unit in units for case in unit.cases(context)]


class Mutants:
    """One compiled template, each of whose branches asks whether it is switched on.

    A branch is an `if`, an `elif` or an `else`, in a tag or in an expression. One that only raises
    an error is left out, since a conversation that the template refuses has no right answer.
    """

    def __init__(self, source):
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = _tojson
        environment.filters["taken"] = jinja2.pass_context(lambda _, n: self._taken(n))
        environment.globals |= {"raise_exception": _refuse, "strftime_now": time.strftime, **TOKENS}
        tree = environment.parse(syntax.GENERATION.sub(r"\1\2with", source))
        self.lines, self.disabled, self.entered = [], None, set()
        for node in list(tree.find_all((nodes.If, nodes.CondExpr))):
            is_tag = isinstance(node, nodes.If)
            if not _raises(node.body if is_tag else [node.expr1]):
                node.test = nodes.And(node.test, self._switch(node))
            if is_tag and node.else_ and not _raises(node.else_):
                node.else_ = [nodes.If(self._switch(node.else_[0]), node.else_, [], [])]
            elif not is_tag and node.expr2 and node.expr2 != nodes.Const(""):
                node.expr2 = nodes.CondExpr(self._switch(node), node.expr2, nodes.Const(""))
        self.template = environment.from_string(tree.set_lineno(1).set_environment(environment))

    def _switch(self, node):
        self.lines.append(node.lineno)
        return nodes.Filter(nodes.Const(len(self.lines) - 1), "taken", [], [], None, None)

    def _taken(self, branch):
        self.entered.add(branch)
        return branch != self.disabled

    def render(self, conversation, disabled=None):
        self.disabled, self.entered = disabled, set()
        try:
            return self.template.render(variables_of(conversation, Dialect()))
        except Exception:
            return None

    def caught_by(self, conversations, already=frozenset()):
        """The branches that these enter, and those without which one is rendered otherwise."""
        entered, caught = set(), set(already)
        for conversation in conversations:
            if (right := self.render(conversation)) is not None:
                entered |= (branches := self.entered)
                caught |= {n for n in branches - caught if self.render(conversation, n) != right}
        return entered, caught


def _tojson(value, ensure_ascii=False, **options):
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _refuse(message):
    raise jinja2.TemplateError(message)


def _raises(body):
    first = body[0].nodes[0] if body and isinstance(body[0], nodes.Output) else body and body[0]
    return isinstance(first, nodes.Call) and getattr(first.node, "name", "") == "raise_exception"


class Explorer:
    """Random conversations, to find branches that can be reached though ours do not reach them.

    It shares no code with the suite's cases. Any object may get any key that the template reads,
    and any string or keyword may be any of the template's own strings and variables.
    """

    def __init__(self, source):
        tree = syntax.parse(source)
        self.rng = random.Random(0)
        constants = {node.value for node in tree if isinstance(node, nodes.Const)}
        self.words = sorted(c for c in constants if isinstance(c, str) and 0 < len(c) < 30) or ["a"]
        keys = {node.attr for node in tree if isinstance(node, nodes.Getattr)}
        self.keys = sorted(keys | {word for word in self.words if word.isidentifier()})
        names = {node.name for node in tree if isinstance(node, nodes.Name)} - {"messages", "tools"}
        self.variables = sorted(names - {"raise_exception", "namespace", "add_generation_prompt"})

    def value(self):
        word = self.rng.choice(self.words)
        return self.rng.choice(
            [True, False, word, word, "a", "", 2, 0.5, [word], {"a": word}, None]
        )

    def extended(self, usual):
        more = self.rng.sample(self.keys, min(self.rng.choice([0, 0, 1, 2]), len(self.keys)))
        return {key: self.value() for key in more} | usual

    def some(self, make, most=2):
        return [make() for _ in range(self.rng.randint(1, most))]

    def text(self):
        return self.rng.choice(
            ["a", " b\n", "", "".join(self.some(lambda: self.rng.choice(self.words)))]
        )

    def part(self):
        kind = self.rng.choice(["text", "text", "image", "video", self.rng.choice(self.words)])
        return self.extended({"type": kind, kind: self.text()})

    def schema(self, depth=2):
        kind = self.rng.choice(["string", "integer", "number", "boolean", "array", "object"])
        schema = {"type": self.rng.choice([kind, kind, [kind, "null"]]), "description": self.text()}
        if depth and kind == "array":
            schema["items"] = self.schema(depth - 1)
        if depth and kind == "object":
            schema |= {"properties": {"a": self.schema(depth - 1)}, "required": ["a"]}
        if depth and self.rng.random() < 0.2:
            schema[self.rng.choice(["oneOf", "anyOf"])] = self.some(lambda: self.schema(depth - 1))
        return self.extended(schema)

    def tool(self):
        properties = {name: self.schema() for name in "ab"[self.rng.randint(0, 2) :]}
        parameters = {"type": "object", "properties": properties, "required": ["a"]}
        function = self.extended({"name": "f", "description": "d", "parameters": parameters})
        return self.rng.choice(
            [function, *[self.extended({"type": "function", "function": function})] * 4]
        )

    def call(self):
        arguments = {name: self.value() for name in "ab"[self.rng.randint(0, 2) :]}
        arguments = self.rng.choice([arguments, arguments, json.dumps(arguments)])
        function = self.extended({"name": "f", "arguments": arguments})
        wrapped = {
            "type": "function",
            "id": f"call0000{self.rng.randint(0, 1)}",
            "function": function,
        }
        return self.rng.choice([function, *[self.extended(wrapped)] * 4])

    def message(self, role, in_parts):
        content = self.some(self.part, 3) if self.rng.random() < in_parts else self.text()
        message = {"role": role, "content": content}
        if role == "assistant" and self.rng.random() < 0.5:
            message["reasoning_content"] = self.text()
        if role == "assistant" and self.rng.random() < 0.4:
            message["tool_calls"] = self.some(self.call)
        if role == "tool":
            message["tool_call_id"] = f"call0000{self.rng.randint(0, 1)}"
        return self.extended(message)

    def conversation(self):
        rng, in_parts = self.rng, self.rng.choice([0, 0, 0.3, 1])
        roles = rng.choice([[], ["system"]]) + (["user", "assistant"] * 3)[: rng.randint(1, 5)]
        if rng.random() < 0.2:
            other = rng.choice(["system", "user", "assistant", "tool", rng.choice(self.words)])
            roles.insert(rng.randint(0, len(roles)), other)
        messages = []
        for role in roles:
            messages.append(self.message(role, in_parts))
            calls = messages[-1].get("tool_calls")
            messages += [
                self.message("tool", in_parts) for _ in (calls if isinstance(calls, list) else ())
            ]
        names = rng.sample(self.variables, min(rng.randint(0, 2), len(self.variables)))
        return {
            "messages": messages,
            "add_generation_prompt": rng.random() < 0.7,
            "chat_template_kwargs": {name: self.value() for name in names},
            **({"tools": self.some(self.tool)} if rng.random() < 0.5 else {}),
        }


@dataclass
class Score:
    branches: int
    entered: int  # by our conversations
    reachable: int  # our conversations or the explorer's show that it matters
    caught: int
    missed_lines: list[int]


def score(source, cases, explored=1000):
    mutants = Mutants(source)
    entered, caught = mutants.caught_by(parse(case.data) for case in cases)
    explorer = Explorer(source)
    _, reachable = mutants.caught_by((explorer.conversation() for _ in range(explored)), caught)
    missed = sorted(mutants.lines[n] for n in reachable - caught)
    return Score(len(mutants.lines), len(entered), len(reachable), len(caught), missed)
