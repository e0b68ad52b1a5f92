"""The report's charts, as SVG."""

import base64
import io
from collections.abc import Mapping, Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

COLOURS = ["#2458b3", "#d9822b"]
MOST_BARS = 12
MOST_POINTS_MARKED = 60
LONGEST_LABEL = 34

Series = Sequence[tuple[int, float]]

matplotlib.rcParams.update(
    {
        "svg.fonttype": "none",
        "font.size": 9,
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
)


def _axes() -> Axes:
    axes = Figure(figsize=(4.6, 2.3), layout="constrained").subplots()
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return axes


def _as_data_url(axes: Axes) -> str:
    """For an `<img>`, in which nothing can run or reach the page around it."""
    figure, svg = axes.get_figure(root=True), io.BytesIO()
    assert figure
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def over_cycles(series: Mapping[str, Series], *, as_bars: bool = False) -> str | None:
    """A chart of values by cycle, or None if all of them are zero."""
    shown = {name: points for name, points in series.items() if any(value for _, value in points)}
    if not shown:
        return None
    axes = _axes()
    for colour, (name, points) in zip(COLOURS, shown.items(), strict=False):
        cycles, values = zip(*sorted(points), strict=True)
        is_short = len(cycles) <= MOST_POINTS_MARKED
        if as_bars:
            axes.vlines(
                cycles,
                0,
                values,
                color=colour,
                linewidth=min(16, max(0.5, 160 / (cycles[-1] - cycles[0] + 1))),
            )
            axes.axhline(0, color="#888", linewidth=0.6)
            axes.set_xlim(cycles[0] - 1, cycles[-1] + 1)
        else:
            axes.plot(cycles, values, color=colour, label=name, marker="." if is_short else "")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_xlabel("cycle")
    if len(shown) > 1:
        axes.legend(frameon=False)
    return _as_data_url(axes)


def ranking(values: Mapping[str, int]) -> str | None:
    """A bar chart of the largest values, or None if all of them are zero."""
    nonzero = [(name, value) for name, value in values.items() if value]
    largest = sorted(nonzero, key=lambda entry: entry[1])[-MOST_BARS:]
    if not largest:
        return None
    axes = _axes()
    labels = [
        name if len(name) <= LONGEST_LABEL else f"…{name[-LONGEST_LABEL:]}" for name, _ in largest
    ]
    axes.barh(
        range(len(largest)),
        [value for _, value in largest],
        height=0.6,
        tick_label=labels,
        color=COLOURS[0],
    )
    axes.set_ylim(min(-0.6, len(largest) - 4.6), len(largest) - 0.4)
    return _as_data_url(axes)
