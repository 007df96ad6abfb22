"""Running a component over a stream of Docs, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from spacy.tokens import Doc

# Much of the work is done once for each distinct word of a batch, so smaller ones are slower.
CPU_BATCH_TOKENS = 16_000
Item = TypeVar("Item", Doc, str)


def batches(stream: Iterable[Item], max_items: int, max_length: int) -> Iterator[list[Item]]:
    """A Doc's length is in tokens, and a string's in characters."""
    batch, length = [], 0
    for item in stream:
        batch.append(item)
        length += len(item)
        if len(batch) >= max_items or length >= max_length:
            yield batch
            batch, length = [], 0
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
