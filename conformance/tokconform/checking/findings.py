"""Write a diagnosed bug down as the finding of a report."""

from msgspec.structs import replace

from tokconform.core.model import Verdict
from tokconform.diagnose import Bug
from tokconform.report.build import finding_for
from tokconform.report.data import Data
from tokconform.report.model import Finding, Request
from tokconform.vocabularies import Vocabulary


def finding_of(vocabulary: Vocabulary, bug: Bug) -> Finding:
    finding = replace(
        finding_for(vocabulary, *bug.seen, bug.stage, bug.title),
        key=bug.key,
        detail=bug.detail,
        causes=[cause.name for cause in bug.causes],
        explanations=list(bug.causes),
        count=bug.count,
        corpora=dict(bug.corpora),
        origin=bug.origin,
        ranges=list(bug.ranges),
        threshold=bug.threshold,
        history=[Request(op, Data.of_input(op, data)) for op, data in bug.history],
        other_inputs=[Data.of_input(op, data) for op, data in bug.other_inputs],
        reference_is_wrong=bug.reference_is_wrong,
        same_as=bug.same_as,
        authority_sides_with=bug.authority_sides_with,
    )
    return replace(finding, verdict=Verdict.SLOW, expected=None) if bug.is_slowness else finding
