"""A sentence as a list of tokens and a list of tags, as Hugging Face's data sets have it."""

import re
from typing import Any

from ...runtime.errors import InputError
from ..notes import KEEP_EVERY_SPAN
from ..records import TokenizedDocument
from ..source import Source, json_excerpt
from ..spacing import set_spacing, without_padding
from .json_layouts import FIELDS_ADVICE, Fields, normalize_name
from .json_spans import parse_id
from .tagging import TAG, TaggedWord, tagged_sentence

# PaddleNLP's files part their tokens and tags with U+0002.
_SEPARATOR = re.compile(r"[\s\x02]+")
# The name of a further list of tags, such as nested_ner_tags or tags_2.
_FURTHER_LAYER = re.compile(r"nested|inner|outer|layer|level|^(ner|nertags?|tags?|labels?)\d+$")


def tag_list(value: Any) -> list[str] | None:
    """The tags of a string such as "B-PER I-PER O"."""
    if not isinstance(value, str):
        return None
    tags = re.split(r"[\s\x02,]+", value.strip())
    return tags if 2 * sum(bool(TAG.fullmatch(tag)) for tag in tags) > len(tags) else None


def tokens_and_tags(fields: Fields) -> tuple[list[Any], list[Any]] | None:
    words, text = fields.get("tokens", list), fields.get("text", str) or fields.get("tokens", str)
    if words and all(isinstance(word, dict) for word in words):
        items = [Fields(word, fields.chosen) for word in words]
        columns = [[word.get(key) for word in words] for key in items[0].named("tags")]
        tagged = [column for column in columns if _is_layer_list(column)]
        quotes = [item.get("quote", str) for item in items]
        return (quotes, max(tagged, key=_has_entities)) if tagged else None
    values = (fields.values[key] for key in fields.named("tags"))
    lists = [one for value in values if (one := tag_list(value) or _scalars(value)) is not None]
    # A field that is empty, or all O, must not hide one that has entities.
    tags = max(lists, key=lambda tags: (_has_entities(tags), bool(tags)), default=None)
    if tags is None or (words is None and not (text and _are_tags(tags, fields))):
        return None
    if words is None:
        words = _SEPARATOR.split(text.strip())
        # The tags may also be one for each character, with or without the spaces.
        choices = (words, list("".join(words)), list(text))
        words = next((choice for choice in choices if len(choice) == len(tags)), words)
    return words, tags


def _has_entities(tags: list[Any]) -> bool:
    return any(isinstance(tag, str) and tag.upper() != "O" and TAG.fullmatch(tag) for tag in tags)


def _scalars(value: Any) -> list[Any] | None:
    if not isinstance(value, list):
        return None
    # A list of tags for a token holds its layers.
    tags = ["|".join(tag) if _is_layer_list(tag) else tag for tag in value]
    return None if any(isinstance(tag, list | dict) for tag in tags) else tags


def _is_layer_list(value: Any) -> bool:
    is_list = isinstance(value, list) and bool(value)
    return is_list and all(isinstance(tag, str) and TAG.fullmatch(tag) for tag in value)


def _are_tags(tags: list[Any], fields: Fields) -> bool:
    """Beside a text, a list may as well be its classes."""
    if "tags" in fields.chosen:
        return True
    return any(isinstance(tag, str) and TAG.fullmatch(tag) for tag in tags)


def _further_layers(fields: Fields, tags: list[Any], where: str, source: Source) -> list[list[Any]]:
    layers = []
    for key, value in fields.values.items():
        layer = _FURTHER_LAYER.search(normalize_name(key)) and (tag_list(value) or _scalars(value))
        if not layer or layer == tags or "tags" in fields.chosen:
            continue
        if source.options.spans_key is None:
            what = f"further layer of tags, {json_excerpt(key)}, not read"
            source.notes.inform(what, where, advice=KEEP_EVERY_SPAN)
        elif len(layer) != len(tags):
            raise InputError(
                f"{where}: {json_excerpt(key)} has {len(layer)} tags, not {len(tags)}."
            )
        else:
            layers.append(layer)
    return layers


def read_tokens(value: Any, where: str, source: Source) -> TokenizedDocument | None:
    fields = Fields(value if isinstance(value, dict) else {}, source.options.fields)
    found = tokens_and_tags(fields)
    if found is None:
        raise InputError(
            f'{where}: this record needs a list of "tokens" and one of "tags". {FIELDS_ADVICE}'
        )
    words, tags = found
    if len(words) != len(tags):
        raise InputError(f"{where}: there are {len(words)} tokens but {len(tags)} tags.")
    if not words:
        source.notes.warn("record with no text, skipped", where)
        return None
    for word in words:
        if not isinstance(word, str):
            raise InputError(f"{where}: the token {json_excerpt(word)} is not a string.")
    layers = [
        ["-" if tag is None else str(tag).strip().removesuffix(".0") for tag in layer]
        for layer in [tags, *_further_layers(fields, tags, where, source)]
    ]
    sentence = tagged_sentence(
        (
            TaggedWord(where, without_padding(word), cells)
            for word, *cells in zip(words, *layers, strict=True)
        ),
        source,
    )
    if (text := fields.get("text", str)) and "\x02" not in text:
        set_spacing(sentence, text, source.notes)
    return TokenizedDocument([sentence], parse_id(fields.values, source))
