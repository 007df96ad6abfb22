"""Whose suggestions are shown: the teacher's at first, and the learner's once they are better."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

from ..data.readers.label_answers import Line
from .answers import Answer, Entity, overlap
from .pool import Candidate, Pool
from .running_score import count_entities, count_matches, f1
from .teacher import TeacherTraits

# The two are compared on the latest passages that hold this many entities.
_COMPARED_ENTITIES = 60
# The teacher labels this many of the next passages, a few at a time.
_AHEAD, _BATCH = 32, 4
_AHEAD_IF_CHARGED = 4


class Forecast(NamedTuple):
    """What each model predicted for a passage before it was answered."""

    is_random: bool
    learner: list[Entity] | None
    teacher: list[Entity] | None

    @classmethod
    def from_line(cls, line: Line) -> Self:
        predicted = line.get("predicted", {})
        learner, teacher = (
            [tuple(entity) for entity in predicted[name]] if name in predicted else None
            for name in ("learner", "teacher")
        )
        return cls(line.get("random", False), learner, teacher)


def is_teacher_better(accepted: Iterable[tuple[Answer, Forecast]], traits: TeacherTraits) -> bool:
    """On the teacher's own labels. `accepted` has the latest first."""
    learner, teacher = [], []
    for answer, forecast in accepted:
        if forecast.learner is not None and forecast.teacher is not None:
            labels = set(answer.labels).intersection(traits.labels or answer.labels)
            learner.append(count_matches(answer.entities, forecast.learner, labels))
            teacher.append(count_matches(answer.entities, forecast.teacher, labels))
            if count_entities(learner) >= _COMPARED_ENTITIES:
                return f1(teacher) >= f1(learner)
    return True


def suggest(
    candidate: Candidate, labels: Collection[str], teacher: TeacherTraits | None
) -> dict[Entity, float]:
    """Entities with their confidence. With `teacher`, the learner adds what that cannot know."""
    found = [*candidate.learner.entities.items()] if candidate.learner else []
    if teacher and candidate.teacher:
        if not (teacher.finds_only_terms or candidate.teacher.has_gaps):
            found = [one for one in found if one[0][2] not in (teacher.labels or labels)]
        found = [*candidate.teacher.entities.items(), *found]
    suggestions: dict[Entity, float] = {}
    for entity, confidence in found:
        if entity[2] in labels and not any(overlap(entity, other) for other in suggestions):
            suggestions[entity] = confidence
    return suggestions


def awaiting_teacher(pool: Pool, traits: TeacherTraits, *, charges: bool) -> list[Candidate]:
    """The passages that the teacher should label next."""
    if traits.finds_only_terms:  # A term list is quick enough to search the whole pool.
        return [one for one in pool.upcoming() if one.teacher is None]
    ranked = pool.ranked()
    unasked = [one for one in ranked[:_AHEAD] if one.teacher is None]
    if charges and ranked:
        # What has been paid for is shown first, even if a refit has ranked it lower.
        usable = (one for one in ranked if one.is_near_duplicate == ranked[0].is_near_duplicate)
        ready = sum(one.teacher is not None for one in usable)
        unasked = unasked[: max(0, _AHEAD_IF_CHARGED - ready)]
    near = dict.fromkeys([*filter(None, [pool.current]), *pool.random()[:2], *unasked])
    return [one for one in near if one.teacher is None][:_BATCH]
