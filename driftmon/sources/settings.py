"""Settings of each type of source. A source's `name` holds no secret; its positions are stored under it."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, SecretStr, field_validator, model_validator

from driftmon.settings import Location, Settings

FIXED_KAFKA_OPTIONS = {
    "enable.auto.commit": "false",
    "enable.auto.offset.store": "false",
    "auto.offset.reset": "error",
    "enable.partition.eof": "true",
    "allow.auto.create.topics": "false",
}
"""Counting each message once rests on these, so `options` cannot change them."""


def _join(value: object) -> object:
    return ",".join(map(str, value)) if isinstance(value, list) else value


class HttpSettings(Settings):
    type: Literal["http"] = "http"

    @property
    def name(self) -> str:
        return "http"


class FilesSettings(Settings):
    type: Literal["files"]
    path: Location

    @field_validator("path", mode="before")
    @classmethod
    def _require_place(cls, path: object) -> object:
        if path in ("", "-"):
            raise ValueError("must name a file, a folder, a glob or an object-store URI")
        return path

    @property
    def name(self) -> str:
        from driftmon.readers.files import public_name  # Loads pyarrow, which settings do not.

        return f"files:{public_name(self.path)}"


class RegistrySettings(Settings):
    url: str
    username: SecretStr | None = None
    password: SecretStr | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_url(cls, value: object) -> object:
        return {"url": value} if isinstance(value, str) else value

    @field_validator("url")
    @classmethod
    def _require_http(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("must start with http:// or https:// and name a host")
        if "@" in url:
            raise ValueError("must hold no credentials; set username and password beside it")
        return url.rstrip("/")


class KafkaSettings(Settings):
    type: Literal["kafka"]
    brokers: Annotated[str, BeforeValidator(_join), Field(min_length=1)]
    topic: str
    format: Literal["json", "csv", "avro", "arrow", "parquet"] = "json"
    start: Literal["earliest", "latest"] = "earliest"
    schema_registry: RegistrySettings | None = None
    options: dict[str, SecretStr] = Field(default_factory=dict)

    @field_validator("topic")
    @classmethod
    def _require_topic(cls, topic: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", topic):
            raise ValueError("must be the name of one topic: letters, digits, '.', '_' and '-'")
        return topic

    @field_validator("options")
    @classmethod
    def _refuse_fixed_options(cls, options: dict[str, SecretStr]) -> dict[str, SecretStr]:
        if options.keys() & {"bootstrap.servers", "metadata.broker.list"}:
            raise ValueError("cannot name brokers; set `brokers` beside it")
        if fixed := sorted(options.keys() & FIXED_KAFKA_OPTIONS.keys()):
            raise ValueError(
                f"{', '.join(fixed)} cannot be set: driftmon keeps its own offsets, and begins at `start`"
            )
        return options

    @model_validator(mode="after")
    def _match_registry_to_format(self) -> Self:
        if (self.format == "avro") != (self.schema_registry is not None):
            raise ValueError("`format: avro` and `schema_registry` go together: set both or neither")
        return self

    @property
    def name(self) -> str:
        return f"kafka:{self.topic}"


SourceSettings = Annotated[HttpSettings | FilesSettings | KafkaSettings, Field(discriminator="type")]
