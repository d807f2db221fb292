"""What a model's files say of each other: all of it for `lint`, and a part for `check`.

Each kind is an error unless its description says that it is a warning. Where transformers cannot
load the folder, a setting, flag or token that contradicts `tokenizer.json` is always an error,
since nothing shows it to be harmless. An integer in a model's configuration may have 100 digits.
"""

from pathlib import Path

from tokconform.cases import everyday
from tokconform.core.model import CheckError
from tokconform.lint import (
    batching,
    fine_tune,
    pipeline,
    reach,
    roles,
    side_files,
    templates,
    tokens,
    weights,
)
from tokconform.lint.problem import LintReport, Problem, Severity
from tokconform.lint.published import Published
from tokconform.vocabularies.download import ENCODINGS
from tokconform.vocabularies.folder import tokenizer_files
from tokconform.vocabularies.vocabulary import Vocabulary
from tokref import VocabularyError

# These find where the configuration would change answers. On a sound model they load no library.
CONTRADICTIONS = (
    tokens.only_in_configuration,
    tokens.flags_that_differ,
    roles.tokens_that_are_missing,
    pipeline.settings,
)
OTHER_CHECKS = (
    tokens.ids_that_differ,
    tokens.ids_that_are_ignored,
    roles.tokens_that_differ,
    roles.ids_in_model_files,
    roles.ids_in_gguf,
    roles.vocab_size,
    weights.embedding,
    side_files.side_files,
    batching.truncation,
    batching.padding,
    templates.templates,
    reach.unreachable,
)


def lint(
    vocabulary: Vocabulary, base: Vocabulary | None = None, strict: bool = False
) -> LintReport:
    texts = [case.data.decode() for case in everyday.sample()]
    folder = _folder(vocabulary)
    model = Published(vocabulary, folder)
    problems = list(roles.wrapper_ids(model))
    # A class that builds its own wrapper parts from a wrong one, which is no second problem.
    problems += _contradictions(model, texts, seek_pipeline=not problems)
    problems += roles.wrapper_flags(model)
    problems += [problem for check in OTHER_CHECKS for problem in check(model)]
    changes, allowed = fine_tune.compared(model, base, texts) if base else ([], [])
    problems = changes + problems
    # Another pipeline may be only a symptom of one of the other problems.
    problems.sort(key=lambda p: (p.severity is not Severity.ERROR, p.kind == pipeline.REBUILT))
    files = (
        [path.relative_to(folder).as_posix() for path in tokenizer_files(folder)] if folder else []
    )
    return LintReport(
        vocabulary=vocabulary.name,
        files=sorted({*files, *model.also_read, *(path.name for path in model.source.paths)}),
        problems=problems,
        unchecked=[*vocabulary.cautions, *model.unchecked],
        configuration_checked=not (vocabulary.cautions or model.not_built),
        base=base.name if base else None,
        allowed=allowed,
        strict=strict,
    )


def cautions(vocabulary: Vocabulary, wraps: bool = True) -> list[str]:
    """Why the answers that a check goes by may not be the model's, until --authority settles it.

    Without `wraps`, no operation that is checked adds BOS or EOS, so their settings do not matter.
    """
    folder = _folder(vocabulary)
    if vocabulary.chosen or not folder or not vocabulary.sibling("tokenizer.json"):
        return list(vocabulary.cautions)
    try:
        model = Published(vocabulary, folder)
        # Only a class that changes plain sentences leaves it in doubt which file is the model's.
        problems = _contradictions(model, [], seek_pipeline=pipeline.may_be_rebuilt(model))
        problems += roles.wrapper_flags(model) if wraps else ()
    except (VocabularyError, CheckError) as error:
        return [f"The configuration was ignored, as with --authority tokenizers. {error}"]
    return [
        f"{problem.place} would change answers{f': {problem.example}' * bool(problem.example)}. "
        f"{problem.message} Choose --authority tokenizers or --authority transformers."
        for problem in problems
        if problem.severity is Severity.ERROR
    ]


def _contradictions(
    model: Published, everyday_texts: list[str], seek_pipeline: bool
) -> list[Problem]:
    problems = [problem for check in CONTRADICTIONS for problem in check(model)]
    explained = any(problem.example for problem in problems)
    if seek_pipeline and not explained:
        problems += pipeline.rebuilt(model, everyday_texts)
    return problems


def _folder(vocabulary: Vocabulary) -> Path | None:
    """An encoding is defined by tiktoken, whatever the hub holds of the same model."""
    return None if vocabulary.name in ENCODINGS else vocabulary.folder()
