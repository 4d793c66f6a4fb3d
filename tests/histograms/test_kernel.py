import os
import subprocess
import sys

import pytest

CALLER = """
from callee import answer
from driftmon.histograms.kernel import kernel

@kernel
def ask():
    return answer()

print(ask(), "loaded" if ask.stats.cache_hits else "compiled")
"""
CALLEE = """
from driftmon.histograms.kernel import subkernel

@subkernel
def answer():
    return {}
"""
# Permissions do not bind root, so the folders refuse to be written by this means instead.
READ_ONLY = """
import os, tempfile
def refuse(*arguments, **options):
    raise PermissionError(13, "Read-only file system")
import numba
os.makedirs = os.replace = tempfile.TemporaryFile = refuse
"""


@pytest.fixture
def run(tmp_path):
    def run_with(answer, prelude=""):
        (tmp_path / "caller.py").write_text(CALLER)
        (tmp_path / "callee.py").write_text(CALLEE.format(answer))
        environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-B", "-c", prelude + "import caller"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    return run_with


def test_the_cache_is_read_even_if_read_only_and_goes_stale_with_any_file_that_a_kernel_calls(run):
    assert run(1) == "1 compiled"
    assert run(1, READ_ONLY) == "1 loaded"
    assert run(2, READ_ONLY) == "2 compiled"
