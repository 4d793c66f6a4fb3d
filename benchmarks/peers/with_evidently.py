"""Evidently with its defaults: DataDriftPreset, which picks each column's test by its type and size."""

from evidently import Report
from evidently.presets import DataDriftPreset
from modes import TIME, main


def drifted(reference, current):
    reference, current = (frame.drop(columns=TIME, errors="ignore") for frame in (reference, current))
    report = Report([DataDriftPreset()], include_tests=True)
    tests = report.run(current_data=current, reference_data=reference).dict()["tests"]
    failed = [test for test in tests if test["id"] == "drift" and test["status"] == "FAIL"]
    return [test["metric_config"]["params"]["column"] for test in failed]


if __name__ == "__main__":
    main(drifted)
