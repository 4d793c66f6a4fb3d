import doctest
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["measures.md", "causes.md"])
def test_the_examples_run_as_shown(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8").replace("```", "")
    results = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, page, page, 0))
    assert results.attempted and not results.failed
