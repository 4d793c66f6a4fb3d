"""whylogs with its defaults: a KS test on numbers and a chi-square test on the rest, drift at p < 0.05."""

import tempfile

import pandas as pd
import whylogs as why
from modes import TIME, main, timed
from whylogs.viz.drift.column_drift_algorithms import calculate_drift_scores


def view(frame):
    return why.log(frame.drop(columns=TIME, errors="ignore")).view()


def drifted(reference, current):
    scores = calculate_drift_scores(view(current), view(reference), with_thresholds=True)
    return [column for column, found in scores.items() if found and found["drift_category"] == "DRIFT"]


def count(file):
    frame = pd.read_parquet(file)
    view(frame.head())
    return {"seconds": timed(lambda: view(frame))}


def score(reference_file, current_file):
    reference, current = view(pd.read_parquet(reference_file)), view(pd.read_parquet(current_file))
    return {"seconds": timed(lambda: calculate_drift_scores(current, reference, with_thresholds=True))}


def rows(file):
    """Log every row as a dict to a rolling logger, which is what whylogs offers a model server."""
    records = pd.read_parquet(file).to_dict("records")
    with tempfile.TemporaryDirectory() as folder, why.logger(mode="rolling", interval=1, when="H") as logger:
        logger.append_writer("local", base_dir=folder)
        logger.log(row=records[0])
        return {"seconds": timed(lambda: [logger.log(row=record) for record in records])}


if __name__ == "__main__":
    main(drifted, count=count, score=score, rows=rows)
