"""Write the text of each annotated document to a file of its own, for the tutorial."""

import sys
from pathlib import Path

from spacy.tokens import DocBin
from spacy.vocab import Vocab


def write_texts(corpus: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    docs = list(DocBin().from_disk(corpus).get_docs(Vocab()))
    for number, doc in enumerate(docs, 1):
        (folder / f"{number:03}.txt").write_text(doc.text + "\n", "utf-8")
    print(f"Wrote {len(docs)} texts to {folder}")


if __name__ == "__main__":
    write_texts(Path(sys.argv[1]), Path(sys.argv[2]))
