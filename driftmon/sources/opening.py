"""From a source's settings to the source."""

from importlib.util import find_spec

from driftmon.errors import ConfigError
from driftmon.readers.reader import Reader
from driftmon.sources.files import FileSource
from driftmon.sources.settings import FilesSettings, KafkaSettings, SourceSettings
from driftmon.sources.source import Sink, Source


def open_source(
    settings: FilesSettings | KafkaSettings, reader: Reader, sink: Sink, monitor_name: str
) -> Source:
    """Waits for no network or disk. Raises ConfigError if the source can never work as configured."""
    if isinstance(settings, FilesSettings):
        return FileSource(settings, reader, sink)
    _require_kafka()
    from driftmon.sources.kafka import KafkaSource

    return KafkaSource(settings, reader, sink, monitor_name)


def check_source(settings: SourceSettings) -> None:
    """Raise the ConfigError that `open_source` would, without calling a broker."""
    if isinstance(settings, KafkaSettings):
        _require_kafka()
        from driftmon.sources.topic import Topic

        Topic(settings.model_copy(update={"brokers": ""}), "check").close()


def _require_kafka() -> None:
    if not (find_spec("confluent_kafka") and find_spec("fastavro")):
        raise ConfigError(
            "a kafka source needs driftmon's `kafka` extra: run `pip install confluent-kafka fastavro`"
        )
