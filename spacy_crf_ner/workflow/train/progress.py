"""The progress of training, whose time left does not follow from the mean speed so far."""

import math
from pathlib import Path
from time import monotonic

from spacy.language import Language

from ...data import read_docs
from ...model.frozen.layer import frozen_encoders
from ...progress import MIN_TIMED_SECONDS, Progress


class TrainingProgress(Progress):
    """Models train side by side, in rounds. The last round is as long, however few it has."""

    def __init__(self, steps: list[Path], workers: int) -> None:
        super().__init__("Training", total=len(steps))
        self._shares = dict.fromkeys(steps, 0.0)
        self._last_seen: dict[Path, float] = {}
        self._workers, self._busy_seconds = workers, 0.0

    def update_model(self, step: Path, share: float) -> None:
        now, shares = monotonic(), self._shares.values()
        self._busy_seconds += now - self._last_seen.get(step, now)
        self._shares[step], self._last_seen[step] = share, now
        rounds = math.ceil(sum(not share for share in shares) / self._workers)
        rounds_left = rounds + max(1 - share for share in shares if share)
        left = rounds_left * self._busy_seconds / sum(shares)
        self.update(sum(shares), left if self._busy_seconds >= MIN_TIMED_SECONDS else None)


class EncodingProgress(Progress):
    """A frozen encoder reads each text once, in the first epoch, which is by far the slowest."""

    def __init__(self, nlp: Language, corpus: Path) -> None:
        self._encoder = next((shim.encoder for shim in frozen_encoders(nlp)), None)
        self._encoded = self._encoder.cached_tokens if self._encoder else 0
        tokens = sum(map(len, read_docs(corpus, nlp.vocab))) if self._encoder else 0
        super().__init__("Encoding", tokens, "tokens")

    def is_under_way(self) -> bool:
        """Call this after each update of the model. It shows the progress too."""
        if self._encoder and self._encoder.cached_tokens > self._encoded:
            self._encoded = self._encoder.cached_tokens
            self.update(self._encoded)
            return True
        self._encoder = None
        self.close()
        return False
