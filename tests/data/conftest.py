import functools
import json
from types import SimpleNamespace

import pytest

from spacy_crf_ner.cli._app import with_options
from spacy_crf_ner.data import read_docs
from spacy_crf_ner.data.conversion import convert_corpus
from spacy_crf_ner.data.notes import Notes
from spacy_crf_ner.data.source import ReadOptions
from spacy_crf_ner.languages import blank_pipeline
from spacy_crf_ner.runtime.errors import InputError


@pytest.fixture(scope="session")
def convert(tmp_path_factory):
    """Convert a file's text, a list of JSONL records, or a dict of a folder's files.

    Errors and notes are worded as the command line prints them.
    """
    pipeline = functools.cache(blank_pipeline)

    def run(content, lang="en", *, strict=False, **options):
        folder = tmp_path_factory.mktemp("corpus")
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        files = content if isinstance(content, dict) else {"data": content}
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        nlp, notes, output = pipeline(lang), Notes(strict=strict), folder.with_suffix(".spacy")
        source = folder if files is content else folder / "data"
        try:
            convert_corpus(source, output, nlp, ReadOptions(**options), notes)
        except InputError as error:
            raise InputError(with_options(error)) from None
        docs = list(read_docs(output, nlp.vocab))
        return SimpleNamespace(
            docs=docs,
            texts=[doc.text for doc in docs],
            words=[[token.text for token in doc] for doc in docs],
            ids=[doc.user_data.get("id") for doc in docs],
            entities=[(ent.text, ent.label_) for doc in docs for ent in doc.ents],
            unknown=[token.text for doc in docs for token in doc if not token.ent_iob],
            outside=[token.text for doc in docs for token in doc if token.ent_iob_ == "O"],
            notes=with_options("\n".join(notes.lines())).replace(f"{folder}/", ""),
        )

    return run
