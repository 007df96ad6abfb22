"""How all long work shows its progress and the time left, on standard error.

A terminal gets a bar. A pipe, a log file or a notebook gets an occasional line. Work that ends
quickly shows nothing.
"""

import sys
from collections.abc import Iterable, Iterator, Sized
from time import monotonic
from typing import Self, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

_BAR_DELAY_SECONDS, _BAR_REDRAW_SECONDS = 1.0, 0.2
# The lines thin out as the work goes on, so that a day's log stays readable.
_MIN_LINE_SECONDS, _MAX_LINE_SECONDS = 15, 600
# A speed that was measured over less time than this is mostly noise.
MIN_TIMED_SECONDS = 2.0


class Progress:
    """One stage of work. `unit` names what `total` counts, if a user would know it."""

    def __init__(self, title: str, total: float, unit: str = "") -> None:
        self._title, self._total, self._unit = title, total, unit
        self._done, self._started = 0.0, monotonic()
        # The time and the count at the first update, so that starting up is not taken for work.
        self._timed_since: float | None = None
        self._untimed = 0.0
        self._on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._next_shown = self._started + (
            _BAR_DELAY_SECONDS if self._on_terminal else _MIN_LINE_SECONDS
        )
        self._bar: tqdm | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, amount: float = 1) -> None:
        self.update(self._done + amount)

    def skip(self, amount: float) -> None:
        """Count work that an earlier run did, and that says nothing about the speed."""
        self._untimed += amount
        self.advance(amount)

    def update(self, done: float, seconds_left: float | None = None) -> None:
        """By default, the time left is estimated from the mean speed so far."""
        self._done, now = done, monotonic()
        if self._timed_since is None:
            self._timed_since, self._untimed = now, done
        if now < self._next_shown or done >= self._total:
            return
        seconds, timed = now - self._timed_since, done - self._untimed
        if seconds_left is None and timed > 0 and seconds >= MIN_TIMED_SECONDS:
            seconds_left = (self._total - done) * seconds / timed
        status = f"{int(100 * done / self._total)}%"
        if self._unit:
            status += f" ({done:,.0f} of {self._total:,.0f} {self._unit})"
        if seconds_left is not None:
            status += f", about {duration(seconds_left)} left"
        if self._on_terminal:
            self._draw_bar(status)
            self._next_shown = now + _BAR_REDRAW_SECONDS
        elif seconds_left is not None or now - self._started > _MAX_LINE_SECONDS:
            print(f"  {self._title}: {status}", file=sys.stderr, flush=True)
            gap = min(max((now - self._started) / 2, _MIN_LINE_SECONDS), _MAX_LINE_SECONDS)
            self._next_shown = now + gap

    def _draw_bar(self, status: str) -> None:
        if self._bar is None:
            layout = f"  {self._title} |{{bar:15}}| {{desc}}"
            self._bar = tqdm(total=self._total, bar_format=layout, leave=False, dynamic_ncols=True)
        self._bar.n = self._done
        self._bar.set_description_str(status)


def track(
    items: Iterable[Item], title: str, unit: str = "", total: int | None = None
) -> Iterator[Item]:
    """Yield the items, and count each as done when the next is asked for."""
    if total is None:
        assert isinstance(items, Sized), "give the total of an iterator"
        total = len(items)
    with Progress(title, total, unit) as progress:
        progress.update(0)
        for item in items:
            yield item
            progress.advance()


def duration(seconds: float) -> str:
    """Rounded, since it is an estimate: "40 s", "3 min" or "2 h 10 min"."""
    if seconds < 88:
        return f"{max(5, 5 * round(seconds / 5))} s"
    hours, minutes = divmod(max(2, round(seconds / 60)), 60)
    return f"{hours:,} h {minutes} min" if hours else f"{minutes} min"
