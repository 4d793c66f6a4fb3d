"""How text formats spell a missing value, and true and false."""

NO_TEXT = ("", "NULL", "null", "\\N", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>")
"""Missing in any column. `NA` and `None` are not: they are also Namibia and a common category."""

NO_NUMBER = (*NO_TEXT, "NA", "na", "None", "none", "Null", "NAN", "-nan", "NaT", "-", "--", "?", ".")
"""Missing where numbers, dates or booleans are expected."""

BOOLEANS = {"true": True, "false": False}
LOOSE_BOOLEANS = BOOLEANS | {"t": True, "f": False, "yes": True, "no": False, "1": True, "0": False}
"""Taken only in a column that is known to be boolean."""
