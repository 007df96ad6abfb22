"""How a teacher says that it could not label a text, or that it cannot go on at all."""

from collections.abc import Iterable

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..runtime.errors import InputError
from ..training.annotated_labels import ANNOTATED_LABELS_KEY
from ..training.lost_spans import LOST_SPANS_KEY, lost_spans

# In `doc.user_data`: `(start, end, cause)` for each range of characters that got no labels.
UNLABELLED_KEY = "crf_ner_unlabelled"
# A teacher that may set that key ends with this component, so that no caller can take an unlabelled
# passage for one with no entities. A caller that reads the key disables the component.
REQUIRE_LABELS = "spacy_crf_ner_require_labels"


class UnlabelledTextError(InputError):
    """The teacher could not label this text, or a part of it. Other texts are not affected."""


class TeacherUnavailableError(InputError):
    """Every text would fail in the same way, so the run must stop."""


@Language.component(REQUIRE_LABELS)
def require_labels(doc: Doc) -> Doc:
    for *_, cause in unlabelled_ranges(doc):
        raise UnlabelledTextError(cause)
    return doc


def unlabelled_ranges(doc: Doc) -> list[tuple[int, int, str]]:
    return doc.user_data.get(UNLABELLED_KEY, [])


def mask_unlabelled(gold: Doc, predicted: Doc, spans_key: str | None) -> Doc:
    """`gold`, or a copy of it with no annotation wherever `predicted` is unlabelled.

    A score then counts neither a miss nor a false positive there.
    """
    if not (ranges := unlabelled_ranges(predicted)):
        return gold
    gold = gold.copy()

    def is_masked(start: int, end: int) -> bool:
        return any(start < right and left < end for left, right, _ in ranges)

    def touching(spans: Iterable[Span]) -> list[Span]:
        return [span for span in spans if is_masked(span.start_char, span.end_char)]

    spans = [*gold.ents, *(gold.spans.get(spans_key, ()) if spans_key else ())]
    masked = {token.i for token in gold if is_masked(token.idx, token.idx + len(token))}
    masked.update(token.i for span in touching(spans) for token in span)
    tokens = [Span(gold, index, index + 1) for index in sorted(masked)]
    gold.set_ents([], missing=tokens, default="unmodified")
    if spans_key is not None and spans_key in gold.spans:
        gold.spans[spans_key] = [
            span for span in gold.spans[spans_key] if not is_masked(span.start_char, span.end_char)
        ]
        # A span with no label marks a segment that is annotated for no label.
        gold.spans[ANNOTATED_LABELS_KEY] = [*gold.spans.get(ANNOTATED_LABELS_KEY, ()), *tokens]
    gold.user_data[LOST_SPANS_KEY] = [span for span in lost_spans(gold) if not is_masked(*span[:2])]
    return gold
