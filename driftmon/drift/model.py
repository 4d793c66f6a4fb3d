"""A model's cross-entropy loss, and whether it rose."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from driftmon import info
from driftmon.drift import words
from driftmon.drift.chance import rise_by_chance
from driftmon.drift.check import Subject
from driftmon.drift.report import ModelDict
from driftmon.drift.verdict import NO_REFERENCE, Judge, Verdict, too_few_rows
from driftmon.histograms.histogram import ModelLoss

LOSS = Subject("loss")
_LEAST_RISE = 0.01
"""Bits. A nearly perfect model's loss can double without mattering."""
_CRITICAL_PER_WARNING = 3


@dataclass
class ModelScore:
    reference: ModelLoss | None
    current: ModelLoss | None
    verdict: Verdict

    def summary(self) -> str:
        before, after, baseline = _mean(self.reference), _mean(self.current), self._label_entropy()
        if before is None or after is None or baseline is None:
            return "there are no labelled rows"
        change = f"{words.moved('the loss', before, after)} bits a row"
        if after <= baseline:
            return change
        return f"{change}, worse than the {words.number(baseline)} of guessing from how common each label is"

    def _label_entropy(self) -> float | None:
        current = self.current
        return info.entropy(list(current.labels.values())) if current and current.labelled else None

    def to_dict(self, label_information: Mapping[str, float]) -> ModelDict:
        current = self.current
        return {
            **self.verdict.to_dict(self.summary),
            "loss": _mean(current),
            "reference_loss": _mean(self.reference),
            "label_entropy": self._label_entropy(),
            "labelled_rows": current.labelled if current else 0,
            "labelled_ratio": current.labelled / current.rows if current and current.rows else None,
            "ranking": sorted(label_information, key=lambda column: -label_information[column]),
        }


def score_model(
    reference: ModelLoss | None, current: ModelLoss | None, rise: float, judge: Judge
) -> ModelScore:
    return ModelScore(reference, current, _verdict(reference, current, rise, judge))


def _verdict(reference: ModelLoss | None, current: ModelLoss | None, rise: float, judge: Judge) -> Verdict:
    if current and current.unusable and not current.labelled:
        return Verdict("skipped", "no row has both a known label and a prediction between 0 and 1")
    if not (current and current.labelled):
        return Verdict("too_few_rows", "no row of the window has a label")
    if not (reference and reference.labelled):
        return NO_REFERENCE
    if shortage := too_few_rows(reference.labelled, current.labelled):
        return shortage
    rows = reference.labelled + current.labelled
    variance = (reference.loss_squares + current.loss_squares) / rows - (
        (reference.loss_sum + current.loss_sum) / rows
    ) ** 2
    pooled = np.add(reference.loss_counts, current.loss_counts, dtype=np.float64)
    steps = np.flatnonzero(pooled)
    by_chance = rise_by_chance(steps / 8, pooled[steps], variance, current.labelled, judge.rate)
    before, after = reference.loss_sum / reference.labelled, current.loss_sum / current.labelled
    effect = max(rise * before, _LEAST_RISE)
    return judge.verdict(LOSS, after, before, before + by_chance, (effect, _CRITICAL_PER_WARNING * effect))


def _mean(loss: ModelLoss | None) -> float | None:
    return loss.loss_sum / loss.labelled if loss and loss.labelled else None
