"""A BiLSTM-CRF named-entity recogniser for spaCy."""

from .pipeline.annotated_labels import set_annotated_labels

__all__ = ["set_annotated_labels"]
