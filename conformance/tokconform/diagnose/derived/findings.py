"""Write down the findings about a derived operation, each on its shortest input."""

from collections.abc import Mapping, Sequence

from tokconform.diagnose import state
from tokconform.diagnose.apart import Placed
from tokconform.diagnose.derived.search import DerivedSearch
from tokconform.diagnose.derived.symptoms import Symptom, detail_of
from tokconform.diagnose.diagnoser import HISTORIES, REFERENCE, STATE
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.findings import MOST_OTHERS, tell_of_reference, tell_of_state
from tokconform.diagnose.theory import Observation, observation
from tokconform.faults import Choice
from tokconform.report.build import finding_for
from tokconform.report.model import Cause, Data, Finding
from tokconform.run.result import RunResult

NOTHING_TO_COMPARE = (
    "Offer {base} too. If that fails on the same input, the bug is in it, and can be named."
)


def named(
    search: DerivedSearch,
    choice: Choice,
    failures: Sequence[Observation],
    names: Mapping[Choice, Choice],
) -> Finding:
    """`names` has each cause as it is reported, with its scope."""
    vocabulary, name = search.experiments.vocabulary, names[choice]
    reference = vocabulary.require_reference("Naming a cause")
    seen = search.shown(choice, failures)
    twins = [twin._replace(scope=name.scope) for twin in search.twins.get(choice, ())]
    others = [names[other] for other in search.causes_of(seen) or () if other != choice]
    words = {cause: cause.words(reference) for cause in (name, *twins, *others)}
    finding = finding_for(vocabulary, search.op, *seen, words[name].stage, words[name].title)
    finding.threshold = search.op.takes.size(seen.data) if choice.sized else None
    finding.causes = list(map(str, words))
    finding.explanations = [
        Cause(str(cause), said.mistake, said.fix, list(map(str, twins)) if cause == name else [])
        for cause, said in words.items()
    ]
    return finding


def unexplained(
    search: DerivedSearch, symptom: Symptom, failures: Sequence[Observation]
) -> Finding:
    op, inheritance = search.op, search.inheritance
    leads = {lead.data: lead for lead in search.leads if search.symptom(lead) == symptom}
    found = sorted(leads.values(), key=search.size)
    alike = (seen for seen in failures if search.symptom(seen) == symptom)
    seen, *others = found or [search.shrunk(min(alike, key=search.size))]
    finding = finding_for(search.experiments.vocabulary, op, *seen, symptom.stage, symptom.title)
    finding.other_inputs = [Data.of_input(op, other.data) for other in others[:MOST_OTHERS]]
    finding.detail = detail_of(op, seen)
    if not (inheritance.decoder if op.takes_ids else inheritance.encoder):
        base = "decode_text" if op.takes_ids else "encode_special"
        finding.detail = f"{finding.detail} {NOTHING_TO_COMPARE.format(base=base)}".strip()
    return finding


def not_about_input(
    experiments: Experiments, result: RunResult, evidence: Evidence, members: Sequence[Placed]
) -> Finding:
    shortest = sorted(members, key=lambda placed: len(placed.failure.case.data))
    op, seen, history = shortest[0].failure.op, observation(shortest[0].failure), None
    session = experiments.session
    for (number, _), _, failure in shortest[: HISTORIES * (evidence is STATE)]:
        earlier = state.requests_before(session, result.records[number], failure)
        if found := state.shortest_history(session, earlier, (failure.op, failure.case.data)):
            history, op, seen = found[0], failure.op, observation(failure)
            seen = after if (after := seen._replace(got=found[1])).verdict.fails else seen
            break
    finding = finding_for(experiments.vocabulary, op, *seen, evidence.stage, evidence.title)
    if evidence is STATE:
        tell_of_state(finding, history)
    elif evidence is REFERENCE:
        tell_of_reference(finding, experiments.vocabulary.authority)
    return finding
