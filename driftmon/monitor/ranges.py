"""Each subject's usual range, learned from its latest healthy scores."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from driftmon.drift.breakage import SIGNS
from driftmon.drift.check import Check, Subject
from driftmon.drift.usual import Usual, usual_ranges
from driftmon.histograms.profile import Profile
from driftmon.monitor.storage import Series, Storage
from driftmon.monitor.windows import WARM_UP_WINDOWS

LEARNED_MEASURES = SIGNS | {"js", "relation", "loss"}
FEWEST_WINDOWS = 3
_WINDOWS_PER_CHECKPOINT = 100

Sample = tuple[float, float]
"""A score and its noise."""
Samples = Mapping[Subject, Sequence[Sample]]


def sample_of(check: Check) -> Sample:
    return check.value, check.noise


class Ranges:
    """Stored as a rare checkpoint of everything, and a small record for each window since."""

    def __init__(self, storage: Storage, depth: int) -> None:
        self._storage = storage
        self._depth = depth
        self._rows: dict[Subject, int] = {}
        self._counts = np.zeros(0, np.int64)
        self._idle = np.zeros(0, np.int64)
        self._samples = np.zeros((0, depth, 2), np.float32)
        self._usual: dict[Subject, Usual] | None = None
        self._log = Series(storage, "range")
        self._put(decode_samples(storage.load_record("ranges") or []))
        for record in self._log.records.values():
            self._append({Subject(*subject): sample for subject, sample in record})

    @property
    def usual(self) -> Mapping[Subject, Usual]:
        """The ranges of the subjects that have warmed up."""
        if self._usual is None:
            ready = self._counts >= WARM_UP_WINDOWS
            samples = self._samples[ready]
            subjects = [subject for subject, wanted in zip(self._rows, ready.tolist(), strict=True) if wanted]
            self._usual = dict(zip(subjects, usual_ranges(samples[..., 0], samples[..., 1]), strict=True))
        return self._usual

    def largest(self, subject: Subject) -> float:
        row = self._rows.get(subject)
        return 0.0 if row is None else float(self._held(row)[:, 0].max())

    def learn(self, samples: Mapping[Subject, Sample]) -> None:
        self._append(samples)
        if len(self._log.records) < _WINDOWS_PER_CHECKPOINT:
            self._log.put(len(self._log.records), list(samples.items()))
        else:
            self._checkpoint()

    def select(self, wanted: Callable[[Subject], bool]) -> Samples:
        """The samples of some subjects, oldest first."""
        return {subject: self._held(row).tolist() for subject, row in self._rows.items() if wanted(subject)}

    def replace(self, unwanted: Callable[[Subject], bool], samples: Samples) -> None:
        self._keep([subject for subject in self._rows if not unwanted(subject) and subject not in samples])
        self._put(samples)
        self._checkpoint()

    def _held(self, row: int) -> Any:
        return self._samples[row, self._depth - self._counts[row] :]

    def _append(self, samples: Mapping[Subject, Sample]) -> None:
        self._idle += 1
        if samples:
            rows = self._rows_of(samples)
            self._samples[rows, :-1] = self._samples[rows, 1:]
            self._samples[rows, -1] = list(samples.values())
            self._counts[rows] = np.minimum(self._counts[rows] + 1, self._depth)
            self._idle[rows] = 0

    def _put(self, samples: Samples) -> None:
        for row, found in zip(self._rows_of(samples), samples.values(), strict=True):
            self._counts[row] = count = min(len(found), self._depth)
            self._samples[row, -count:] = found[-count:]

    def _rows_of(self, subjects: Collection[Subject]) -> Any:
        self._usual = None
        rows = np.array([self._rows.setdefault(subject, len(self._rows)) for subject in subjects], np.intp)
        if more := len(self._rows) - len(self._counts):
            self._counts, self._idle = np.pad(self._counts, (0, more)), np.pad(self._idle, (0, more))
            self._samples = np.pad(self._samples, ((0, more), (0, 0), (0, 0)), constant_values=np.nan)
        return rows

    def _keep(self, subjects: Sequence[Subject]) -> None:
        rows = self._rows_of(subjects)
        self._counts, self._idle, self._samples = self._counts[rows], self._idle[rows], self._samples[rows]
        self._rows = {subject: row for row, subject in enumerate(subjects)}

    def touch(self, subjects: Iterable[Subject]) -> None:
        """Keep the ranges of subjects that are there, but have nothing healthy to learn from."""
        self._idle[[self._rows[subject] for subject in subjects if subject in self._rows]] = 0

    def _checkpoint(self) -> None:
        self._keep([subject for subject, row in self._rows.items() if self._idle[row] < 10 * self._depth])
        samples = {subject: self._held(row) for subject, row in self._rows.items()}
        self._storage.save_record("ranges", encode_samples(samples))
        self._log.clear()


def encode_samples(samples: Samples) -> list[Any]:
    return [
        [list(subject), b64encode(np.asarray(found, "<f4").tobytes()).decode()]
        for subject, found in samples.items()
    ]


def decode_samples(stored: Iterable[Any]) -> Samples:
    return {
        Subject(*subject): np.frombuffer(b64decode(text), "<f4").reshape(-1, 2).tolist()
        for subject, text in stored
    }


def left_out_samples(
    windows: Sequence[Profile], others: Profile, checks_of: Callable[[Profile, Profile], Iterable[Check]]
) -> Samples:
    """Score each window against the rest and `others`. A short run is repeated to the length of a warm-up."""
    if len(windows) < FEWEST_WINDOWS:
        return {}
    samples: dict[Subject, list[Sample]] = {}
    for window, rest in _each_left_out(windows, others):
        for check in checks_of(rest, window):
            samples.setdefault(check.subject, []).append(sample_of(check))
    return {
        subject: found * -(-WARM_UP_WINDOWS // len(found))
        for subject, found in samples.items()
        if len(found) >= FEWEST_WINDOWS or subject.measure in SIGNS
    }


def _each_left_out(windows: Sequence[Profile], others: Profile) -> Iterator[tuple[Profile, Profile]]:
    if len(windows) == 1:
        yield windows[0], others
        return
    early, late = windows[: len(windows) // 2], windows[len(windows) // 2 :]
    yield from _each_left_out(early, Profile.merge([others, *late]))
    yield from _each_left_out(late, Profile.merge([others, *early]))
