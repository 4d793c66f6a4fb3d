"""Finding data files: a file, a folder, a glob, an object-store URI or standard input."""

import os
import re
from collections.abc import Iterator, Sequence
from errno import ELOOP, ENOENT
from fnmatch import fnmatchcase
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from driftmon.errors import InputError

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

STANDARD_INPUT = "-"
_WILDCARD = re.compile(r"[*?[]")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class PartitionKey(NamedTuple):
    """A `key=value` folder that a file lies in."""

    key: str
    value: str | None
    is_spelled_out: bool
    """Whether the location itself names the folder, as `split=train` and `split=test` may be compared."""


class DataFile(NamedTuple):
    filesystem: "FileSystem | None"
    """None on this machine's own disks."""
    path: str
    size: int | None = None
    """None for standard input and pipes, which can be read only once."""
    modified: int = 0
    partition: tuple[PartitionKey, ...] = ()
    scheme: str = ""

    @property
    def name(self) -> str:
        """For messages: it holds no credentials."""
        if self.path == STANDARD_INPUT:
            return "standard input"
        name = f"{self.scheme}://{self.path}" if self.scheme else self.path
        return name.encode(errors="backslashreplace").decode()

    def open(self) -> pa.NativeFile:
        """The bytes as they are stored, still compressed. Seekable unless `size` is None."""
        if self.filesystem is not None:
            return self.filesystem.open_input_file(self.path)
        if self.size is None:
            source = os.dup(0) if self.path == STANDARD_INPUT else self.path
            return pa.PythonFile(open(source, "rb"), mode="r")  # noqa: PTH123
        return pa.OSFile(os.fsencode(self.path))


def find_files(location: str) -> list[DataFile]:
    """The files at a location, sorted. Names that start with `.` or `_` are left out unless spelled out."""
    try:
        found = _find_remote(location) if "://" in location else _find_local(location)
        return sorted(found, key=lambda file: file.path)
    except (OSError, ValueError, pa.ArrowException) as error:
        reason = str(error).replace(location, public_name(location))
        raise InputError(f"cannot list {public_name(location)}: {reason}") from None


def require_files(location: str) -> list[DataFile]:
    if files := find_files(location):
        return files
    raise InputError(f"{public_name(location)}: no such file, or no data file there")


def public_name(location: str) -> str:
    """A location without the credentials and options that a URI may carry."""
    if "://" not in location:
        return location
    return re.sub(r"(?<=://).*@", "", _split_options(location)[0])


def _split_options(uri: str) -> tuple[str, str]:
    # A question mark is also a wildcard: only one that is followed by `key=` starts the options.
    options = re.search(r"\?\w+=", uri)
    return (uri[: options.start()], uri[options.start() :]) if options else (uri, "")


def _split_glob(path: str) -> tuple[str, list[str]]:
    """The folder before the first wildcard, and the patterns of the names below it."""
    parts = path.split("/")
    first = next((index for index, part in enumerate(parts) if _WILDCARD.search(part)), len(parts))
    return "/".join(parts[:first]), [part for part in parts[first:] if part]


def _find_local(location: str) -> Iterator[DataFile]:
    if location == STANDARD_INPUT:
        yield DataFile(None, location)
        return
    # Brackets in the name of a real file or folder are not wildcards.
    named = Path(location)
    root = next(path for path in (named, *named.parents) if _exists_or_is_top(path))
    patterns = named.relative_to(root).parts
    status = root.stat()
    if S_ISDIR(status.st_mode):
        yield from _walk(root, (), patterns, frozenset())
    elif not patterns:
        size = status.st_size if S_ISREG(status.st_mode) else None
        yield DataFile(None, location, size, status.st_mtime_ns // 1_000, _partition(str(root.parent), 0))


def _exists_or_is_top(path: Path) -> bool:
    return path == path.parent or path.exists()


def _walk(
    folder: Path, below: tuple[str, ...], patterns: Sequence[str], ancestors: frozenset[tuple[int, int]]
) -> Iterator[DataFile]:
    try:
        status = folder.stat()
        entries = list(os.scandir(folder))
    except FileNotFoundError:
        return
    identity = (status.st_dev, status.st_ino)
    if identity in ancestors:  # a link back up
        return
    partition = _partition(str(folder), len(below))
    for entry in entries:
        names = (*below, entry.name)
        try:
            if entry.is_dir():
                if _matches(names, patterns, may_go_on=True):
                    yield from _walk(Path(entry.path), names, patterns, ancestors | {identity})
            elif _matches(names, patterns) and entry.is_file():
                status = entry.stat()
                yield DataFile(None, entry.path, status.st_size, status.st_mtime_ns // 1_000, partition)
        except OSError as error:
            if error.errno not in (ENOENT, ELOOP):  # gone since it was listed, or a link to itself
                raise


def _find_remote(location: str) -> Iterator[DataFile]:
    from pyarrow import fs

    address, options = _split_options(location)
    scheme, _, path = address.partition("://")
    if scheme == "file":
        yield from _find_local(unquote(path))
        return
    top, patterns = _split_glob(path)
    filesystem, root = fs.FileSystem.from_uri(f"{scheme}://{top.replace(' ', '%20')}{options}")
    found = [filesystem.get_file_info(root)]
    if patterns or not found[0].is_file:
        listed = filesystem.get_file_info(fs.FileSelector(root, allow_not_found=True, recursive=True))
        found = [info for info in listed if _matches(info.path[len(root) :].strip("/").split("/"), patterns)]
    for info in found:
        if info.is_file:
            partition = _partition(info.path.rpartition("/")[0], info.path[len(root) :].strip("/").count("/"))
            yield DataFile(filesystem, info.path, info.size, (info.mtime_ns or 0) // 1_000, partition, scheme)


def _matches(names: Sequence[str], patterns: Sequence[str], may_go_on: bool = False) -> bool:
    """Whether a path is, or lies below, one that the patterns match; or could be, if it `may_go_on`."""
    if not patterns:
        return not any(map(_is_hidden, names))
    if not names:
        return may_go_on or all(pattern == "**" for pattern in patterns)
    name, pattern = names[0], patterns[0]
    if pattern == "**":
        return _matches(names, patterns[1:], may_go_on) or (
            not _is_hidden(name) and _matches(names[1:], patterns, may_go_on)
        )
    visible = not _is_hidden(name) or pattern[0] == name[0]
    return visible and fnmatchcase(name, pattern) and _matches(names[1:], patterns[1:], may_go_on)


def _is_hidden(name: str) -> bool:
    # `_date=2026-03-01` is a partition, as it is to Spark.
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name == "lost+found"


def _partition(folder: str, levels_found: int) -> tuple[PartitionKey, ...]:
    """The last `levels_found` of the folders were found by listing; the others were spelled out."""
    names = os.fsencode(folder).decode(errors="replace").split("/")
    keys = {}
    for level, name in enumerate(names):
        key, equals, value = map(unquote, name.partition("="))
        if key and equals:
            is_spelled_out = level < len(names) - levels_found
            keys[key] = PartitionKey(key, None if value == _HIVE_NULL else value, is_spelled_out)
    return tuple(keys.values())
