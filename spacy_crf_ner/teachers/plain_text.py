"""A text as a teacher should read it. The student sees through markup, and a teacher may not."""

from html import unescape
from typing import NamedTuple
from unicodedata import normalize

from spacy.tokens import Doc

from ..runtime.text.markup import Role
from ..runtime.text.tokens import Tokens


class Word(NamedTuple):
    token: int  # in the Doc
    start: int  # characters of the plain text
    end: int
    line: int
    block: int  # a paragraph, or a table's cell


class PlainText(NamedTuple):
    text: str
    words: list[Word]


def plain_text(doc: Doc) -> PlainText:
    """With no markup, character references or loose accents, and one space between words."""
    pieces: list[str] = []
    words: list[Word] = []
    length = line = block = 0
    spaced = False
    for token, role in zip(doc, Tokens([doc], hide_markup=True).roles.tolist(), strict=True):
        text = normalize("NFC", unescape(token.text) if ";" in token.text else token.text)
        if role != Role.TEXT or not text.strip():
            block += role == Role.BLOCK or "\t" in text or text.count("\n") > 1
            line += role == Role.LINE_BREAK or "\n" in text
            spaced = True
            continue
        gap = " " if spaced and words else ""
        if words and block != words[-1].block:
            # Most subword tokenizers drop a line break, and two cells would read as one name.
            gap = " .\n" if pieces[-1][-1].isalnum() else "\n"
        start, length = length + len(gap), length + len(gap) + len(text)
        pieces += gap, text
        words.append(Word(token.i, start, length, line, block))
        spaced = bool(token.whitespace_)
    return PlainText("".join(pieces), words)
