"""Draw the README's picture of F1 against speed, from the first table of docs/benchmarks.md."""

import re
import sys
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
# A pipeline's name, its F1, and its speed over ner's.
_ROW = re.compile(r"^\| ([^|:]+)[^|]*\| ([\d.]+) \| ([\d.]+)x \|$", re.MULTILINE)


def draw(path: Path) -> None:
    axes = Figure(figsize=(6.4, 3.0), layout="constrained").subplots()
    table = (DOCS / "benchmarks.md").read_text("utf-8").split("\n## ")[1]
    for name, f1, speed in _ROW.findall(table):
        name, point = name.replace("`", "").strip(), (float(speed), float(f1))
        axes.scatter(*point, s=50, color="#1f6f8b" if name.startswith("crf_ner") else "#888")
        # The two points of crf_ner lie close together, so their names go on opposite sides.
        offset, side = ((-8, -3), "right") if name == "crf_ner" else ((8, -3), "left")
        axes.annotate(f"{name}, {f1}", point, offset, textcoords="offset points", ha=side)
    axes.set(xscale="log", xlabel="Speed on one core, over ner's", ylabel="Test F1, CoNLL-2003")
    axes.set_xlim(right=10 * axes.get_xlim()[1])
    axes.margins(y=0.12)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.savefig(path, dpi=130)


if __name__ == "__main__":
    draw(Path(sys.argv[1]) if sys.argv[1:] else DOCS / "f1-speed.png")
