"""Writes the dashboards' JSON: python -m deploy.grafana.build"""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana.column import column
from deploy.grafana.health import health
from deploy.grafana.overview import overview

FOLDER = Path(__file__).parent / "dashboards"


def dashboards() -> dict[Path, str]:
    encoder = JSONEncoder(indent=1, sort_keys=True)
    return {
        FOLDER / f"{make.__name__}.json": encoder.encode(make()) + "\n" for make in (overview, column, health)
    }


if __name__ == "__main__":
    for file, text in dashboards().items():
        file.write_text(text)
