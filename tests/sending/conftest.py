import pytest

from tests.support.daemon import Daemon


@pytest.fixture
def daemon(tmp_path):
    """Not yet started."""
    daemon = Daemon(tmp_path, {"name": "orders"})
    yield daemon
    if hasattr(daemon, "process"):
        daemon.__exit__()
