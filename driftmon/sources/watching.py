"""Noticing new and changed files, for about half a percent of a core however many there are."""

import heapq
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from driftmon.readers.files import DataFile, find_files

LOOK_SECONDS = 0.5
_STORE_LOOK_SECONDS = 2.0  # An object store bills each listing.
_IDLE_SHARE = 1 / 400
_BUSY_SHARE = 1 / 5
_RECENT_FILES = 32
_WATCHED_FOLDERS = 5_000
_ROTATED_SUFFIX = "[.-][0-9]*"


def restat(file: DataFile) -> DataFile | None:
    """The file as it is now; None if it has gone."""
    if file.filesystem is not None:
        info = file.filesystem.get_file_info(file.path)
        return file._replace(size=info.size, modified=(info.mtime_ns or 0) // 1_000) if info.is_file else None
    try:
        status = os.stat(file.path)  # noqa: PTH116 (making a Path costs more than the call)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return file._replace(size=status.st_size, modified=status.st_mtime_ns // 1_000)


class _Pace:
    """Spaces out a chore so that it takes a given share of the time."""

    def __init__(self, least_seconds: float) -> None:
        self._least_seconds = least_seconds
        self._ended = -float("inf")
        self._costs = deque[float](maxlen=2)  # One slow run may be bad luck.

    def seconds(self, share: float) -> float:
        return max(self._least_seconds, min(self._costs, default=0) / share)

    def is_due(self, share: float) -> bool:
        return time.monotonic() >= self._ended + self.seconds(share)

    @contextmanager
    def timed(self) -> Iterator[None]:
        started, used = time.monotonic(), time.thread_time()
        yield
        self._ended = time.monotonic()
        # Waiting for a network is cheaper than computing, but not free.
        self._costs.append(max(time.thread_time() - used, (self._ended - started) / 100))


class Watcher:
    """Lists everything as often as is cheap. Between listings it glances at folders and the newest files."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._is_local = "://" not in location
        self._listings = _Pace(LOOK_SECONDS if self._is_local else _STORE_LOOK_SECONDS)
        self._glances = _Pace(LOOK_SECONDS)
        self._folders: list[DataFile] = []
        self._folders_changed = False
        self._recent: list[DataFile] = []

    def is_due(self) -> bool:
        if not self._folders_changed and self._folders and self._glances.is_due(_IDLE_SHARE):
            with self._glances.timed():
                self._folders_changed = any(restat(folder) != folder for folder in self._folders)
        return self._listings.is_due(_BUSY_SHARE if self._folders_changed else _IDLE_SHARE)

    @contextmanager
    def listing(self, rotated_since: int | None) -> Iterator[list[DataFile]]:
        """Every file, and logs rotated out of the pattern since then. The block's time counts as cost."""
        with self._listings.timed():
            # Folders come first, so that a file made during the listing leaves its folder changed.
            folders = list(self._find_folders()) if self._needs_glances() else []
            files = find_files(self._location)
            if rotated_since is not None:
                files += [file for file in self._find_rotated() if file.modified >= rotated_since]
            yield files
            if self._is_local:
                self._recent = heapq.nlargest(_RECENT_FILES, files, key=lambda file: file.modified)
        # With no folders to glance at yet, the next listing must come soon and find them.
        self._folders, self._folders_changed = folders, self._needs_glances() and not folders

    def _needs_glances(self) -> bool:
        return self._is_local and self._listings.seconds(_IDLE_SHARE) > LOOK_SECONDS

    def recent(self) -> list[DataFile]:
        """The newest files as they are now: appending to one changes no folder."""
        return [file for file in map(restat, self._recent) if file]

    def _find_rotated(self) -> list[DataFile]:
        """`app.jsonl.1` holds the last lines that were written to `app.jsonl`."""
        named = Path(self._location)
        if not self._is_local or named.is_dir() or named.name.endswith("*"):
            return []
        pattern = named.name + _ROTATED_SUFFIX
        found = find_files(str(named.with_name(pattern)))
        return [file for file in found if fnmatchcase(Path(file.path).name, pattern)]

    def _find_folders(self) -> Iterator[DataFile]:
        named = Path(self._location).absolute()
        top = next(path for path in (named, *named.parents) if path.is_dir())
        has_any_depth = top == named or "**" in named.parts or not named.suffix
        for folder, inner, _ in islice(os.walk(top), _WATCHED_FOLDERS):
            goes_deeper = has_any_depth or len(Path(folder).parts) < len(named.parent.parts)
            # Backwards, since dated folders sort by age.
            inner[:] = sorted((name for name in inner if goes_deeper and name[0] != "."), reverse=True)
            if found := restat(DataFile(None, folder)):
                yield found
