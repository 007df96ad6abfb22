"""From characters to chunk ids in one pass, as `text/chunks.py` defines them."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from ...text.chunks import Chunks
from ...text.markup import may_have_tags
from .simd import inlined, kernel
from .words import code_points, mix

# No later character is whitespace. The last entry stands for them all.
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])
_SPACE, _A, _Z = b" az"
# It differs between processes, so that no text can be made to fill one bucket.
_SEED = np.uint64(hash(__name__) % 2**64)


def find_chunks(texts: Sequence[str]) -> Chunks:
    joined, bounds = "".join(texts), np.array([0, *accumulate(map(len, texts))])
    is_whole = np.fromiter(map(may_have_tags, texts), bool, len(texts))
    most = joined.count(" ") + len(texts)
    table, text_of, offsets = np.empty((most, 3), np.int64), np.empty(most, np.int64), bounds.copy()
    buckets = np.zeros(2 << most.bit_length(), np.int32)
    found = table, text_of, offsets
    count = _find_chunks(code_points(joined), bounds, is_whole, _IS_SPACE, _SEED, buckets, *found)
    starts, ends, is_word = table[:count].T
    chunks = [joined[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    return Chunks(chunks, is_word != 0, text_of[: offsets[-1]], offsets)


@kernel
def _find_chunks(
    codes: np.ndarray,
    bounds: np.ndarray,  # [texts + 1]
    is_whole: np.ndarray,  # [texts]
    is_space: np.ndarray,
    seed: np.uint64,
    buckets: np.ndarray,  # a hash table with linear probing: 0, or a row of `table` plus one
    table: np.ndarray,  # for each distinct chunk: its start, its end, and whether it is a word
    text_of: np.ndarray,
    offsets: np.ndarray,
) -> int:
    """Fills the last three, and returns the number of distinct chunks."""
    count = chunks = 0
    for text in range(len(is_whole)):
        start, stop = bounds[text], bounds[text + 1]
        while start < stop:
            end, key, is_word = start, seed, True
            while end < stop:
                code = codes[end]
                if code == _SPACE and start < end < stop - 1 and not is_whole[text]:
                    before, after = codes[end - 1], codes[end + 1]
                    last = len(is_space) - 1
                    if not (is_space[min(before, last)] or is_space[min(after, last)]):
                        break
                key, is_word = mix(key, code), is_word & (_A <= code | 32 <= _Z)
                end += 1
            bucket = np.int64(key >> np.uint64(1)) & (len(buckets) - 1)
            while buckets[bucket] and not _is_same(codes, start, end, table[buckets[bucket] - 1]):
                bucket = (bucket + 1) & (len(buckets) - 1)
            if not buckets[bucket]:
                table[count, 0], table[count, 1], table[count, 2] = start, end, is_word
                buckets[bucket] = count = count + 1
            text_of[chunks] = buckets[bucket] - 1
            chunks, start = chunks + 1, end + 1
        offsets[text + 1] = chunks
    return count


@inlined
def _is_same(codes: np.ndarray, start: int, end: int, other: np.ndarray) -> bool:
    place, length = 0, end - start
    if other[1] - other[0] != length:
        return False
    while place < length and codes[start + place] == codes[other[0] + place]:
        place += 1
    return place == length
