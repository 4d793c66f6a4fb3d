"""The result of scoring, and its shape as JSON.

Information is in bits. Every key is always present; a figure that is unknown or does not apply is None.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypedDict

from driftmon.drift.check import Check, Severity, Subject
from driftmon.histograms.settings import Kind
from driftmon.times import format_instant

Status = Literal["ok", "drift", "warming_up", "too_few_rows", "coarse", "skipped"]


class BinDict(TypedDict):
    """`js` and `kl` are the bin's parts of the column's figures, and add up to them."""

    label: str
    reference: float
    """A count of rows; under `expect`, the count that the declared share would give in the window."""
    current: int
    js: float | None
    kl: float | None


class SurpriseDict(TypedDict):
    """A value that the reference makes unlikely, or one that it holds and the window lacks."""

    label: str
    change: Literal["new", "rare", "vanished"]
    bits: float
    """Self-information under the reference."""
    reference: float
    current: int


class TermDict(TypedDict):
    """A term of a text column. The shares are of rows that hold it; `kl` is its part of the column's KL."""

    term: str
    reference_share: float
    share: float
    kl: float


class VerdictDict(TypedDict):
    status: Status
    severity: Severity | None
    reason: str | None
    """Why the status is neither `ok` nor `drift`."""
    summary: str | None
    """One plain sentence on what changed, where the status is `drift`."""
    threshold: float | None
    critical_threshold: float | None
    noise: float | None
    """What the judged figure is expected to be from sampling alone."""


class SegmentColumnDict(VerdictDict):
    """The main figures of a column. The judged one is `js`."""

    kind: Kind | None
    js: float | None
    kl: float | None
    entropy: float | None
    reference_entropy: float | None
    cross_entropy: float | None
    null_ratio: float | None
    reference_null_ratio: float | None


class ColumnDict(SegmentColumnDict):
    unseen_ratio: float | None
    """Categories and text: the share of present values that the reference lacks."""
    out_of_range_ratio: float | None
    """Numbers: the share of present values outside the reference's range."""
    mean: float | None
    reference_mean: float | None
    quantiles: dict[str, float] | None
    """Keyed "0.01", "0.25", "0.5", "0.75" and "0.99"."""
    reference_quantiles: dict[str, float] | None
    psi: float | None
    hellinger: float | None
    total_variation: float | None
    ks: float | None
    wasserstein: float | None
    differential_entropy: float | None
    normalised_entropy: float | None
    label_information: float | None
    """Mutual information with the model's label."""
    bins: list[BinDict]
    """Numbers in order of value, categories most frequent first, then "(other)" and "(missing)"."""
    surprises: list[SurpriseDict]
    rising: list[TermDict]
    falling: list[TermDict]


class PairDict(VerdictDict):
    """The judged figure is `relation`: the JS that is left once each column's own change is taken out."""

    columns: list[str]
    relation: float | None
    mutual_information: float | None
    reference_mutual_information: float | None
    joint_entropy: float | None
    conditional_entropy: float | None
    """H(second | first)."""


class SegmentDict(TypedDict):
    by: str
    value: str
    rows: int
    reference_rows: int
    columns: dict[str, SegmentColumnDict]
    kl_from_whole: dict[str, float]
    """By column, largest first: how far the segment lies from the whole window."""


class CulpritDict(TypedDict):
    value: str
    share: float
    """The segment's part of all the drift within segments, 0 to 1."""
    js: float


class CauseDict(TypedDict):
    """How well one segmenting column explains one column's drift."""

    column: str
    by: str
    information_gain: float
    change: Literal["within", "mix"]
    """Whether the column changed inside segments, or only the segments' sizes did."""
    within: float
    mix: float
    segments: list[CulpritDict]
    summary: str


class ModelDict(VerdictDict):
    """The judged figure is `loss`, the mean cross entropy of the rows that carry a label."""

    loss: float | None
    reference_loss: float | None
    label_entropy: float | None
    """The loss of a model that knows only how common each label is."""
    labelled_rows: int
    labelled_ratio: float | None
    ranking: list[str]
    """Columns by `label_information`, highest first."""


class SchemaDict(TypedDict):
    added: list[str]
    removed: list[str]
    retyped: list[str]


class FindingsDict(TypedDict):
    rows: int
    reference_rows: int
    schema: SchemaDict
    columns: dict[str, ColumnDict]
    """Ranked: drifted columns first, the ones that matter most to the label or drifted furthest leading."""
    pairs: list[PairDict]
    segments: list[SegmentDict]
    causes: list[CauseDict]
    """For each drifted column, its segmenting columns, the best explanation first."""
    model: ModelDict | None


class ReportDict(FindingsDict):
    window_start: str | None
    window_end: str | None


class Findings(Protocol):
    """The words and lesser figures of a report, which are worked out only when asked for."""

    def summary(self, subject: Subject) -> str: ...

    def to_dict(self) -> FindingsDict: ...


@dataclass(frozen=True)
class Report:
    checks: Sequence[Check]
    """Every figure that could be held against a threshold, those still warming up included."""
    findings: Findings
    window_start: int | None = None
    window_end: int | None = None

    def summary(self, subject: Subject) -> str:
        """One plain sentence on what changed in the subject of a check."""
        return self.findings.summary(subject)

    def to_dict(self) -> ReportDict:
        return {
            "window_start": None if self.window_start is None else format_instant(self.window_start),
            "window_end": None if self.window_end is None else format_instant(self.window_end),
            **self.findings.to_dict(),
        }
