"""Avro messages as a schema registry's clients write them: a zero byte, a schema's id, one record."""

import json
import time
from base64 import b64encode
from http.client import HTTPException
from io import BytesIO
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import fastavro
from fastavro.types import Schema

from driftmon.errors import InputError
from driftmon.sources.settings import RegistrySettings
from driftmon.sources.source import SourceError

FRAME_BYTES = 5
_SCHEMA_NOT_FOUND = 40403
_TIMEOUT_SECONDS = 5
# A registry's replica may not know of a schema that was registered a moment ago.
_REPLICATION_SECONDS = 5.0


class AvroDecoder:
    """Raises InputError if a message is at fault, and SourceError, to be tried again, if the registry is."""

    def __init__(self, registry: RegistrySettings) -> None:
        self._registry = registry
        self._schemas: dict[int, Schema] = {}
        self._unknown_since: dict[int, float] = {}

    def decode(self, message: bytes) -> dict[str, Any]:
        if len(message) < FRAME_BYTES or message[0] != 0:
            raise InputError("it does not start with a zero byte and a schema's id")
        schema_id = int.from_bytes(message[1:FRAME_BYTES])
        schema = self._schemas.get(schema_id) or self._load(schema_id)
        stream = BytesIO(message[FRAME_BYTES:])
        try:
            record = fastavro.schemaless_reader(stream, schema, None)
        except Exception:  # Damaged bytes raise anything from EOFError to MemoryError.
            raise InputError(f"it does not fit schema {schema_id}") from None
        if stream.read(1):
            raise InputError(f"it is longer than a record of schema {schema_id}")
        return record if isinstance(record, dict) else {"value": record}

    def _load(self, schema_id: int) -> Schema:
        entry = self._fetch(f"/schemas/ids/{schema_id}")
        if entry is None:
            since = self._unknown_since.setdefault(schema_id, time.monotonic())
            patient = time.monotonic() - since < _REPLICATION_SECONDS
            raise (SourceError if patient else InputError)(f"the registry has no schema {schema_id}")
        try:
            schema = self._schemas[schema_id] = self._parse(entry, {}, set())
        except SourceError:
            raise
        except Exception:
            raise InputError(f"schema {schema_id} is not an Avro schema") from None
        return schema

    def _parse(self, entry: Any, named: dict[str, Any], seen: set[str]) -> Schema:
        """Parse a schema after those that it refers to, whose types collect in `named`."""
        for reference in entry.get("references") or ():
            path = f"/subjects/{quote(reference['subject'], safe='')}/versions/{int(reference['version'])}"
            if path not in seen:
                seen.add(path)
                self._parse(self._fetch(path), named, seen)
        return fastavro.parse_schema(json.loads(entry["schema"]), named)

    def _fetch(self, path: str) -> Any:
        """The registry's entry, or None if it says that there is no such schema."""
        try:
            try:
                with urlopen(self._request(path), timeout=_TIMEOUT_SECONDS) as response:
                    entry = json.load(response)
            except HTTPError as refusal:
                # Any other 404 is a wrong URL or a proxy's answer, for which no message is skipped.
                if refusal.code == 404 and str(_SCHEMA_NOT_FOUND).encode() in refusal.read():
                    return None
                raise
            if not isinstance(entry, dict) or "schema" not in entry:
                raise ValueError("its answer holds no schema")
        except (OSError, HTTPException, ValueError) as error:
            raise SourceError(f"cannot get {self._registry.url}{path}: {error}") from None
        return entry

    def _request(self, path: str) -> Request:
        request = Request(self._registry.url + path)
        login = [self._registry.username, self._registry.password]
        if any(login):
            pair = ":".join(part.get_secret_value() if part else "" for part in login)
            request.add_unredirected_header("Authorization", f"Basic {b64encode(pair.encode()).decode()}")
        return request
