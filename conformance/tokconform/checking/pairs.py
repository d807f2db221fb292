"""What a check is to run: each vocabulary with each port or library."""

from collections.abc import Iterator
from dataclasses import replace

from tokconform.checking import components
from tokconform.checking.options import Options
from tokconform.components import prefix_in
from tokconform.core.model import CheckError
from tokconform.system.progress import Progress
from tokconform.targets import TargetSpec, libraries
from tokconform.targets.kinds import LIBRARY
from tokconform.vocabularies import Spec, open_vocabulary


def pairs_to_run(
    options: Options, ports: list[TargetSpec], progress: Progress
) -> Iterator[tuple[Spec, TargetSpec]]:
    """With no port, each library that can load a vocabulary is checked on it."""
    for name in options.vocabularies:
        if prefix_in(name) is not None:
            components.check_options(name, options, ports)
            yield from ((Spec(name), target) for target in ports)
            continue
        progress.update(f"loading {name}")
        spec = Spec(name, options.pattern, options.unicode, authority=options.authority)
        spec = replace(
            spec, chat_template=options.chat_template, sanitizes=options.sanitize_control_tokens
        )
        vocabulary = open_vocabulary(spec)
        against = options.against or (() if ports else libraries.applicable(vocabulary))
        # With no reference, the authority would only be compared with it
        against = [o for o in against if vocabulary.reference or o != vocabulary.judge]
        if not ports and not against:
            assert vocabulary.outline
            raise CheckError(
                f"There is nothing to compare for {name}: {vocabulary.outline.reason}, and no "
                f"library but {vocabulary.authority} applies. Give --port or --python."
            )
        yield from ((spec, target) for target in ports)
        yield from ((spec, TargetSpec(LIBRARY, oracle)) for oracle in against)
