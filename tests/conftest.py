import os
from pathlib import Path

import pytest

from tests.support.needs import missing


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which is not part of the repository."""
    folder = os.environ.get("DRIFTMON_TEST_DATA")
    if not folder:
        pytest.skip("DRIFTMON_TEST_DATA does not name the folder of public data sets")
    if not Path(folder).is_dir():
        missing(f"the folder {folder}")
    return Path(folder)
