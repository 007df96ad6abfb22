"""A reader for each format: file -> records or tokenized documents."""

from .formats import read_documents

__all__ = ["read_documents"]
