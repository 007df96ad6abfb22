"""A new Doc with runs of tokens joined. spaCy's retokenizer takes quadratic time for this."""

import numpy as np
from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE, IDX, LENGTH, SENT_START, SPACY
from spacy.tokens import Doc, Span, SpanGroup

_CARRIED = [ENT_IOB, ENT_TYPE, ENT_KB_ID, ENT_ID, SENT_START]


def merged_doc(doc: Doc, starts: np.ndarray) -> Doc:
    """`starts` flags the first token of each run. No entity or span may end inside a run.

    The text, entities, sentence starts, span groups, categories and user data carry over.
    """
    firsts = starts.nonzero()[0]
    if len(firsts) == len(doc):
        return doc
    lasts = np.append(firsts[1:], len(doc)) - 1
    table = doc.to_array([IDX, LENGTH, SPACY, *_CARRIED])
    text, lefts, rights = doc.text, table[firsts, 0], table[lasts, 0] + table[lasts, 1]
    words = [text[left:right] for left, right in zip(lefts.tolist(), rights.tolist(), strict=True)]
    merged = Doc(doc.vocab, words=words, spaces=table[lasts, 2].astype(bool).tolist())
    merged.from_array(_CARRIED, table[firsts, 3:])  # type: ignore[arg-type]
    merged.cats, merged.user_data, merged._context = doc.cats, doc.user_data, doc._context

    word_at = np.append(0, starts.cumsum())
    for key, group in doc.spans.items():
        spans = [
            Span(merged, word_at[s.start], word_at[s.end], s.label, kb_id=s.kb_id, span_id=s.id)
            for s in group
        ]
        merged.spans[key] = SpanGroup(merged, name=group.name, attrs=group.attrs, spans=spans)
    return merged
