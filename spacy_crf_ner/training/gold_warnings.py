"""Telling the user of gold that training cannot use as it stands."""

import warnings
from collections.abc import Sequence

from spacy.attrs import ENT_TYPE

from ..runtime.annotation.entities import over_all_tokens
from ..runtime.errors import InputError
from ..runtime.spans import SpanArrays
from ..runtime.text.tokens import Tokens
from ..wording import counted
from .annotated_labels import ANNOTATED_LABELS_KEY
from .gold import GoldEntities


class GoldWarnings:
    """Each kind of fault is reported once."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._warned: set[str] = set()

    def check_corpus(self, gold: Tokens, labels: Sequence[str], rejected_key: str | None) -> None:
        if not labels:
            keys = {key for doc in gold.docs for key, group in doc.spans.items() if len(group)}
            if keys := keys - {ANNOTATED_LABELS_KEY, rejected_key}:
                raise InputError(
                    f"{self._name} learns from doc.ents, but the training data has its annotation "
                    f"only in doc.spans{sorted(keys)}. Train crf_spans on it, with "
                    "`spacy crf-ner init --preset spans`, or copy it with "
                    "doc.set_ents(spacy.util.filter_spans(doc.spans[key]))."
                )

    def check_spans_key(self, gold: Tokens, key: str) -> None:
        others = {name for doc in gold.docs for name, group in doc.spans.items() if len(group)}
        others -= {ANNOTATED_LABELS_KEY, key}
        if (others or gold.all(ENT_TYPE).any()) and all(key not in d.spans for d in gold.docs):
            raise InputError(
                f'{self._name} learns from doc.spans["{key}"], which no training Doc has. Convert '
                f"the data with `spacy crf-ner convert --spans-key {key}`"
                + (f", or set spans_key to one of {sorted(others)}." if others else ".")
            )

    def check_groups(self, gold: Tokens, key: str) -> None:
        if key not in self._warned and (lacking := sum(key not in d.spans for d in gold.docs)):
            self._warned.add(key)
            warnings.warn(
                f'{self._name}: {lacking} of {len(gold.docs)} Docs have no doc.spans["{key}"], '
                "so training skips them. If a Doc has no spans, give it an empty group. If the "
                "corpus has a max_length, set it to 0: the Docs that it splits lose their groups.",
                stacklevel=2,
            )

    def check_depth(self, gold: Tokens, too_deep: SpanArrays, limit: int) -> None:
        fault = f"nest more than max_depth = {limit} deep in their own label, and are not learned"
        self._warn(fault, gold, too_deep)

    def require_outside(self, has_entities: bool, has_outside: bool) -> None:
        if has_entities and not has_outside:
            raise InputError(
                f"{self._name}: the training data marks no token as outside an entity, so a model "
                "would find entities everywhere. If it is a list of names, have it label raw text: "
                "`spacy crf-ner distil names.csv RAW OUT`. If it is text in which only some "
                "entities are marked, set the coverage of a crf_ner to their share, such as 0.5."
            )

    def check_edges(self, tokens: Tokens, gold: GoldEntities) -> None:
        misaligned, trimmed = map(gold.original.select, (gold.misaligned, gold.trimmed))
        self._warn("start or end inside a token, so training ignores them", tokens, misaligned)
        self._warn("have whitespace or markup at an edge, and are trimmed", tokens, trimmed)

    def check_overruled(self, tokens: Tokens, kept_spans: SpanArrays) -> None:
        self._warn(
            "cross a sentence start or clash with an entity from an earlier component, so training "
            "ignores them",
            tokens,
            over_all_tokens(kept_spans, tokens),
        )

    def _warn(self, fault: str, tokens: Tokens, spans: SpanArrays) -> None:
        if len(spans.starts) and fault not in self._warned:
            self._warned.add(fault)
            shown = "; ".join(_describe(tokens, spans, i) for i in range(min(3, len(spans.starts))))
            warnings.warn(
                f"{self._name}: some annotated entities {fault}. Found {len(spans.starts):,} in "
                f"{counted(len(tokens.docs), 'Doc')}, such as {shown}. "
                "`spacy crf-ner check` lists them.",
                stacklevel=2,
            )


def _describe(tokens: Tokens, spans: SpanArrays, which: int) -> str:
    """One of `spans`, over all tokens, with enough of its Doc to find it."""
    index = int(tokens.doc_of(spans.starts[which]))
    doc, offset = tokens.docs[index], tokens.doc_starts[index]
    start, end = int(spans.starts[which] - offset), int(spans.ends[which] - offset)
    record = f"record {doc.user_data['id']}: " if "id" in doc.user_data else ""
    return f"{doc[start:end].text!r} in {record}{doc[max(0, start - 6) : end + 6].text!r}"
