"""The steps of project.yml that need a choice or an edit, since it has no shell. It is private.

python -m spacy_crf_ner.cli.project TRAIN DEV TEST FOLDER [options of `convert`]
python -m spacy_crf_ner.cli.project --name-split SCORES.json DATA.spacy
"""

import json
import sys
from pathlib import Path

from spacy.tokens import DocBin
from spacy.vocab import Vocab

from ..atomic import atomic_output
from ..corpus import read_docs
from ..evaluation.data_check import text_key
from ..runtime.errors import InputError
from ._app import app, plain_errors

_SPLITS = ("train", "dev", "test")
_SAMPLE = [Path(f"assets/sample/{split}.conll") for split in _SPLITS]
_HELD_OUT = 0.1


def convert_splits(files: dict[str, Path], folder: Path, options: list[str]) -> None:
    """A dev or test file that is left at the sample's is taken from the user's training file."""
    sample = [path.resolve() for path in _SAMPLE]
    own = [split for split in _SPLITS if files[split].resolve() not in sample]
    if own and "train" not in own:
        raise InputError(
            f"--vars.{own[0]} is your own file, but the training data is still the synthetic "
            "sample. Pass --vars.train too."
        )
    held_out = [split for split in _SPLITS if own and split not in own]
    outputs = {split: folder / f"{split}.spacy" for split in _SPLITS}
    for output in outputs.values():  # Or an error would leave a mix of two corpora.
        output.unlink(missing_ok=True)

    for split in own or _SPLITS:
        arguments = [str(files[split]), str(outputs[split])]
        if split == "train" and held_out:
            fraction = _HELD_OUT * len(held_out)
            arguments += [f"--dev-fraction={fraction}", f"--dev-output={outputs[held_out[-1]]}"]
        _convert([*arguments, *options])
    if len(held_out) == 2:
        _move_half(outputs["test"], outputs["dev"], source=files["train"])

    for split in held_out:
        count = len(DocBin().from_disk(outputs[split]))
        print(f"No --vars.{split}: {outputs[split]} has {count} documents held out of training.")
    if not own:
        print("This is the synthetic sample, so its scores say nothing about real text.")


def _convert(arguments: list[str]) -> None:
    try:
        app(["convert", *arguments], prog_name="python -m spacy crf-ner")
    except SystemExit as exit:
        if exit.code:
            raise


def _move_half(path: Path, other: Path, *, source: Path) -> None:
    """In order, which keeps a document's sentences together. Copies of a text go with the first."""
    docs = list(read_docs(path, Vocab()))
    texts = list(dict.fromkeys(text_key(doc.text) for doc in docs))
    if len(texts) < 2:
        raise InputError(
            f"{source}: too few documents to hold out both a dev and a test set. "
            "Pass --vars.dev and --vars.test."
        )
    moving = set(texts[: len(texts) // 2])
    for output, moves in ((path, False), (other, True)):
        half = (doc for doc in docs if (text_key(doc.text) in moving) == moves)
        with atomic_output(output) as draft:
            DocBin(docs=half, store_user_data=True).to_disk(draft)


def name_split(scores: Path, data: Path) -> None:
    """`spacy evaluate` says neither in its table nor in its file what it has scored on."""
    named = {"split": data.stem, **json.loads(scores.read_bytes())}
    with atomic_output(scores) as draft:
        draft.write_text(json.dumps(named, indent=2), "utf-8")
    print(f"These scores are on the {data.stem} split, {data}.")


def main(arguments: list[str]) -> None:
    with plain_errors():
        if arguments[0] == "--name-split":
            name_split(*map(Path, arguments[1:]))
        else:
            *files, folder = map(Path, arguments[:4])
            convert_splits(dict(zip(_SPLITS, files, strict=True)), folder, arguments[4:])


if __name__ == "__main__":
    main(sys.argv[1:])
