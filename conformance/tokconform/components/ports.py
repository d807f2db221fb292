"""Hand a tokenizer.json to a port, and learn whether it takes the file."""

import json
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from tokconform.components import NAME
from tokconform.components.files import spelled
from tokconform.components.variant import Json
from tokconform.core.model import Answer, CheckError, Status
from tokconform.core.operations import Route
from tokconform.targets import Patience, Target, TargetSpec
from tokconform.targets.kinds import OBJECT, PORT
from tokconform.targets.process import NeverReady, Process
from tokconform.targets.python import BorrowedTokenizer, host_command
from tokconform.vocabularies import Vocabulary
from tokconform.vocabularies.vocabulary import GENERIC_CONFIGURATION, Outline
from tokref.formats import Source
from tokref.formats.json_versions import SECOND

FILE_NAME = "tokenizer.json"
MOST_CRASHES = 3  # on one file, which is wrong after the first
REFUSALS = (Status.ERROR, Status.UNSUPPORTED)


def takes_the_file(port: TargetSpec) -> bool:
    """Whether a port's command has its whole vocabulary from a tokenizer.json that it is given."""
    named = "{tokenizer.json}" in port.name or ("{folder}" in port.name and not port.formats)
    return port.kind is PORT and named and set(port.formats) <= {FILE_NAME}


def require_loader(port: TargetSpec) -> None:
    if not (takes_the_file(port) or port.kind is OBJECT or port.kind.option == "python"):
        raise CheckError(
            "The component suite gives the port many files, so it needs a way to name one. Put "
            "{tokenizer.json} or {folder} in the command of --port, and no other format. Or give "
            "--python a function from a path to a tokenizer."
        )


class Loader:
    """A port that can be given any tokenizer.json. The files last until it is closed."""

    def __init__(self, port: TargetSpec, timeout: float, model: Vocabulary | None = None) -> None:
        """A command's {name} and {chat_template} stay those of the `model`, if there is one."""
        self.port, self.timeout, self.model = port, timeout, model
        self._scratch = tempfile.TemporaryDirectory(prefix="tokconform-")

    def close(self) -> None:
        self._scratch.cleanup()

    def vocabulary(self, document: Json, ids: Mapping[str, int]) -> Vocabulary:
        """Write the document to a folder of its own."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch.name))
        (folder / FILE_NAME).write_bytes(spelled(document).encode())
        (folder / "tokenizer_config.json").write_text(json.dumps(GENERIC_CONFIGURATION))
        tokens = {n: token.encode() for token, n in ids.items()}
        return Vocabulary(
            name=self.model.name if self.model else NAME,
            sha256="",
            key=folder.name,
            authority="tokenizers",
            reference=None,
            outline=Outline("it is a component file", tokens, ()),
            source=Source(FILE_NAME, (folder / FILE_NAME,)),
            folder=lambda: folder,
            find_chat=lambda: self.model.chat if self.model else None,
            in_format_2=document.get("version") == SECOND,
        )

    def open(self, vocabulary: Vocabulary) -> Target:
        """Raises NeverReady if the port does not load the file."""
        port, path = self.port, str(vocabulary.whole_folder() / FILE_NAME)
        if port.kind is PORT:
            return port.open(vocabulary, self.timeout)
        if port.kind is not OBJECT:
            words = [*host_command(port.name, vocabulary.name, port.interpreter), path]
            return Process(words, self.timeout, shown=port.name)
        try:
            tokenizer = port.tokenizer(path)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a Rust panic is no Exception
            said = f"{type(error).__name__}: {error}"
            raise NeverReady(said, said) from None
        return BorrowedTokenizer(tokenizer, vocabulary.name)

    def patience(self) -> Patience:
        return Patience(self.timeout, crashes=MOST_CRASHES, timeouts=1, confirm=True)

    def refuses_late(self, target: Target, answers: Iterable[Answer] = ()) -> bool:
        """A port that loads its file at the first request refuses it by answering nothing."""
        ops = Route.TEXT.ops(target.ops, raw=False) or Route.IDS.ops(target.ops, raw=False)
        if not ops or any(answer.status not in REFUSALS for answer in answers):
            return False
        # "1" is both a plain text and a list of one ID.
        (answer,) = target.ask(ops[0], [b"1"], self.patience())
        return answer.status in REFUSALS
