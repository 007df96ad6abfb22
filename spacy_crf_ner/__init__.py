"""A BiLSTM-CRF named-entity recogniser for spaCy."""

from .crf.layer import CRF
from .ready_made import load
from .runtime.annotation import confidence as _confidence  # noqa: F401 (it registers the extensions)
from .runtime.annotation.extraction import Entity
from .runtime.kernels.choice import warm_up
from .training.annotated_labels import set_annotated_labels

__all__ = ["CRF", "Entity", "load", "set_annotated_labels", "warm_up"]
