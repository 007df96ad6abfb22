"""Finding HTML, XML and Markdown in a text, and what it means for the words around it.

No pattern here reads past the next "<" or bracket, which keeps a search linear in the text. Groups
are atomic and never possessive: Python 3.11.0 to 3.11.4 match `(?:...)*+` wrongly.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple


class Role(IntEnum):
    TEXT = 0
    SPACE = 1
    INLINE = 2  # as if it were not there
    LINE_BREAK = 3
    BLOCK = 4  # a line break that no entity crosses: the edge of a paragraph or a table's cell


class Markup(NamedTuple):
    start: int
    end: int
    role: Role
    # The (start, end) of any prose within it: a comment's text, or an attribute's value.
    embedded: tuple[tuple[int, int], ...] = ()


CHARACTER_REFERENCE = r"&(?:[A-Za-z]{2,8}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});"
# Those for the accented Latin letters, which belong inside their word.
LETTER_REFERENCE = (
    r"&(?:[A-Za-z]{1,2}(?i:acute|caron|cedil|circ|grave|lig|ring|slash|tilde|uml)"
    r"|#(?:19[2-9]|[23]\d\d)|#[xX](?:[C-Fc-f]|1[0-7])[0-9A-Fa-f]);"
)

_BLOCK_TAGS = (
    "address|article|aside|blockquote|body|caption|dd|div|dl|dt|figcaption|figure|footer|h[1-6]|"
    "head|header|hr|html|li|main|nav|ol|option|p|pre|section|table|tbody|td|tfoot|th|thead|title|"
    "tr|ul"
)
_INLINE_TAGS = "a|b|br|cite|code|em|font|i|mark|s|small|span|strong|sub|sup|u|wbr"
_NAME = r"[A-Za-z][\w:.-]*+"
_FLAGS = "async|checked|controls|defer|disabled|hidden|multiple|nowrap|readonly|required|selected"
# Strict, since the prose in "n<k in Paris (p=0.03), but n>k" would otherwise be hidden as a tag.
_ATTRIBUTE = rf"""\s++(?:{_NAME} ?= ?(?:"[^"<]*+"|'[^'<]*+'|[^\s<>"']++)|(?i:{_FLAGS}))"""
_LINK_TARGET = (
    r"\]\((?=[^\s()]*[/.#:])(?P<url>[^\s()]*+(?:\([^\s()]*+\)[^\s()]*+)?)"
    r'(?: "(?P<title>[^"\n]*+)")?\)'
)
_TAGS = re.compile(
    rf"</{_NAME} *>|<(?i:{_BLOCK_TAGS}|{_INLINE_TAGS})>|<(?P<unknown>{_NAME})>"
    rf"|<{_NAME}(?:(?>(?:{_ATTRIBUTE})+)\s*+/?| */)>|<\?{_NAME}(?>(?:{_ATTRIBUTE})*)\s*+\?>"
    rf"|<!--(?P<comment>[^<]*?)-->|<!(?i:doctype) [^<>]*+>|{_LINK_TARGET}"
)
_CLOSING_TAG = re.compile(rf"</({_NAME}) *>")
_BREAK_TAG = re.compile(rf"</?(?i:(?P<BLOCK>{_BLOCK_TAGS})|(?P<LINE_BREAK>br))[\s/>]")
_ATTRIBUTE_VALUE = re.compile(
    rf"""(?<=\s)({_NAME}) ?=(?: ?"([^"]*+)"| ?'([^']*+)'|( ?[^\s<>"']++\s*+))"""
)
# Their values are for the browser. Any other attribute may hold a name, in XML above all.
_TECHNICAL_ATTRIBUTE = re.compile(
    r"(?i)align|bgcolor|border|cell(?:padding|spacing)|charset|class|color|colspan|crossorigin|d|"
    r"decoding|dir|encoding|face|for|height|href|http-equiv|id|integrity|(?:xml:)?lang|loading|"
    r"media|method|rel|role|rowspan|scope|sizes?|src|srcset|style|tabindex|target|type|valign|"
    r"version|viewbox|width|xmlns(?::.+)?"
)
_CONTACT_SCHEME = re.compile(r"(?i)mailto:|tel:")
_ALPHANUMERIC = re.compile(r"[^\W_]")

_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
# A text with none of these characters has no markup.
MARKUP_CHARACTER = re.compile(f"[<\\]|*_`~#&{_INVISIBLE}]")
_MARKS = re.compile(
    r"(?P<BLOCK>\|++|(?<!\S)##++(?!\S))"
    r"|(?P<SPACE>&(?i:nbsp|ensp|emsp|thinsp|#32|#160|#819[2-9]|#820[0-2]|#8239|#xa0|#x200[0-9a]);)"
    rf"|(?P<INLINE>[{_INVISIBLE}]++)"
    r"|(?P<delimiter>\*++|_++|`++|~~++)|(?P<bracket>[\[\]])|(?P<paragraph>\n[^\S\n]*+\n)"
)
# Only ASCII, since scripts without spaces have emphasis between their letters.
_IN_A_WORD = re.compile(r"[A-Za-z0-9@/=]")


def may_have_tags(text: str) -> bool:
    return "<" in text or "](" in text


def find_tags(text: str) -> Iterator[Markup]:
    """Tags, comments and the targets of Markdown links, in order."""
    closed = set(_CLOSING_TAG.findall(text))
    for tag in _TAGS.finditer(text):
        # "<Acme>" may be a name. It is a tag only in a text that closes it too.
        if tag["unknown"] is None or tag["unknown"] in closed:
            breaks = _BREAK_TAG.match(tag[0])
            role = Role[breaks.lastgroup] if breaks and breaks.lastgroup else Role.INLINE
            prose = (bounds for bounds in _values(tag) if _ALPHANUMERIC.search(text, *bounds))
            yield Markup(*tag.span(), role, tuple(prose))


def find_markup(text: str) -> list[Markup]:
    """All of it, in no order. No two overlap."""
    found: list[Markup] = []
    # The last delimiter of each kind, such as "**" or "[", that still waits for its partner.
    openers: dict[str, Markup] = {}
    position = 0
    for tag in [*find_tags(text), None]:
        for mark in _MARKS.finditer(text, position, tag.start if tag else len(text)):
            found += _read_mark(mark, openers)
        if tag is not None:
            found.append(tag)
            position = tag.end
            if text[tag.start] == "]" and "[" in openers:
                found.append(openers.pop("["))
            if tag.role == Role.BLOCK:
                openers.clear()
    return found


def _read_mark(mark: re.Match[str], openers: dict[str, Markup]) -> list[Markup]:
    """The markup that this mark is or completes. A delimiter is markup only as one of a pair."""
    text, kind, this = mark.string, mark.lastgroup, Markup(*mark.span(), Role.INLINE)
    if kind == "paragraph":
        openers.clear()
    elif mark[0] == "[":
        openers["["] = this
    elif mark[0] == "]":
        openers.pop("[", None)
    elif kind != "delimiter":
        return [this._replace(role=Role[str(kind)])]
    elif (
        mark[0] in openers
        and _can_close(text, this)
        and _ALPHANUMERIC.search(text, (opener := openers.pop(mark[0])).end, this.start)
    ):
        return [opener, this]
    elif _can_open(text, this):
        openers[mark[0]] = this
    return []


def _can_open(text: str, run: Markup) -> bool:
    """As in CommonMark, emphasis touches its text. It starts in no word, handle or URL."""
    before, after = text[run.start - 1 : run.start], text[run.end : run.end + 1]
    return run.end - run.start <= 3 and bool(after.strip()) and not _IN_A_WORD.match(before)


def _can_close(text: str, run: Markup) -> bool:
    after = text[run.end : run.end + 1]
    return not text[run.start - 1].isspace() and not (after.isascii() and after.isalnum())


def _values(tag: re.Match[str]) -> Iterator[tuple[int, int]]:
    """The (start, end) of each part of the tag that a person may have written."""
    text = tag.string
    if tag["comment"] is not None:
        yield tag.span("comment")
    elif tag["url"] is not None:
        if scheme := _CONTACT_SCHEME.match(text, *tag.span("url")):
            yield scheme.end(), tag.end("url") + (tag["title"] is not None)
        if tag["title"] is not None:
            yield tag.span("title")
    elif not tag[0].startswith("<!"):
        for attribute in _ATTRIBUTE_VALUE.finditer(text, *tag.span()):
            start, end = attribute.span(attribute.lastindex or 0)
            if scheme := _CONTACT_SCHEME.match(text, start, end):
                yield scheme.end(), end
            elif not _TECHNICAL_ATTRIBUTE.fullmatch(attribute[1]):
                yield start, end
