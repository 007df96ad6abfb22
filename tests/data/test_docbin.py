import zlib

import pytest
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from spacy_crf_ner.data import read_docs
from spacy_crf_ner.runtime.errors import InputError


def docbin_bytes(word):
    return DocBin(docs=[Doc(Vocab(), words=[word], spaces=[False])]).to_bytes()


def test_reads_every_file_below_a_folder(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "a.spacy").write_bytes(docbin_bytes("a"))
    (tmp_path / "more" / "b.spacy").write_bytes(docbin_bytes("b"))
    (tmp_path / "notes.txt").write_text("c")
    assert [doc.text for doc in read_docs(tmp_path, Vocab())] == ["a", "b"]


@pytest.mark.parametrize("content", [b"", docbin_bytes("a")[:-9], zlib.compress(b"\x01")], ids=len)
def test_a_damaged_file_is_named(tmp_path, content):
    (tmp_path / "a.spacy").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.spacy: damaged"):
        list(read_docs(tmp_path, Vocab()))


@pytest.mark.parametrize(("name", "message"), [("a.spacy", "no such file"), (".", "no .spacy")])
def test_a_missing_file_is_named(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        list(read_docs(tmp_path / name, Vocab()))
