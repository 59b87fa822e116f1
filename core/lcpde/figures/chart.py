"""The data of a line chart, independent of the renderer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# The Okabe-Ito palette, which is distinguishable with every type of color blindness.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999")
DASHES: tuple[tuple[int, ...], ...] = ((), (4, 2), (1, 2), (6, 2, 1, 2))
"""Dash patterns: alternating dash and gap lengths, in units of the line width."""


@dataclass(frozen=True, eq=False)
class Series:
    """One line of a chart, through the points (`x`, `y`)."""

    name: str
    color: str
    x: np.ndarray
    y: np.ndarray
    dashes: tuple[int, ...] = ()
    show_markers: bool = False
    is_bold: bool = False
    labels: tuple[str, ...] = ()
    """One label for each point, or empty."""


@dataclass(frozen=True)
class EventMarker:
    """A labeled vertical line."""

    x: float
    text: str
    color: str


@dataclass(frozen=True)
class Chart:
    """The series and markers in one pair of axes."""

    x_title: str
    y_title: str
    series: tuple[Series, ...]
    markers: tuple[EventMarker, ...] = ()
    has_log_y: bool = False
    has_integer_x: bool = True
    """Whether the x axis has ticks only at integers."""


ChartGrid = Sequence[Sequence[Chart]]
"""Rows of charts. The charts in a column share their x axis."""
