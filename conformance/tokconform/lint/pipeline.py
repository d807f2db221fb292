"""Settings and classes that make transformers run another pipeline than tokenizer.json's.

- `setting-differs`: `add_prefix_space`, `do_lower_case`, `strip_accents`, `tokenize_chinese_chars`,
  `add_bos_token` or `add_eos_token`, as it is stated or as the class assumes it, is not what
  `tokenizer.json` does. It is a warning if the class ignores one of the first four.
- `pipeline-differs`: transformers builds another pipeline than the file's, and an everyday text
  gets other IDs. It is a warning if only other text shows it. A check of a port follows
  `tokenizer.json`, and asks for `--authority` over this only if it changes plain sentences.
"""

import json
from collections.abc import Iterator
from typing import Any

from tokconform.lint.problem import Problem, Severity
from tokconform.lint.published import Published, model_type, steps
from tokconform.vocabularies.classes import GENERIC
from tokconform.vocabularies.folder import TOKENIZER_CONFIG
from tokref.formats.files import read_json

# A pipeline that changes any of these changes most real text. Model-written.
PLAIN = (
    "Hello, world! It's a fine day, isn't it?",
    "The 3 ships cost $1,250,000 in 2019 (about 12.5% more).",
    "WE'LL SEE what NASA says: see https://example.com/a_b.",
    "def area(r):\nreturn pi*r**2",
    "Café naïve, Straße, привет, 你好",
)
# Where classes are known to part from the files of sound models.
UNUSUAL = (
    " a", "a ", "a  b", "  1", "a\n\n b", "\ta", "a\r\nb", "a\xa0b", "e\u0301", "ﬁ½", "a\x00b",
    "a\u200bb", "▁a", "🙂", "٣४", "x" * 101,
)  # fmt: skip
REBUILT = "pipeline-differs"  # the kind of problem
TOKENS_TRIED = 30  # of the special ones, each beside ordinary text


def settings(model: Published) -> Iterator[Problem]:
    if not (model.has_pipeline and model.configuration.is_for_transformers):
        return
    known = model.configuration.known_class
    for key, own in settings_of(model.document).items():
        stated = model.configuration.settings.get(key)
        value = known.settings.get(key) if known and stated is None else stated
        if not isinstance(value, bool) or value == own:
            continue
        example = model.difference(PLAIN)
        if stated is None and not model.may_matter(example):
            continue
        how = "is" if stated is not None else "is not set, so the tokenizer's class takes it to be"
        yield Problem(
            severity=Severity.error_if(model.may_matter(example)),
            kind="setting-differs",
            file=TOKENIZER_CONFIG,
            key=key,
            message=f"It {how} {json.dumps(value)}, but {model.main_file} does the opposite.",
            example=example,
            fix=f"Set it to {json.dumps(own)}, or save {model.main_file} again with this setting.",
        )


def settings_of(document: dict[str, Any]) -> dict[str, bool]:
    """The values with which transformers would have saved this file."""
    found = {}
    for step in _steps(document):
        if step.get("type") == "Prepend":
            found["add_prefix_space"] = True
        elif step.get("type") in ("ByteLevel", "Metaspace"):
            adds = step.get("add_prefix_space", True) and step.get("prepend_scheme") != "never"
            found["add_prefix_space"] = found.get("add_prefix_space") or bool(adds)
        elif step.get("type") == "BertNormalizer":
            lowers, strips = bool(step.get("lowercase")), step.get("strip_accents")
            found["do_lower_case"] = lowers
            found["strip_accents"] = lowers if strips is None else strips
            found["tokenize_chinese_chars"] = bool(step.get("handle_chinese_chars"))
    return found


def may_be_rebuilt(model: Published) -> bool:
    """Whether the class is not known to build the same kinds of step as the file has."""
    _, name = model.configuration.named_class or (None, GENERIC[0])
    if name in GENERIC or not model.has_pipeline:
        return False
    known = model.configuration.known_class
    return not known or known.pipeline != outline(model.document)


def rebuilt(model: Published, everyday: list[str]) -> Iterator[Problem]:
    """Call this only where no setting or token has been found to explain a difference."""
    if not (model.has_pipeline and model.built_path):
        return
    changed = model.changed(everyday)
    common = model.difference([*PLAIN, *changed])
    special = list(dict.fromkeys([*model.configuration.special_tokens.values(), *model.added]))
    beside = [f"a{gap}{token}{gap}a" for token in special[:TOKENS_TRIED] for gap in ("", " ")]
    if not (example := common or model.difference([*UNUSUAL, *beside])):
        return
    reach = "Plain sentences show it." if common and not changed else ""
    reach = reach or f"{len(changed):,} of {len(everyday):,} everyday texts get other IDs."
    place, name = model.configuration.named_class or ((TOKENIZER_CONFIG, ""), "no class named")
    own, built = outline(model.document), outline(read_json(model.built_path))
    what = (
        f"{' + '.join(built)} in place of {' + '.join(own)}" if own != built else "other settings"
    )
    yield Problem(
        severity=Severity.error_if(common),
        kind=REBUILT,
        file=place[0],
        key=place[1],
        message=f"With {name}, transformers builds another pipeline than {model.main_file}'s: "
        f"{what}. {reach}",
        example=example,
        fix=f"Set tokenizer_class in {TOKENIZER_CONFIG} to PreTrainedTokenizerFast, which loads "
        "the file unchanged.",
    )


def _steps(document: dict[str, Any]) -> list[dict[str, Any]]:
    return [*steps(document.get("normalizer")), *steps(document.get("pre_tokenizer"))]


def outline(document: dict[str, Any]) -> tuple[str, ...]:
    return (*(str(step.get("type")) for step in _steps(document)), model_type(document))
