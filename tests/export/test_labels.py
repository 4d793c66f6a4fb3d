import pytest
from pydantic import TypeAdapter, ValidationError

from driftmon.export.labels import MonitorLabels

validate = TypeAdapter(MonitorLabels).validate_python


def test_ordinary_labels_are_kept():
    labels = {"team": "payments", "_tier2": 'any "text" at all\n'}
    assert validate(labels) == labels


@pytest.mark.parametrize("name", ["", "2fast", "team-name", "a.b", "équipe", "__name__", "team\n"])
def test_an_invalid_name_is_refused(name):
    with pytest.raises(ValidationError, match="is not a label name"):
        validate({name: "x"})


@pytest.mark.parametrize("name", ["monitor", "column", "severity", "measure", "segment", "job", "le"])
def test_a_name_in_use_is_refused(name):
    with pytest.raises(ValidationError, match=f"sets the label '{name}' itself"):
        validate({name: "x"})
