"""Finding near-duplicate texts, such as tickets from one template, with MinHash and LSH."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from unicodedata import normalize
from zlib import crc32

import numpy as np

# The Jaccard similarity of their words and word pairs from which two texts are near-duplicates.
_MIN_SIMILARITY = 0.45
# Texts with fewer words than this resemble each other by chance.
_MIN_WORDS = 4
# A pair at the minimum similarity shares a bucket with probability 0.95, and one at 0.6 with 0.999.
_BANDS, _ROWS = 32, 3
# A text is compared with only this many others of a bucket, which keeps the time linear.
_COMPARISONS = 4

_UNSPACED_SCRIPTS = "\u0e00-\u0eff\u2e80-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED_SCRIPTS}]|(?:(?![{_UNSPACED_SCRIPTS}])\w)+|\S")
_ADDRESS = re.compile(r"(?<!\S)(?:[^\s@]++@\w|https?://|www\.)\S*")
_DIGIT = re.compile(r"\d")
_NUMBER, _NAME = "<number>", "<name>"
_GENERATOR = np.random.RandomState(0)  # Unlike `default_rng`, it is the same in every NumPy.
_MULTIPLIERS, _OFFSETS = _GENERATOR.randint(0, 2**64, (2, _BANDS * _ROWS, 1), np.uint64) | 1


def near_duplicate_pairs(
    texts: Sequence[str], *, ignore_boilerplate: bool = False
) -> Iterator[tuple[int, int]]:
    """Pairs of indices whose connected components are the clusters of near-duplicates.

    Only the text counts, and no label. With `ignore_boilerplate`, what over half of the texts
    share is left out of the comparison.
    """
    tokens = [_TOKEN.findall(_ADDRESS.sub("0", normalize("NFKC", text))) for text in texts]
    # Masking capitalised words finds a short template with long names. Not masking them finds
    # one whose fixed words are capitalised too.
    for mask_names in (False, True):
        shingles = [_shingles(words, mask_names=mask_names) for words in tokens]
        if ignore_boilerplate:
            counts = Counter(shingle for found in shingles for shingle in found)
            common = {shingle for shingle, count in counts.items() if 2 * count > len(texts)}
            remainders = (found - common for found in shingles)
            shingles = [rest if len(rest) >= 2 * _MIN_WORDS else set() for rest in remainders]
        yield from _similar_pairs(shingles)


def _shingles(tokens: list[str], *, mask_names: bool) -> set[int]:
    """Hashes of the words and the pairs of tokens. Empty for a text that is too short to judge."""
    masked = (
        _NUMBER if _DIGIT.search(token) else _NAME if mask_names and token[0].isupper() else token
        for token in tokens
    )
    sequence = [token.casefold() for token, _ in groupby(masked)]
    words = [token for token in sequence if token[0].isalpha()]
    if len(words) < _MIN_WORDS:
        return set()
    pairs = map(" ".join, pairwise(sequence))
    return {crc32(shingle.encode(errors="replace")) for shingle in (*words, *pairs)}


def _similar_pairs(shingles: list[set[int]]) -> Iterator[tuple[int, int]]:
    judged = [index for index, found in enumerate(shingles) if found]
    bands = np.array([_band_keys(shingles[index]) for index in judged]).reshape(-1, _BANDS)
    compared: set[tuple[int, int]] = set()
    for keys in bands.T:
        buckets: defaultdict[int, list[int]] = defaultdict(list)
        for index, key in zip(judged, keys.tolist(), strict=True):
            for other in buckets[key][-_COMPARISONS:]:
                if (other, index) not in compared:
                    compared.add((other, index))
                    if _jaccard(shingles[other], shingles[index]) >= _MIN_SIMILARITY:
                        yield other, index
            buckets[key].append(index)


def _band_keys(shingles: set[int]) -> np.ndarray:
    values = np.fromiter(shingles, np.uint64, len(shingles))
    signature = (values * _MULTIPLIERS + _OFFSETS).min(axis=1)
    return signature.reshape(_BANDS, _ROWS).sum(axis=1)


def _jaccard(first: set[int], second: set[int]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared)
