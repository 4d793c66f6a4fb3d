"""An S3-compatible server on loopback."""

import subprocess
import sys

import pytest
from pyarrow.fs import S3FileSystem

from tests.support.daemon import free_port, wait_for
from tests.support.needs import need_module


@pytest.fixture(scope="module")
def store():
    """The server, as a file system and as a function from a path to its URI."""
    need_module("moto")
    port = free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            options = {"endpoint_override": f"127.0.0.1:{port}", "scheme": "http", "region": "us-east-1"}
            files = S3FileSystem(
                access_key="key", secret_key="hunter2", allow_bucket_creation=True, **options
            )
            wait_for(lambda: _made_bucket(files))
            query = "&".join(f"{key}={value}" for key, value in options.items())
            yield files, lambda path: f"s3://key:hunter2@bucket/{path}?{query}"
        finally:
            server.kill()
            server.wait()


def _made_bucket(files):
    try:
        files.create_dir("bucket")
    except OSError:
        return False
    return True
