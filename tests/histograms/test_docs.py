import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "profiles.md"


def test_the_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    exec(example, names)
    assert names["both"].rows == 4
