"""Settings of each type of source."""

from typing import Annotated, Literal

from pydantic import Field

from driftmon.settings import Location, Settings


class HttpSettings(Settings):
    type: Literal["http"] = "http"


class FilesSettings(Settings):
    type: Literal["files"]
    path: Location


class KafkaSettings(Settings):
    type: Literal["kafka"]
    brokers: str
    topic: str


SourceSettings = Annotated[HttpSettings | FilesSettings | KafkaSettings, Field(discriminator="type")]
