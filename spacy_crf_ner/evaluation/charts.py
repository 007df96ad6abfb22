"""The report's two charts, as inline SVG. They need Matplotlib, and hold no user's text."""

from io import StringIO
from typing import Any

import numpy as np

from ..training.calibration import Reliability

_INK = "#1f6f8b"


def reliability_chart(bins: Reliability) -> str:
    axes = _axes("Confidence", "Share that is right")
    axes.plot([0, 1], [0, 1], color="#999", linestyle="--", linewidth=1)
    axes.plot(bins.confidence, bins.precision, color=_INK, linewidth=1)
    sizes = 12 + 300 * bins.entities / bins.entities.sum()
    axes.scatter(bins.confidence, bins.precision, s=sizes, color=_INK, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    return _svg(axes)


def threshold_chart(confidence: np.ndarray, right: np.ndarray, gold_entities: int) -> str:
    axes = _axes("Recall", "Precision")
    points = {
        threshold: (right[kept].sum() / max(1, gold_entities), right[kept].mean())
        for threshold in np.linspace(0, 0.99, 100).round(2)
        if (kept := confidence >= threshold).any()
    }
    axes.plot(*zip(*points.values(), strict=True), color=_INK)
    marked = {points[value]: value for value in (0.99, 0.9, 0.7, 0.5, 0.0) if value in points}
    for point, threshold in marked.items():
        axes.scatter(*point, s=18, color=_INK)
        axes.annotate(f"{threshold:g}", point, xytext=(5, 3), textcoords="offset points")
    return _svg(axes)


def _axes(x_label: str, y_label: str) -> Any:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(4.6, 3.4), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#eee")
    return axes


def _svg(axes: Any) -> str:
    from matplotlib import rc_context

    out = StringIO()
    with rc_context({"svg.hashsalt": "crf-ner"}):  # Or the same chart would have random ids.
        axes.figure.savefig(
            out, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return out.getvalue()[out.getvalue().index("<svg") :]
