"""A text as a teacher should read it: without markup, and with the prose inside markup apart."""

from html import unescape
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

from spacy.tokens import Doc

from ..runtime.text.markup import Role
from ..runtime.text.tokens import Tokens


class Word(NamedTuple):
    token: int  # its index in the Doc
    start: int  # in characters of the passage's text
    end: int
    line: int
    block: int  # a paragraph, or a table's cell


class Passage(NamedTuple):
    """It has no markup, character references or loose accents, and one space between words."""

    text: str
    words: list[Word]


def plain_passages(doc: Doc) -> list[Passage]:
    """The running text, and then a passage for each comment or attribute that holds prose."""
    tokens = Tokens([doc], hide_markup=True)
    passages = [_passage(doc, tokens.roles.tolist(), range(len(doc)))]
    if (embedded := tokens.embedded()) is not None:
        roles, positions = embedded.roles.tolist(), embedded.positions.tolist()
        for first, stop in pairwise(embedded.offsets.tolist()):
            passages.append(_passage(doc, roles, range(positions[first], positions[stop - 1] + 1)))
    return passages


def _passage(doc: Doc, roles: list[int], indices: range) -> Passage:
    pieces: list[str] = []
    words: list[Word] = []
    length = line = block = 0
    after_space = False
    for index in indices:
        token, role = doc[index], roles[index]
        text = normalize("NFC", unescape(token.text) if ";" in token.text else token.text)
        if role != Role.TEXT or not text.strip():
            # White space inside a tag or a comment breaks no line of the text around it.
            white_space = "" if role == Role.INLINE else text
            block += role == Role.BLOCK or "\t" in white_space or white_space.count("\n") > 1
            line += role == Role.LINE_BREAK or "\n" in white_space
            after_space = True
            continue
        gap = " " if after_space and words else ""
        if words and block != words[-1].block:
            # Most subword tokenizers drop a line break, and two cells would read as one name.
            gap = " .\n" if pieces[-1][-1].isalnum() else "\n"
        start, length = length + len(gap), length + len(gap) + len(text)
        pieces += gap, text
        words.append(Word(index, start, length, line, block))
        after_space = bool(token.whitespace_)
    return Passage("".join(pieces), words)
