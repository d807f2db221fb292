"""Parts of diagnosis, set up on a port in this process without a run."""

import zlib

from support.harness import bench_for
from tokconform.core.model import Level
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.port import Port
from tokconform.diagnose.search.loop import Search
from tokconform.diagnose.views.basis import Basis
from tokconform.faults import Choice
from tokconform.faults.edits import in_model, on_input
from tokref.models.bpe import NEVER


def evidence_of(spec, port, asked):
    """The evidence of each operation, once the port has answered `asked[op]`."""
    basis = Basis(Port(bench_for(spec, port, Level.QUICK)))
    evidence = {op: Evidence(basis, op) for op in basis.port.ops}
    for op, inputs in asked.items():
        evidence[op].ask(op.takes.spell(given) for given in inputs)
    return evidence


def searched(evidence, suspects=()):
    """A finished search. An error in it fails the test."""

    def on_error(error):
        raise error

    search = Search(evidence, [*map(Choice.parse, suspects)], lambda op, edit: True, on_error)
    search.run()
    return search


# No edit reproduces these bugs, since each depends on a checksum.


def garbling(tokenizer):
    return on_input(tokenizer, lambda text: text.replace("~", str(zlib.crc32(text.encode()))))


def losing_merges(tokenizer, one_in=7):
    def rank(inherited, left, right):
        return inherited(left, right) if zlib.crc32((left + right).encode()) % one_in else NEVER

    return in_model(tokenizer, whole_piece=False, rank=rank)
