"""`replay` of two years of daily windows, beside Evidently on a sample of them. Both make their reports."""

import tempfile
from pathlib import Path

from benchmarks.alerts import ask_driftmon, ask_peer, has_data, ordinary_days, write_streams
from benchmarks.harness import Ratio


def run():
    if not has_data():
        return
    with tempfile.TemporaryDirectory() as folder:
        clean, _, _ = write_streams(Path(folder))
        ask_driftmon(clean)  # Loads the kernels, as the peer's imports come before its clock starts.
        answers = ask_driftmon(clean), ask_peer("evidently", clean, ordinary_days()[::6])
    ours, theirs = (answer["seconds"] / len(answer["flagged"]) for answer in answers)
    detail = f"{ours * 1e3:.1f} against {theirs * 1e3:.0f} ms a window"
    yield Ratio("replay of daily windows: speed against evidently", theirs / ours, ">= 50", detail)
