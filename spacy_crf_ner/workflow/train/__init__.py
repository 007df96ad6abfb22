"""From gold, a teacher or both to a calibrated pipeline, its score, a report and a wheel."""

from .run import Training, train

__all__ = ["Training", "train"]
