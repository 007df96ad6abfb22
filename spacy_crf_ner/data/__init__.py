"""Annotated data on disk: file -> record -> Doc."""

from .annotated import AnnotatedData, read_annotated
from .docbin import read_docs
from .tokenizer import tokenizer_pipeline

__all__ = ["AnnotatedData", "read_annotated", "read_docs", "tokenizer_pipeline"]
