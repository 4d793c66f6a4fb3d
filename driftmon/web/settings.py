"""Where the daemon listens, and who may talk to it."""

from functools import lru_cache
from ipaddress import ip_address
from typing import Annotated, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, SecretStr, ValidationInfo, field_validator, model_validator

from driftmon.settings import Location, Settings


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@lru_cache(maxsize=64)
def is_loopback(address: str) -> bool:
    """Whether `host` or `host:port` can only mean this machine."""
    try:
        host = urlsplit(f"//{address}").hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _parse_address(value: object) -> Address:
    host, _, port = str(value).rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65_535:
        raise ValueError(f"{value!r} is not an address; write it like 127.0.0.1:17438")
    return Address(host.strip("[]"), int(port))


class TlsSettings(Settings):
    certificate: Location
    key: Location

    @model_validator(mode="after")
    def _load(self) -> Self:
        import ssl  # Slow to import, and most commands serve nothing.

        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            files = f"{self.certificate} and {self.key}"
            raise ValueError(
                f"{files} are not a PEM certificate and its plain key: {error.strerror}"
            ) from None
        return self


class ServerSettings(Settings):
    listen: Annotated[Address, BeforeValidator(_parse_address)] = Address("127.0.0.1", 17438)
    token: SecretStr | None = Field(default=None, validate_default=True)
    tls: TlsSettings | None = None

    @field_validator("token")
    @classmethod
    def _require_token_off_loopback(cls, token: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        # A secret kept in a file or a Kubernetes Secret often ends in a newline, which no header can carry.
        secret = token.get_secret_value().strip() if token else ""
        listen = info.data.get("listen")
        if not secret and listen and not is_loopback(str(listen)):
            raise ValueError(f"is required to listen on {listen}, which other machines can reach")
        if not secret and token is not None:
            raise ValueError("is empty")
        return SecretStr(secret) if secret else None
