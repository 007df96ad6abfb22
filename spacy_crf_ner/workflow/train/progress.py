"""The jobs' progress and the time left: a bar on a terminal, or else an occasional line."""

import math
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Self

from tqdm import tqdm

_LINE_SECONDS = 30


class Progress:
    def __init__(self, steps: list[Path], workers: int, log: Callable[[str], None]) -> None:
        self._shares = dict.fromkeys(steps, 0.0)
        self._last_seen: dict[Path, float] = {}
        self._workers, self._log = workers, log
        self._busy_seconds, self._last_line = 0.0, monotonic()
        self._bar = tqdm(total=100, bar_format="  {bar:30} {desc}", disable=None, leave=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def update(self, step: Path, share: float) -> None:
        now, shares = monotonic(), self._shares.values()
        self._busy_seconds += now - self._last_seen.get(step, now)
        self._shares[step], self._last_seen[step] = share, now
        rounds = math.ceil(sum(not share for share in shares) / self._workers)
        rounds_left = rounds + max(1 - share for share in shares if share)
        left = tqdm.format_interval(rounds_left * self._busy_seconds / sum(shares))
        percent = math.floor(100 * sum(shares) / len(shares))
        status = f"{percent}%, about {left} left" if percent else "starting"
        if not self._bar.disable:
            self._bar.set_description_str(status, refresh=False)
            self._bar.update(percent - self._bar.n)
        elif percent and now - self._last_line > max(_LINE_SECONDS, self._busy_seconds / 5):
            self._last_line = now
            self._log(status)
