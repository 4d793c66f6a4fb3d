"""A scored column as it stands in the report."""

from driftmon.drift.columns import ColumnScore, describe_limit, null_ratio
from driftmon.drift.report import ColumnDict, SegmentColumnDict
from driftmon.drift.shapes import Shape, shape_of


def main_figures(score: ColumnScore) -> SegmentColumnDict:
    bins = score.bins
    verdict = score.verdict.to_dict(lambda: bins.summary() if bins else "")
    passed = [limit.check for limit in score.limits if limit.status == "drift" and limit.check]
    if passed and verdict["status"] != "drift":
        verdict["status"], verdict["severity"], verdict["reason"] = "drift", "warning", None
        verdict["summary"] = describe_limit(passed[0].subject.measure, passed[0].value, passed[0].warning)
    return {
        "kind": score.kind,
        **verdict,
        "js": score.scored.js if score.scored else None,
        "kl": bins.kl if bins else None,
        "entropy": bins.measures.entropy if bins else None,
        "reference_entropy": bins.measures.reference_entropy if bins else None,
        "cross_entropy": bins.measures.entropy + bins.kl if bins else None,
        "null_ratio": score.null_ratio,
        "reference_null_ratio": null_ratio(score.reference),
    }


def all_figures(score: ColumnScore, most_bins: int, label_information: float | None) -> ColumnDict:
    bins, is_skipped = score.bins, score.verdict.status == "skipped" or bool(score.why_unscored)
    shape = Shape() if is_skipped else shape_of(score.current, with_entropy=True)
    reference_shape = Shape() if is_skipped else shape_of(score.reference, with_entropy=False)
    ks, wasserstein = bins.distances() if bins else (None, None)
    rising, falling = bins.terms() if bins else ([], [])
    return {
        **main_figures(score),
        "unseen_ratio": score.measure("unseen_ratio"),
        "out_of_range_ratio": score.measure("out_of_range_ratio"),
        "mean": shape.mean,
        "reference_mean": reference_shape.mean,
        "quantiles": shape.quantiles,
        "reference_quantiles": reference_shape.quantiles,
        "psi": bins.measures.psi if bins else None,
        "hellinger": bins.measures.hellinger if bins else None,
        "total_variation": bins.measures.total_variation if bins else None,
        "ks": ks,
        "wasserstein": wasserstein,
        "differential_entropy": shape.differential_entropy,
        "normalised_entropy": shape.normalised_entropy,
        "label_information": label_information,
        "bins": bins.listed(most_bins) if bins else [],
        "surprises": bins.surprises() if bins else [],
        "rising": rising,
        "falling": falling,
    }
