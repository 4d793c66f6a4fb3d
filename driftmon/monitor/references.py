"""What a window is compared with."""

from typing import NamedTuple

from driftmon.histograms.panes import PanedProfile


class FixedReference(NamedTuple):
    """A reference file, counted."""

    counted: PanedProfile
    path: str
    digest: str
