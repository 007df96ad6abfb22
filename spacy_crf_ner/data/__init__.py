"""Annotated data on disk: file -> record -> Doc."""

from .docbin import read_docs
from .tokenizer import tokenizer_pipeline

__all__ = ["read_docs", "tokenizer_pipeline"]
