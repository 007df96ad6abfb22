"""What every component does to predict: batch the Docs, and turn them into a lattice."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc
from spacy.vocab import Vocab

from .batch import Batch, read_batch
from .chains import Chains
from .entities import label_indices
from .kernels import Solver, choose_kernels
from .lattice import HostLattice
from .recutting import merge_emissions, recut
from .sizes import Sizes
from .tags import TagSet
from .tokens import Tokens


class HostScores(NamedTuple):
    emissions: np.ndarray  # [kept tokens, tags]
    start: np.ndarray
    transitions: np.ndarray
    end: np.ndarray


def token_scores(
    score: Callable[[Batch], HostScores], batch: Batch, sizes: Sizes, tags: TagSet
) -> HostScores:
    """With a row for each token, also for one that the network reads in pieces."""
    if (pieces := recut(batch, sizes)) is None:
        return score(batch)
    scores = score(pieces[0])
    merged = merge_emissions(scores.emissions, scores.transitions, pieces[1], tags)
    return scores._replace(emissions=merged)


def legal_lattice(
    scores: HostScores, offsets: np.ndarray, tags: TagSet, allowed: np.ndarray | None
) -> HostLattice:
    """Without the transitions that the scheme forbids, and the tags that `allowed` does."""
    emissions = scores.emissions[:, tags.columns] if isinstance(tags, Chains) else scores.emissions
    if allowed is not None:
        emissions = np.where(allowed, emissions, np.float32(-np.inf))
    if isinstance(tags, Chains):
        emissions = np.ascontiguousarray(tags.stack(emissions))
        offsets = tags.stack_offsets(offsets)
    start, transitions, end = map(np.add, scores[1:], tags.chain.exclusions)
    return HostLattice(emissions, start, transitions, end, offsets)


class Component:
    """A mixin for a spaCy `Pipe`. The subclass says where the scores come from."""

    name: str
    vocab: Vocab
    get_error_handler: Callable[[], Callable[..., Any]]
    # Batches are also cut by tokens, to stay in the cache.
    _batch_tokens = 10_000
    _temperature = 1.0
    _tag_set = TagSet

    def __call__(self, doc: Doc) -> Doc:
        return next(iter(self._annotate_or_report([doc])), doc)

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        batch, tokens, limit = [], 0, self._batch_tokens
        for doc in stream:
            batch.append(doc)
            tokens += len(doc)
            if len(batch) >= batch_size or tokens >= limit:
                yield from self._annotate_or_report(batch)
                batch, tokens = [], 0
        if batch:
            yield from self._annotate_or_report(batch)

    @property
    def _sizes(self) -> Sizes:
        raise NotImplementedError

    def _scores(self, batch: Batch, tokens: Tokens) -> HostScores:
        raise NotImplementedError

    def _annotate(self, docs: list[Doc]) -> list[Doc]:
        raise NotImplementedError

    def _annotate_or_report(self, docs: list[Doc]) -> list[Doc]:
        try:
            return self._annotate(docs)
        except Exception as error:
            self.get_error_handler()(self.name, self, docs, error)
            return []

    def _set_tags(self, tags: TagSet) -> None:
        for label in tags.labels:
            self.vocab.strings.add(label, allow_transient=False)  # type: ignore[call-arg]
        self._tags = tags
        self._label_indices = label_indices(tags)

    def _read(self, docs: Sequence[Doc]) -> Tokens:
        return Tokens(docs, hide_markup=self._sizes.version > 1)

    def _lattice(self, tokens: Tokens, allowed: np.ndarray | None) -> HostLattice:
        batch, score = read_batch(tokens, self._sizes), partial(self._scores, tokens=tokens)
        scores = token_scores(score, batch, self._sizes, self._tags)
        return legal_lattice(scores, tokens.offsets, self._tags, allowed)

    def _solver(self) -> Solver:
        return choose_kernels()
