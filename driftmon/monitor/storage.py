"""What a monitor needs of the storage that it is handed."""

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
