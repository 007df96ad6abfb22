"""What a run says as it goes."""

from collections.abc import Callable

_STAGES = 5


class RunLog:
    """Passes each line to the caller's function, and collects the caveats for the report."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write, self._stage = write, 0
        self.caveats: list[str] = []

    def __call__(self, line: str) -> None:
        self._write(f"  {line}")

    def begin(self, stage: str) -> None:
        self._stage += 1
        self._write(f"[{self._stage}/{_STAGES}] {stage}")

    def caveat(self, caveat: str) -> None:
        """Warn, once, of something that qualifies the model or its score."""
        if caveat not in self.caveats:
            self.caveats.append(caveat)
            self(f"Warning: {caveat}")
