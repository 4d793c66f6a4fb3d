"""Writing a command's output file."""

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from driftmon.errors import InputError


def require_place(target: Path, what: str, start: bytes) -> None:
    """Refuse before the counting, which may be long. Only a file with that `start` may be written over."""
    try:
        if not target.parent.is_dir():
            raise InputError(f"cannot write {target}: there is no folder {target.parent}")
        if target.is_file():
            with target.open("rb") as earlier:
                if earlier.read(len(start)) not in (start, b""):
                    raise InputError(f"{target} is not {what}, so it is not overwritten; choose another name")
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None


def save(chunks: Iterable[bytes], target: Path, mode: int = 0o666) -> int:
    """Replace an earlier file only by a whole one. Returns its size."""
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {target}: it is not a file")
    try:
        real = target.resolve()
        with TemporaryDirectory(dir=real.parent, prefix=".driftmon-") as folder:
            partial = Path(folder, real.name)
            partial.touch(real.stat().st_mode & mode if real.exists() else mode)
            with partial.open("wb") as copy:
                copy.writelines(chunks)
                copy.flush()
                os.fsync(copy.fileno())
            return partial.replace(real).stat().st_size
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None
