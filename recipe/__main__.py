"""Build a ready-made pipeline from a folder of raw text and a teacher, or its saved entities."""

import os

# oneDNN keeps a kernel for each shape of batch, and by default has too little room for them.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "4096")

import argparse
import sys
from functools import partial
from pathlib import Path

from spacy_crf_ner.runtime.errors import InputError

from .build import STEPS, SUBWORDS, build


def main() -> None:
    parser = argparse.ArgumentParser("python -m recipe", description=__doc__)
    add = parser.add_argument
    add("text", type=Path, help="A folder with a file for each kind of text, a document a line.")
    add("entities", type=Path, help="The folder for the teacher's entities, a file for each file.")
    add("output", type=Path, help="The folder to save the pipeline to.")
    add("--teacher", help="Labels each file whose entities have not been saved yet.")
    add("--lang", default="en", help="The language's code.")
    add("--vectors", help="A spaCy pipeline with word vectors, such as en_core_web_lg.")
    add("--subwords", default=SUBWORDS, help="A Hugging Face model, for its subword vectors.")
    add("--steps", type=int, default=STEPS, help="Training steps.")
    add("--force", action="store_true", help="Replace the output if it exists.")
    try:
        build(**vars(parser.parse_args()), log=partial(print, flush=True))
    except InputError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
