"""From annotated files to a calibrated pipeline, an honest score, a report and a wheel."""

from .run import Training, train

__all__ = ["Training", "train"]
