"""What a monitor needs of the storage that it is handed."""

from collections.abc import Iterable
from typing import Any, Protocol

from driftmon.histograms.profile import Profile


class Storage(Protocol):
    """Named profiles and JSON records. The owner commits all writes of one call to the monitor together."""

    def load_profile(self, name: str) -> Profile | None: ...

    def save_profile(self, name: str, profile: Profile) -> None: ...

    def load_record(self, name: str) -> Any: ...

    def save_record(self, name: str, record: Any) -> None: ...

    def delete(self, name: str) -> None: ...

    def names(self, prefix: str) -> list[str]:
        """The names of profiles and records that start with `prefix`, sorted."""
        ...


class MemoryStorage:
    """Storage that lasts as long as the process. A monitor never changes what it has saved."""

    def __init__(self) -> None:
        self._items: dict[str, Any] = {}

    def load_record(self, name: str) -> Any:
        return self._items.get(name)

    def save_record(self, name: str, record: Any) -> None:
        self._items[name] = record

    def load_profile(self, name: str) -> Profile | None:
        return self._items.get(name)

    def save_profile(self, name: str, profile: Profile) -> None:
        self._items[name] = profile

    def delete(self, name: str) -> None:
        self._items.pop(name, None)

    def names(self, prefix: str) -> list[str]:
        return sorted(name for name in self._items if name.startswith(prefix))


class Series:
    """Records in order of an integer key, each stored apart so that adding one writes little."""

    def __init__(self, storage: Storage, name: str) -> None:
        self._storage = storage
        self._prefix = f"{name}/"
        keys = sorted(int(stored.removeprefix(self._prefix)) for stored in storage.names(self._prefix))
        self.records = {key: storage.load_record(f"{self._prefix}{key}") for key in keys}

    def put(self, key: int, record: Any) -> None:
        """Add a record after the others, or replace one."""
        self.records[key] = record
        self._storage.save_record(f"{self._prefix}{key}", record)

    def drop(self, keys: Iterable[int]) -> None:
        for key in list(keys):
            del self.records[key]
            self._storage.delete(f"{self._prefix}{key}")

    def keep_last(self, count: int) -> None:
        while len(self.records) > count:
            self.drop([next(iter(self.records))])

    def clear(self) -> None:
        self.drop(self.records)


class Record:
    """One stored record, which is written only when it changes."""

    def __init__(self, storage: Storage, name: str) -> None:
        self._storage = storage
        self._name = name
        self.value: Any = storage.load_record(name)

    def save(self, value: Any) -> None:
        if value != self.value:
            self.value = value
            self._storage.save_record(self._name, value)
