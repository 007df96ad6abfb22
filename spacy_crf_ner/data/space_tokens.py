"""Files that write each space as a token, as Korean and Thai corpora do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise

import regex

from .notes import Notes
from .records import Document, Mention, Sentence, TokenizedDocument
from .spacing import UNSPACED_SCRIPT

_SPACE_TOKENS = (" ", "_", "▁", "<_>", "<space>", "[SP]")
_NON_LATIN_LETTER = regex.compile(r"[^\P{L}\p{Latin}]")
_SAMPLE_DOCUMENTS = 200
# An underscore or a second space may also be a real token, but then it is much rarer than this.
_MIN_SHARE_OF_TOKENS = 0.08
_MAX_MEAN_WORD_LENGTH = 10


def with_stated_spacing(documents: Iterator[Document], notes: Notes) -> Iterator[Document]:
    """One file's documents, with any tokens that stand for spaces turned into spacing."""
    sample = list(islice(documents, _SAMPLE_DOCUMENTS))
    sentences = [sentence for document in sample for sentence in _sentences(document)]
    if space_token := find_space_token(sentences):
        what = f'file that writes each space as the token "{space_token}", read as its spacing'
        notes.inform(what, sentences[0].where)
    for document in chain(sample, documents):
        for sentence in _sentences(document) if space_token else ():
            # If the file's own text holds the underscores, they are real.
            if space_token == " " or not sentence.spaces:
                _remove_space_tokens(sentence, space_token)
        yield document


def find_space_token(sentences: Sequence[Sentence]) -> str:
    """The token that stands for a space in these sentences, or "" if none does."""
    counts = Counter(
        word
        for sentence in sentences
        for previous, word in pairwise(sentence.words[:-1])
        if word in _SPACE_TOKENS and word != previous
    )
    if not counts:
        return ""
    ((token, count),) = counts.most_common(1)
    words = [word for sentence in sentences for word in sentence.words if word != token]
    text = "".join(words)
    if token == "_" and 2 * len(_NON_LATIN_LETTER.findall(text)) <= len(text):
        # As in the tokens of `user_id`. Corpora in Latin script need no token for a space.
        return ""
    is_frequent = count > 1 and count >= _MIN_SHARE_OF_TOKENS * len(words)
    if 2 * len(UNSPACED_SCRIPT.findall(text)) > len(text):
        # No space is ever added to such text, so a token " " already gives the right text.
        return token if is_frequent and token != " " else ""
    has_usual_words = len(text) <= _MAX_MEAN_WORD_LENGTH * (count + len(sentences))
    is_by_character = len(text) == len(words)
    return token if has_usual_words and (is_frequent or is_by_character) else ""


def _sentences(document: Document) -> list[Sentence]:
    return document.sentences if isinstance(document, TokenizedDocument) else []


def _remove_space_tokens(sentence: Sentence, space_token: str) -> None:
    is_word = [word != space_token for word in sentence.words]
    if not any(is_word):
        return
    new_index = list(accumulate(is_word, initial=0))
    for spans in (sentence.entities, sentence.unknown):
        moved = (Mention(new_index[span.start], new_index[span.end], span.label) for span in spans)
        spans[:] = [span for span in moved if span.start < span.end]
    kept = [index for index, keep in enumerate(is_word) if keep]
    sentence.words = [sentence.words[index] for index in kept]
    sentence.spaces = [following > index + 1 for index, following in pairwise(kept)]
