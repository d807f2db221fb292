"""The saved report. Every renderer reads this and nothing else."""

from enum import StrEnum

from msgspec import Struct, field

from tokconform.core.model import Gap, Stage, Verdict
from tokconform.core.operations import Op
from tokconform.report.data import Data, Output

FORMAT = 1
UNDIAGNOSED = "undiagnosed"  # how the key of a finding begins if no cause was searched for


class Token(Struct, frozen=True, omit_defaults=True):
    id: int  # its ID
    hex: str | None  # its bytes; null if the vocabulary has no such ID
    span: tuple[int, int] | None = None  # from encode_offsets
    type: int | None = None  # from encode_pair
    mask: int | None = None  # from encode_batch


class Span(Struct, frozen=True):
    """One step of an alignment: expected and actual tokens that cover the same stretch."""

    offset: int  # in bytes, from the start of what the expected tokens spell
    expected: list[Token]  # the expected tokens
    got: list[Token]  # the port's tokens

    @property
    def differs(self) -> bool:
        return self.expected != self.got


class TraceStep(Struct, frozen=True):
    stage: Stage  # the stage
    parts: list[str]  # what the reference's stage produced, each part in hex


class Cause(Struct, frozen=True):
    name: str  # as `serve --fault` and a baseline take it
    mistake: str  # what the port does
    fix: str  # what it should do
    # Faults that no case could tell from this one: the port has one of them.
    or_else: list[str] = []


class Request(Struct, frozen=True):
    op: Op  # its operation
    input: Data  # its input


class Example(Struct, frozen=True):
    """An everyday text that a bug changes."""

    origin: str  # its name in the sample
    op: Op  # the operation that fails on it
    text: Data  # the input, or the expected output of decoding
    offset: int  # of the first difference, in bytes
    difference: Span | None = None  # the first, if the port gave other IDs
    decoded: Data | None = None  # the port's text, if it decoded wrongly


class Tally(Struct, frozen=True):
    """How many texts of some sort were judged, and how many of those the port got wrong."""

    texts: int  # judged; 0 if none ran
    wrong: int  # of those, the ones that failed

    @property
    def wrong_share(self) -> float:
        return self.wrong / self.texts if self.texts else 0


class Package(Struct, frozen=True):
    """What a scoreboard says of a published target."""

    name: str  # as it is published
    version: str = ""  # the one that was checked
    language: str = ""  # that it is for
    families: list[str] = []  # of models, that it was checked on
    model: str = ""  # what a reader calls the run's vocabulary, such as "GPT-4o"
    note: str = ""  # how the package is called, and what of it is not judged


class DirectCall(Struct, frozen=True):
    """A program that shows a finding through a package's public API alone."""

    language: str  # as a Markdown fence names it
    code: str  # the whole program
    files: str = ""  # in words: where the files that it reads come from
    confirmed: bool = False  # it was run, and it failed as the finding says


class Side(StrEnum):
    """One of two ports that are compared, or neither."""

    PORT = "port"
    OTHER = "other-port"
    NEITHER = "neither"


class Change(StrEnum):
    """What a baseline tells of a failing case that it does not accept."""

    BROKEN = "newly-broken"  # it passed
    UNKNOWN = "unknown"  # it may never have run
    WRONG_BEFORE = "wrong-before"  # it failed, in another way


class Comparison(Struct, kw_only=True):
    """How a run compares with its baseline, apart from its findings."""

    fixed: list[str] = []  # in words: the entries that no longer fail
    lost: bool = False  # the port is judged on less than the baseline records


class Repair(StrEnum):
    """What became of a finding of the last report, the best first."""

    FIXED = "fixed"
    NOT_RUN = "not-run"
    CHANGED = "changed"  # it is fixed in part, or fails in another way
    FAILING = "failing"


class Rechecked(Struct, frozen=True):
    name: str  # as --finding takes it
    title: str  # the finding's title
    result: Repair  # what became of it
    detail: str  # the counts, in words


class Acceptance(Struct, frozen=True):
    """Where a finding or a gap is accepted, and why."""

    file: str  # the baseline, as the check was given it
    reasons: list[str] = []  # of the entries that accept it; empty if they give none


class Finding(Struct, kw_only=True):
    """One bug, shown on its shortest input."""

    causes: list[str]  # empty if it has none; a cause may have a value after `=`
    stage: Stage  # where in the pipeline it arises
    verdict: Verdict  # how the shortest input failed
    op: Op  # the operation in which that input failed
    count: int  # how many cases fail
    accepted: bool = False  # the baseline accepts it
    acceptance: Acceptance | None = None  # null unless it is accepted
    input: Data  # the shortest failing input that was found
    expected: Output  # the expected answer to that
    got: Output  # the port's answer
    key: str  # its name in its run and across shards; `undiagnosed/...` under --no-diagnosis
    case: str  # the ID of `op` and `input`
    title: str  # one line: the cause, or what the evidence shows
    detail: str = ""  # more evidence, in plain sentences
    message: str = ""  # the port's own words, for an error or a crash
    explanations: list[Cause] = []  # one for each cause
    reference_is_wrong: bool = False  # the authority sides with the port
    same_as: str = ""  # another of the model's libraries, which answers as the port does
    authority_sides_with: Side | None = None  # for two ports; null if it has no answer
    alignment: list[Span] = []  # the tokens around the first difference; empty for decoding
    trace: list[TraceStep] = []  # what each stage of the reference makes of `input`
    ranges: list[tuple[int, int]] = []  # code points, ends included, that are treated wrongly
    threshold: int | None = None  # for a length bug, the least failing size in bytes or IDs
    history: list[Request] = []  # for a stateful port, what must be asked before `input`
    other_inputs: list[Data] = []  # dissimilar inputs that were grouped with this one
    corpora: dict[str, int] = {}  # how many of `count` each corpus gave
    ordinary_text: int = 0  # how many everyday texts (for chat, conversations) it changes
    ordinary_kinds: dict[str, int] = {}  # the same, by kind of text
    ordinary_example: Example | None = None  # the shortest everyday text that it changes
    own_text: int = 0  # how many texts of the user's own corpora it changes
    deliberate: str = ""  # why the package does this on purpose, if it does
    origin: str = ""  # the name of the shortest failing case; FILE:LINE for a user's corpus
    changes: dict[Change, int] = {}  # its cases that a baseline does not accept
    reproduce: list[str] = []  # the words of a command that shows it
    component: str = ""  # the component file that shows it, or the field that stops a load
    excerpt: str = ""  # that part of the tokenizer.json
    direct_call: DirectCall | None = None  # on the published scoreboard

    @property
    def handle(self) -> str:
        """Its name for --finding: the key, less the value of a cause."""
        return self.key.partition("=")[0]

    @property
    def needs_run(self) -> bool:
        """Whether it depends on earlier requests, on the time allowed or on a file of its own."""
        of_loading = bool(self.component) or self.key == Gap.PROBE_CRASHED
        return of_loading or self.stage is Stage.STATE or self.key == Gap.TOO_SLOW


class Timing(Struct, frozen=True):
    family: str  # inputs of one kind, such as "spaces"
    size: int  # bytes, or IDs
    seconds: float  # that the answer took
    finished: bool = True  # false if time ran out
    unit: str = ""  # what `size` counts: "byte" or "ID"; empty in a report of an older release


class Unjudged(Struct, kw_only=True):
    """The planned cases that one reason kept from being judged."""

    reason: str  # the name of a gap
    words: str  # the reason, as a report words it
    count: int  # how many cases
    at_least: bool = False  # there was no time to count them all
    corpora: dict[str, int] = {}  # the same, by corpus
    detail: str = ""  # the port's own words, or the shortest case that is not accepted
    accepted: bool = False  # the baseline accepts the gap
    acceptance: Acceptance | None = None  # null unless it is accepted
    lost: bool = False  # they were judged when the baseline was written
    status: int = 0  # the exit status that this gap brings about


class Scope(StrEnum):
    """Which cases a run was asked for."""

    LEVEL = "level"
    SOME_CORPORA = "some-corpora"
    OWN_CORPUS = "own-corpus"
    ONE_CASE = "one-case"
    LAST_FAILED = "last-failed"
    SOME_OPERATIONS = "some-operations"
    SOME_COMPONENTS = "some-components"


class Support(StrEnum):
    RIGHT = "right"
    REFUSED = "refused"
    WRONG = "wrong"


class Component(Struct, frozen=True, omit_defaults=True):
    """What a port made of one file of the component suite."""

    name: str  # the file's section, type and option, joined by `/`
    result: Support  # what the port made of it
    detail: str = ""  # the port's own words if it refused; a remark if it is right
    accepted: bool = False  # it is wrong, and the baseline accepts that


class Run(Struct, kw_only=True):
    """One port or library on one vocabulary."""

    vocabulary: str  # its name
    target: str  # the port's command, or a library's name
    cases: int = 0  # how many cases were asked
    # How many cases got each verdict.
    verdicts: dict[Verdict, int] = field(default_factory=lambda: dict.fromkeys(Verdict, 0))
    findings: list[Finding] = []  # those that change the most everyday text come first
    components: list[Component] = []  # the results of the component suite
    planned: int = 0  # how many cases were judged, undefined or in a gap
    gaps: list[Unjudged] = []  # one for each reason
    never_ran: list[str] = []  # corpora that were asked for, of which no case was judged
    scope: Scope = Scope.LEVEL  # which cases were asked for
    library: bool = False  # a library was checked, and not a port
    label: str = ""  # a short name for the port, if the user gave one
    package: Package | None = None  # set for the packages of the scoreboard
    sha256: str = ""  # the vocabulary's hash
    authority: str = ""  # the library whose answers are right
    against_port: str | None = None  # the command of another port that gave the expected answers
    probe_of: str | None = None  # for a probe vocabulary, the vocabulary that it stands in for
    operations: list[Op] = []  # those that the port offers
    unchecked: list[str] = []  # operations not offered, "raw" and "chat_options"
    not_compared: list[Op] = []  # operations that only one of two ports offers
    # Cases by operation. 0 means that it had cases, and neither a gap nor the model says why none
    # was judged.
    judged_by_operation: dict[Op, int] = {}
    waiting: list[str] = []  # in words: what did not run because it is newer than the baseline
    corpora: dict[str, dict[Verdict, int]] = {}  # the verdicts by corpus
    scripts: dict[str, dict[Verdict, int]] = {}  # the verdicts by ISO 15924 script
    undefined: dict[str, int] = {}  # cases with no expected answer, by reason
    left_out: dict[str, int] = {}  # cases and records not asked, by reason; 0 if uncounted
    ordinary_text: Tally = Tally(0, 0)  # the results on everyday text
    ordinary_ids: Tally = Tally(0, 0)  # the same, where only wrong IDs count
    own_text: Tally = Tally(0, 0)  # the results on the user's own text
    ordinary_chat: Tally = Tally(0, 0)  # the results on everyday conversations
    own_chat: Tally = Tally(0, 0)  # the results on the user's own conversations
    timings: list[Timing] = []  # the times that ever longer inputs took
    # What puts the verdict in doubt. It is said first, and gives status 2.
    cautions: list[str] = []
    warnings: list[str] = []  # sentences on tokconform itself, such as a diagnosis that failed
    notes: list[str] = []  # sentences about this run
    blind_spots: list[str] = []  # what the cases cannot show with this vocabulary
    baseline: Comparison | None = None  # null if no baseline knows this vocabulary
    # Why the run fails whatever its findings: a stale baseline entry, a port that was given up on.
    problems: list[str] = []
    log: str = ""  # the end of what the port printed
    seconds: float = 0.0  # how long the run took

    @property
    def judged(self) -> int:
        return sum(n for v, n in self.verdicts.items() if v.judges)

    @property
    def failures(self) -> list[Finding]:
        """The findings that fail this run."""
        return [f for f in self.findings if f.verdict.fails and not f.accepted]

    @property
    def diverges(self) -> bool:
        return bool(self.failures or self.problems)

    @property
    def conforms(self) -> bool:
        """Whether nothing in this run gives status 1. It may have gaps all the same."""
        return not self.diverges and all(gap.status != 1 for gap in self.gaps)

    @property
    def has_gaps(self) -> bool:
        """A report of the first release lists no gaps, but its counts show them."""
        unanswered = self.verdicts.get(Verdict.UNSUPPORTED) or self.verdicts.get(Verdict.SLOW)
        return bool(self.gaps or unanswered or (self.left_out and not self.planned))


class Report(Struct, kw_only=True):
    format: int = FORMAT  # the version of this schema
    complete: bool = True  # false if the check was cut short, or a shard is missing
    interrupted: bool = False  # true after Ctrl-C, or if a shard is missing; it never passes
    runs: list[Run] = []  # one for each port on each vocabulary
    date: str = ""  # the day of the check, in UTC
    strict: bool = False  # --strict was given
    error: str = ""  # why the check, or some of its runs, could not be made
    level: str = ""  # the level; a joined report lists each
    seed: int = 0  # the seed; a joined report has the first
    shard: tuple[int, int] | None = None  # I of N, counted from 1
    plan: str = ""  # a digest of the options that choose the cases; equal across a set of shards
    versions: dict[str, str] = {}  # each program's name and version
    cpus: int = 0  # the machine's CPU count; the largest, in a joined report
    warnings: list[str] = []  # sentences on options that may not do what was meant
    notes: list[str] = []  # sentences about the whole check
    command: list[str] = []  # the words that run the whole check, if a command line made it
    rechecked: list[Rechecked] = []  # the earlier findings, under --last-failed or --finding
    accept_with: str = ""  # the command that accepts the gaps into a baseline
    removed: list[str] = []  # the reasons and comments that an update took out of the baseline

    @property
    def components(self) -> list[Component]:
        return [component for run in self.runs for component in run.components]

    @property
    def idle_operations(self) -> list[Op]:
        """Those of which no case was judged. Another shard may have judged some."""
        runs = () if self.shard else self.runs
        idle = (op for run in runs for op, count in run.judged_by_operation.items() if not count)
        return list(dict.fromkeys(idle))

    @property
    def status(self) -> int:
        """The exit status: 0 conforms, 1 diverges, 2 could not be checked."""
        # A port can be neither passed nor blamed by answers that are in doubt.
        if self.error or any(run.cautions for run in self.runs):
            return 2
        if not all(run.conforms for run in self.runs):
            return 1
        real = [run for run in self.runs if run.probe_of is None]
        # A shard may be dealt no case of a run; the merged report is held to every run.
        idle = [run for run in real if not run.judged and (run.gaps or not self.shard)]
        empty = not any(run.judged for run in self.runs)
        cut_short = any(gap.status == 2 for run in self.runs for gap in run.gaps)
        unchecked = idle or not real or self.interrupted or cut_short or (self.strict and empty)
        return 2 if unchecked or self.idle_operations else 0


class Divergence(Struct, kw_only=True, gc=False):
    """One line of divergences.jsonl, which lists every failure."""

    format: int = FORMAT  # the version of this schema
    vocabulary: str  # as in its run
    target: str  # as in its run
    case: str  # an ID that comes from its content, and is the same in every release
    corpus: str  # where the case is from
    name: str  # its name there
    hunts: str  # the mistake that it is meant to catch
    op: Op  # its operation
    verdict: Verdict  # how it failed
    input: Data  # its input
    expected: Output  # the expected answer
    got: Output  # the port's answer
    message: str  # the port's own words, for an error or a crash
    offset: int | None  # the byte offset of the first difference
    causes: list[str]  # as in a finding, for this case
    finding: str  # the `key` of its finding
    accepted: bool  # the baseline accepts it
    unit: int  # the number of its group of cases; lines are sorted by run, and then by this
