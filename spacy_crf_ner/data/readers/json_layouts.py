"""JSON layouts as data. A new spelling is a name in NAMES, and a new tool a row in LAYOUTS."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ..offset_conventions import CHARACTERS, TOKENS, UTF_16
from ..records import KnownConvention

# The names of each role, the likeliest first. Case, `_` and spaces in a key do not matter.
NAMES = {
    role: tuple(names.split())
    for role, names in {
        # Of a record.
        "text": "text data content sentence fulltext rawtext sourcetext originaltext body document "
        "input inputs passage context utterance",
        "tokens": "tokens words tokenizedtext token chars sentences sentence text",
        "tags": "nertags ner labels tags nertag nerlabels biotags iobtags wordlabels label tag",
        "spans": "label labels entities ents spans annotations annotation ner entitymentions "
        "mentions namedentities entitylist privacymask output outputs",
        "id": "id docid dockey",
        # Of a span.
        "start": "start startoffset startchar charstart startidx startindex startpos startposition "
        "begin beginoffset offset tokenstart",
        "end": "end endoffset endchar charend endidx endindex endpos endposition stop tokenend",
        "length": "length",
        "bounds": "span offsets offset position positions pos range points",
        "label": "label labels entitygroup entitytype type tag category class entity",
        "quote": "text word name mention entity entitytext entityvalue surface span quote value",
    }.items()
}
FIELDS_ADVICE = (
    "Name its fields, as in "
    '`fields={"text": "body", "spans": "marks", "start": "from", "end": "to"}`.'
)


class JsonLayout(NamedTuple):
    name: str
    identifying_keys: tuple[str, ...]
    # The fields in which the tool writes its spans. Others may be left over from its input.
    spans: tuple[str, ...] = ()
    convention: KnownConvention = KnownConvention()


_DOCCANO = KnownConvention(UTF_16, inclusive=False)
PYTHON_SLICES = KnownConvention(CHARACTERS, inclusive=False)
# The first that fits is taken.
LAYOUTS = (
    JsonLayout("doccano", ("id", "text", "entities", "relations"), ("entities",), _DOCCANO),
    JsonLayout("doccano", ("Comments",), ("label", "labels", "entities"), _DOCCANO),
    JsonLayout("doccano", ("id", "annotation_approver"), ("labels", "annotations"), _DOCCANO),
    JsonLayout("doccano", ("id", "text", "label"), ("label",), _DOCCANO),
    JsonLayout("doccano", ("id", "data", "label"), ("label",), _DOCCANO),
    JsonLayout("prodigy", ("text", "spans", "meta"), ("spans",), PYTHON_SLICES),
    JsonLayout("spacy-json", ("text", "ents"), ("ents",), PYTHON_SLICES),
    JsonLayout(
        "gliner", ("tokenized_text", "ner"), ("ner",), KnownConvention(TOKENS, inclusive=True)
    ),
    JsonLayout("dygie", ("sentences", "ner"), ("ner",), KnownConvention(TOKENS, inclusive=True)),
    JsonLayout(
        "spert", ("tokens", "entities", "relations"), (), KnownConvention(TOKENS, inclusive=False)
    ),
    JsonLayout(
        "dataturks", ("content", "annotation"), (), KnownConvention(CHARACTERS, inclusive=True)
    ),
    JsonLayout("spans", ()),
)
DOCCANO = LAYOUTS[1]


def layout_of(fields: Mapping[str, Any]) -> JsonLayout:
    return next(layout for layout in LAYOUTS if set(layout.identifying_keys) <= fields.keys())


@lru_cache(maxsize=1024)
def normalize_name(key: str) -> str:
    return re.sub(r"[\W_]", "", key.casefold())


class Fields:
    """An object's values by role. A name that the user gave for a role replaces the usual ones."""

    def __init__(self, values: Mapping[str, Any], chosen: Mapping[str, str]) -> None:
        self.values, self.chosen = dict(values), chosen
        for path in chosen.values():
            if path not in values and (nested := _at(values, path)) is not None:
                self.values[path] = nested
        self._keys = {normalize_name(str(key)): key for key in reversed(self.values)}

    def named(self, role: str) -> list[str]:
        """The keys that are there for this role."""
        if role in self.chosen:
            return [self.chosen[role]] if self.chosen[role] in self.values else []
        taken = self.chosen.values()
        keys = (self._keys[name] for name in NAMES[role] if name in self._keys)
        return [key for key in keys if key not in taken]

    def get(self, role: str, kind: Any = object, *, exclude: str | None = None) -> Any:
        """The first value of this role that is of this type."""
        values = (self.values[key] for key in self.named(role) if key != exclude)
        return next((v for v in values if v is not None and isinstance(v, kind)), None)


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value
