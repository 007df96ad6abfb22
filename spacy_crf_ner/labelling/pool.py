"""The bounded pool of unanswered passages, and the choice of the next one."""

import threading
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from .passages import Passage
from .predictions import Prediction

# Each passage in the pool is encoded once, and scored again after every refit.
POOL_SIZE = 1500
# One passage in this many is set aside, to be offered in random order and to score the learner on.
_RANDOM_EVERY = 4
# Of those, only the next few are encoded.
_RANDOM_READY = 24


@dataclass(eq=False)
class Candidate:
    passage: Passage
    key: str
    learner: Prediction | None = None
    teacher: Prediction | None = None
    is_near_duplicate: bool = False

    @cached_property
    def is_random(self) -> bool:
        """By its hash, so these stay a fair sample when all the hard passages are answered."""
        return int(self.key, 16) % _RANDOM_EVERY == 0

    @property
    def rank(self) -> tuple[bool, float]:
        """Lower is better. The two models' uncertainties do not compare."""
        prediction = self.learner or self.teacher
        return self.learner is None, -prediction.uncertainty if prediction else 0.0


class Pool:
    """`passages` must be in a random order, and is iterated again for those that were dropped."""

    def __init__(self, passages: Iterable[Passage], answered: Collection[str]) -> None:
        self.current: Candidate | None = None  # the one on the page
        self._passages, self._answered = passages, answered
        self._unread = iter(passages)
        self._read_ahead: deque[Passage] = deque()
        self._reading = threading.Lock()
        self._has_dropped = False
        self._candidates: dict[str, Candidate] = {}

    def __len__(self) -> int:
        return len(self._candidates)

    def get(self, key: str) -> Candidate | None:
        return self._candidates.get(key)

    def remove(self, key: str) -> None:
        if self._candidates.pop(key, None) is self.current:
            self.current = None

    def read_ahead(self, count: int) -> None:
        """Do the reading for the next `draw`. This alone may be called while the pool is in use."""
        with self._reading:
            self._read_ahead.extend(islice(self._unread, max(0, count - len(self._read_ahead))))

    def draw(self, count: int) -> int:
        """Take in up to `count` more passages, and return how many there were."""
        drawn = 0
        while drawn < count:
            self.read_ahead(1)
            passage = self._read_ahead.popleft() if self._read_ahead else None
            if passage is None and self._has_dropped:
                self._unread, self._has_dropped = iter(self._passages), False
            elif passage is None:
                break
            elif (key := passage.key) not in self._candidates and key not in self._answered:
                self._candidates[key] = Candidate(passage, key)
                drawn += 1
        return drawn

    def trim(self) -> None:
        """Drop the passages that teach least, if there are too many."""
        spare_random = self._all_random()[POOL_SIZE // _RANDOM_EVERY :]
        for candidate in reversed([*self.ranked(), *spare_random]):
            if len(self) > POOL_SIZE and candidate is not self.current:
                self.remove(candidate.key)
                self._has_dropped = True

    def ranked(self) -> list[Candidate]:
        """Those that are not set aside, the most uncertain first and near-duplicates last."""
        others = (one for one in self._candidates.values() if not one.is_random)
        return sorted(others, key=lambda one: (one.is_near_duplicate, one.rank))

    def random(self) -> list[Candidate]:
        """The next few of those that are set aside."""
        return self._all_random()[:_RANDOM_READY]

    def upcoming(self) -> list[Candidate]:
        """Those that need predictions, the current one first."""
        return list(dict.fromkeys([*filter(None, [self.current]), *self.random(), *self.ranked()]))

    def by_priority(self) -> list[Candidate]:
        """Of several near-duplicates, the first in this order is the one to offer."""
        return sorted(
            self._candidates.values(),
            key=lambda one: (one is not self.current, () if one.is_random else one.rank),
        )

    def choose_next(self, *, prefer_taught: bool) -> None:
        """With `prefer_taught`, one that has the teacher's suggestions comes before the others."""
        queues = [self.ranked(), self.random()]
        if (len(self._answered) + 1) % _RANDOM_EVERY == 0:
            queues.reverse()
        heads = [
            min(queue, key=lambda one: (one.is_near_duplicate, prefer_taught and not one.teacher))
            for queue in queues
            if queue
        ]
        self.current = min(heads, key=lambda head: head.is_near_duplicate, default=None)

    def _all_random(self) -> list[Candidate]:
        set_aside = (one for one in self._candidates.values() if one.is_random)
        return sorted(set_aside, key=lambda one: one.is_near_duplicate)
