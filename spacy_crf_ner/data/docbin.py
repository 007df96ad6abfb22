"""Reading and writing .spacy files."""

from collections.abc import Iterator
from pathlib import Path

from spacy.tokens import Doc, DocBin
from spacy.training.corpus import walk_corpus
from spacy.vocab import Vocab

from ..runtime.errors import InputError


def read_docs(path: Path, vocab: Vocab) -> Iterator[Doc]:
    """The Docs of a .spacy file, or of all those below a folder, in `spacy train`'s order."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    if path.is_dir() and not any(path.rglob("*.spacy")):
        raise InputError(f"{path}: this folder holds no .spacy file.")
    for file in walk_corpus(path, ".spacy") if path.is_dir() else [path]:
        content = file.read_bytes()
        try:
            yield from DocBin().from_bytes(content).get_docs(vocab)
        except Exception:  # Damage surfaces from zlib, msgpack, NumPy or spaCy, each in its way.
            raise InputError(
                f"{file}: damaged, or not a .spacy file. Make one with `spacy crf-ner convert`."
            ) from None


def empty_docbin() -> DocBin:
    return DocBin(attrs=["ENT_IOB", "ENT_TYPE", "SENT_START"], store_user_data=True)


def add_doc(docbin: DocBin, doc: Doc) -> None:
    """Store no user data for a Doc that has none: even an empty dict costs 0.5 ms on each read."""
    docbin.store_user_data = bool(doc.user_data)
    docbin.add(doc)
    if not doc.user_data:
        docbin.user_data.append(None)
    docbin.store_user_data = True
