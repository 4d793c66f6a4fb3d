"""A model's cross-entropy loss on each row, in fixed point, so that its sums are exact in any order."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from driftmon.histograms.conversion import as_codes, as_numbers
from driftmon.histograms.counts import Total
from driftmon.histograms.histogram import Floats, Integers, ModelLoss
from driftmon.histograms.settings import ModelSettings

_SCALE = 1 << 24
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)
_STEPS_PER_BIT = 8
_STEPS: list[Total] = [("loss_step", str(step)) for step in range(52 * _STEPS_PER_BIT + 1)]
_BINARY = {"0": 0, "false": 0, "no": 0, "1": 1, "true": 1, "yes": 1}
_UNKNOWN, _UNLABELLED = -1, -2


class RowLosses(NamedTuple):
    terms: dict[Total, Any]
    """What each row adds to each of the model's sums."""
    classes: list[tuple[list[Total], Integers]]
    """Sums that count rows, and the position among them of the one that each row adds 1 to, or -1."""


def row_losses(model: ModelSettings, columns: Mapping[str, pa.Array]) -> RowLosses:
    codes, labels = as_codes(columns[model.label])
    rows = len(codes)
    truth = np.array([_class_of(label, model) for label in labels])[codes]
    predictions = [_probabilities(columns[name]) for name in model.inputs[1:]]
    if isinstance(model.prediction, str):
        classes, given = ["negative", "positive"], np.where(truth == 1, predictions[0], 1 - predictions[0])
    else:
        classes, given = list(model.prediction), np.array(predictions)[truth.clip(0), np.arange(rows)]
    usable = (truth >= 0) & ~np.isnan(given)
    loss = -np.log2(np.where(usable, given, 1.0).clip(_LEAST_PROBABILITY))
    terms: dict[Total, Any] = {
        ("model", "rows"): np.ones(rows, np.int64),
        ("model", "unusable"): (truth != _UNLABELLED) & ~usable,
        ("model", "loss"): np.rint(loss * _SCALE).astype(np.int64),
        ("model", "loss_squares"): np.rint(loss * loss * _SCALE).astype(np.int64),
    }
    by_label: list[Total] = [("label", name) for name in classes]
    steps = (loss * _STEPS_PER_BIT).astype(np.int64)
    return RowLosses(terms, [(by_label, np.where(usable, truth, -1)), (_STEPS, np.where(usable, steps, -1))])


def _class_of(label: str | None, model: ModelSettings) -> int:
    if not label:
        return _UNLABELLED
    if not isinstance(model.prediction, str):
        return list(model.prediction).index(label) if label in model.prediction else _UNKNOWN
    return _BINARY.get(label.lower(), _UNKNOWN) if model.positive is None else int(label == model.positive)


def _probabilities(array: pa.Array) -> Floats:
    values = as_numbers(array).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.where((values >= 0) & (values <= 1), values, np.nan)


def read_loss(sums: Mapping[Total, int]) -> ModelLoss | None:
    if ("model", "rows") not in sums:
        return None
    labels = {name: count for (what, name), count in sorted(sums.items()) if what == "label"}
    return ModelLoss(
        rows=sums["model", "rows"],
        labelled=sum(labels.values()),
        unusable=sums.get(("model", "unusable"), 0),
        loss_sum=sums.get(("model", "loss"), 0) / _SCALE,
        loss_squares=sums.get(("model", "loss_squares"), 0) / _SCALE,
        loss_counts=tuple(sums.get(step, 0) for step in _STEPS),
        labels=labels,
    )


def is_sound_loss(sums: Mapping[Total, int]) -> bool:
    loss = read_loss(sums)
    return loss is None or (
        sum(loss.loss_counts) == loss.labelled <= loss.rows - loss.unusable
        and loss.loss_sum <= 52 * loss.labelled
        and loss.loss_squares <= 52**2 * loss.labelled
    )
