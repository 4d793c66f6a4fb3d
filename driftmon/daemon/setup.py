"""What a monitor is built from: its configuration, its reader and its reference file."""

from dataclasses import dataclass
from typing import Self

from driftmon.config import MonitorConfig
from driftmon.errors import ConfigError, InputError
from driftmon.loading import load_reference, reader_for, reference_files
from driftmon.monitor.references import FixedReference
from driftmon.monitor.settings import FileReference
from driftmon.readers.files import DataFile, find_files
from driftmon.readers.reader import Reader
from driftmon.store.storage import MonitorStorage

_MEMORY = "reader"


@dataclass(frozen=True)
class Setup:
    config: MonitorConfig
    reader: Reader
    reference: FixedReference | None
    stamp: object
    """The reference files as they were listed before they were read."""

    @classmethod
    def load(cls, config: MonitorConfig, storage: MonitorStorage) -> Self:
        stored = storage.load_record(_MEMORY)
        still_valid = stored and stored["settings"] == _reading(config)
        reader = reader_for(config, stored["memory"] if still_valid else None)
        try:
            files = reference_files(config)
            return cls(config, reader, load_reference(config, reader, files), _stamp(files))
        except InputError as error:
            raise ConfigError(f"monitor {config.name}: reference.path: {error}") from None

    def save_memory(self, storage: MonitorStorage, memory: object) -> None:
        """Keep what the reader has settled, so that data is read alike after a restart."""
        storage.save_record(_MEMORY, {"settings": _reading(self.config), "memory": memory})


def reference_stamp(config: MonitorConfig) -> object:
    return _stamp(find_files(config.reference.path) if isinstance(config.reference, FileReference) else [])


def _stamp(files: list[DataFile]) -> object:
    return [(file.path, file.size, file.modified) for file in files]


def _reading(config: MonitorConfig) -> object:
    return config.model_dump(mode="json", include={"read", "time_column"}, exclude_defaults=True)
