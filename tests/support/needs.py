"""Outside programs that tests need. Lacking one skips the test on a laptop and fails it in CI."""

import importlib.util
import os
import shutil

import pytest


def missing(what):
    (pytest.fail if os.environ.get("DRIFTMON_TEST_STRICT") else pytest.skip)(f"needs {what}")


def need_program(*names):
    return next(filter(None, map(shutil.which, names)), None) or missing(names[0])


def need_module(name):
    if importlib.util.find_spec(name) is None:
        missing(name)
