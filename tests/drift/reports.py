"""Short ways to a report."""

import driftmon


def report(reference, current, **settings):
    return driftmon.compare(reference, current, settings).to_dict()


def column(reference, current, **settings):
    return report({"x": reference}, {"x": current}, columns={"x": settings} if settings else {})["columns"][
        "x"
    ]


def statuses(result):
    return {name: each["status"] for name, each in result["columns"].items()}
