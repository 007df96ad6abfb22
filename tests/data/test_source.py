import gzip

import pytest

from spacy_crf_ner.data import source
from spacy_crf_ner.runtime.errors import InputError

PACKED = gzip.compress(b"Ada B-PER\n" + b"left O\n" * 100, mtime=0)


def test_a_gzipped_file_is_read_by_the_name_inside(convert):
    assert convert({"a.conll.gz": PACKED}).entities == [("Ada", "PER")]
    with pytest.raises(InputError, match=r"a\.jsonl\.gz:1: not valid JSON"):
        convert({"a.jsonl.gz": PACKED})


@pytest.mark.parametrize(
    "content",
    [PACKED[:-9], PACKED[:12] + b"\xff" * 20, b"Ada B-PER\n"],
    ids=["cut", "garbled", "plain"],
)
def test_a_damaged_archive_is_named(convert, content):
    with pytest.raises(InputError, match=r"a\.gz: damaged"):
        convert({"a.gz": content})


@pytest.mark.parametrize("files", [{"a.gz": PACKED}, {"a.conll": gzip.decompress(PACKED)}])
def test_the_limit_on_size_holds_for_what_is_unpacked(convert, files, monkeypatch):
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="limit is 100 bytes"):
        convert(files)
