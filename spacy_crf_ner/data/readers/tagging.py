"""Tags to entities. One rule reads IO, IOB1, IOB2, BIOES, BILUO and BMES, as conlleval does."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...runtime.errors import InputError
from ..notes import ENTITY_WITHOUT_B
from ..records import Mention, Sentence
from ..source import MAX_NESTING, Source, excerpt

TAG = re.compile(r"[Oo](?:\|.*)?|[BI]|[BIMELSUbimelsu][-_]\S.*")
COMMENT = re.compile(r"(?<!\s)\s+(?:#|//).*")
# Between the tags of several layers in one cell, as in I-ORG|B-LOC.
_LAYER_BREAK = re.compile(r" ?[|;,+] ?(?=O(?:$|[|;,+])|[BIMELSU]-)|[ /&](?=[BIMELSU]-[A-Z])")
# What is left of a quote, a score, a remark, a second tag or a doubt.
_NOT_A_LABEL = re.compile(
    r'[|"=\x00-\x1f]|[,;:?!*]$|#\w|\s([;%<]|--)|(^|[\W_])[BI]-[A-Z]|\s\d*\.\d+$'
)
_SUFFIXED = re.compile(r"(\w+)[-_]([BI])")
# spaCy's mark for a missing tag, and Hugging Face's.
UNKNOWN_TAGS = ("-", "-100")
_UNNAMED_LABEL = "ENTITY"
_JOINED_TAGS = re.compile(r"[\^~](O$|[BIMELSU]-)|^O[^\w\s|-](O|[BIMELSU]-.+)$")
_TAG_ADVICE = "Write it like the file's other tags, as in B-PER, or as the letter O."
_IO_ADVICE = 'If the file marks no entity starts, pass `scheme="io"`.'


class _NoPrefixError(InputError):
    """Its advice depends on the rest of the file."""


class TaggedWord(NamedTuple):
    where: str
    word: str
    # A cell for each column of tags.
    cells: Sequence[str]


class Tag(NamedTuple):
    prefix: str
    label: str


def tagged_sentence(tagged_words: Iterable[TaggedWord], source: Source) -> Sentence:
    """A sentence from one or more words, with the entities of every layer."""
    sentence = Sentence("", [])
    # For each column, the entities that the next word may continue, the outermost first.
    unfinished: dict[int, list[int]] = {}
    entities: list[Mention] = []
    for index, (where, word, cells) in enumerate(tagged_words):
        if not word:
            raise InputError(f"{where}: the token is empty.")
        sentence.where = sentence.where or where
        sentence.words.append(word)
        for column, cell in enumerate(cells):
            candidates = unfinished.pop(column, [])
            for prefix, label in () if cell == "O" else _tags(cell, where, source):
                if prefix == "-":
                    source.notes.inform("token with a missing tag, left unknown", where)
                    sentence.unknown.append(Mention(index, index + 1, ""))
                    continue
                continued = [
                    i for i in candidates if prefix in "IMEL" and entities[i].label == label
                ]
                if continued:
                    candidates.remove(number := continued[0])
                    entities[number] = entities[number]._replace(end=index + 1)
                else:
                    if prefix in "IMEL" and source.options.scheme != "io":
                        source.notes.inform(ENTITY_WITHOUT_B, where)
                    number = len(entities)
                    entities.append(Mention(index, index + 1, label))
                if prefix in "BIM":
                    unfinished.setdefault(column, []).append(number)
    sentence.entities = entities
    return sentence


def may_be_bare_label(word: str, source: Source) -> bool:
    """Whether the file has no tag such as B-PER, or has one with this word as its label."""
    return not _has_tag(r"[^\W\d]", source) or _has_tag(rf"{re.escape(word)}(?![\w-])", source)


def _has_tag(label_pattern: str, source: Source) -> bool:
    # At the start of a line, "B-movie" is a token.
    return bool(re.search(rf"[^\w\r\n][BISU]-{label_pattern}", source.text))


def _tags(cell: str, where: str, source: Source) -> tuple[Tag, ...]:
    if COMMENT.search(cell):
        source.notes.inform("comment after a tag, not read", f"{where}: {excerpt(cell)}")
        cell = COMMENT.sub("", cell)
    if cell.isascii() and cell.isdigit() and len(cell) < 10:
        names = source.options.tag_names
        if not names and not may_be_bare_label(cell, source):
            raise InputError(f"{where}: tag {cell} is a number. {_TAG_ADVICE}")
        if int(cell) >= len(names):
            raise InputError(
                f"{where}: tag {cell} is a number with no name. Pass every name in order, "
                'as in `tag_names=["O", "B-PER", "I-PER"]`.'
            )
        cell = names[int(cell)]
    try:
        tags = _parse_cell(cell, source.options.scheme == "io")
    except _NoPrefixError as error:
        # With scheme="io", a stray word would become a label.
        advice = _IO_ADVICE if may_be_bare_label(cell, source) else _TAG_ADVICE
        raise InputError(f"{where}: {error} {advice}") from None
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    if " " in cell and any(" " in tag.label for tag in tags):
        source.notes.inform(
            "tag with a space in it, read as one label", f"{where}: {excerpt(cell)}"
        )
    return tags


@lru_cache(maxsize=4096)
def _parse_cell(cell: str, bare_labels: bool) -> tuple[Tag, ...]:
    layers = _LAYER_BREAK.split(cell)
    if len(layers) > MAX_NESTING:
        raise InputError(f"these tags are nested more than {MAX_NESTING} levels deep.")
    tags = (_parse_tag(tag, bare_labels) for tag in layers)
    return tuple(tag for tag in tags if tag.prefix != "O")


def _parse_tag(tag: str, bare_labels: bool) -> Tag:
    if tag in UNKNOWN_TAGS:
        return Tag("-", "")
    if _JOINED_TAGS.search(tag):
        raise InputError(
            f"{excerpt(tag)} holds several tags, such as one for each morpheme. "
            "Give each token one tag, or put each morpheme on a line of its own."
        )
    if TAG.fullmatch(tag) and tag[1:2] != "|":
        parsed = Tag(tag[0].upper(), tag[2:] or _UNNAMED_LABEL)
    elif not re.search(r"[^\W_]", tag) or re.fullmatch("[BIMELSU][-_]", tag):
        raise InputError(f"tag {excerpt(tag)} names no label. Outside entities, write O.")
    elif bare_labels:
        parsed = Tag("I", tag)
    elif suffixed := _SUFFIXED.fullmatch(tag):
        parsed = Tag(suffixed[2], suffixed[1])
    else:
        raise _NoPrefixError(f"tag {excerpt(tag)} has no prefix such as B- or I-.")
    if _NOT_A_LABEL.search(parsed.label) or not re.search(r"[^\W_]", parsed.label):
        raise InputError(f"tag {excerpt(tag)} has more in it than a label. Write it as in B-PER.")
    return parsed
