"""Digests of the built-in units of work, which a baseline's `batches` pin by key.

No public name lists the units, so this is the one file here that imports internals.
"""

import hashlib

from tokconform.cases.builtin import CORPORA, builtin_units
from tokconform.cases.recipe import Context
from tokconform.core.model import Level, case_id
from tokconform.core.operations import Op, Route
from tokconform.vocabularies import Spec, open_vocabulary


def unit_digests(name):
    """Map each unit at `quick` to its route, its number of cases and a digest of their IDs."""
    vocabulary = open_vocabulary(Spec(name))
    context = Context(vocabulary, Level.QUICK, vocabulary.reference.encode)
    digests = {}
    for part in builtin_units(context, [corpus for corpus in CORPORA if corpus != "hypothesis"]):
        op = Op.DECODE if part.route is Route.IDS else Op.ENCODE
        ids = [case_id(op, case.data) for case in part.cases(context)]
        digest = hashlib.sha256(" ".join(ids).encode()).hexdigest()[:16]
        digests[part.key] = f"{part.route.name.lower()} {len(ids)} {digest}"
    return digests
