"""Reading unlabelled text: plain text, JSONL, CSV, TSV or Parquet, in a file or a folder.

    parts, other_files = plan_input(path, outside=output, text_key="body")
    for record in read_records(parts, "body"):
        ...  # A `Record`, or a `Failure` that says where and why one cannot be read.

A part pickles, and a worker reads it by itself with a `PartReader`.
"""

from .files import DocumentPer, describe_other_files
from .parts import Part, PartReader, input_digest, plan_input, read_records, read_texts
from .records import Failure, Record

__all__ = [
    "DocumentPer",
    "Failure",
    "Part",
    "PartReader",
    "Record",
    "describe_other_files",
    "input_digest",
    "plan_input",
    "read_records",
    "read_texts",
]
