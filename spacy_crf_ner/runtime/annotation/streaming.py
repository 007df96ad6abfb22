"""Running a component over a stream of Docs, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from spacy.tokens import Doc

# A batch of this size stays in the CPU's cache.
CPU_BATCH_TOKENS = 10_000


def batches(stream: Iterable[Doc], max_docs: int, max_tokens: int) -> Iterator[list[Doc]]:
    batch, tokens = [], 0
    for doc in stream:
        batch.append(doc)
        tokens += len(doc)
        if len(batch) >= max_docs or tokens >= max_tokens:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch


def with_error_handler(
    pipe: Any, annotate: Callable[[list[Doc]], list[Doc]], docs: list[Doc]
) -> list[Doc]:
    """A failure goes to the pipe's error handler. If that raises nothing, the Docs are skipped."""
    try:
        return annotate(docs)
    except Exception as error:
        pipe.get_error_handler()(pipe.name, pipe, docs, error)
        return []
