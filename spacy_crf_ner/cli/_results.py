"""How `train` and `distil` print their results."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from wasabi import table

from ..wording import counted
from ._shared import shell_word

if TYPE_CHECKING:
    from ..workflow.distil import Distillation
    from ..workflow.train import Training

_WEAKEST_SHOWN = 3


def score_lines(scores: dict[str, Any]) -> Iterator[str]:
    if not scores["ents_gold"]:
        yield "There is no score, since the held-out text has no entity. Give more text."
        return
    low, high = (100 * bound for bound in scores["ents_f_interval"])
    yield (
        f"F1 {100 * scores['ents_f']:.1f} (95% interval {low:.1f} to {high:.1f}), "
        f"precision {100 * scores['ents_p']:.1f}, recall {100 * scores['ents_r']:.1f}"
    )
    yield from (f"  {line}" for line in _score_details(scores))
    if scores["teacher"]:
        yield _teacher_and_student(scores)


def result_lines(result: "Training | Distillation") -> Iterator[str]:
    """Where the results are, and how to use them."""
    if result.report:
        yield f"Report:   {result.report}"
    yield f'Model:    nlp = spacy.load("{result.model.as_posix()}")'
    if result.teacher:
        yield f'Teacher:  nlp = spacy.load("{result.teacher.as_posix()}")  # slower'
    if result.wheel and result.scores["ents_f"]:
        yield f"Wheel:    pip install {shell_word(result.wheel)}"
        yield f'          nlp = spacy.load("{result.package}")  # needs only spaCy'


def _score_details(scores: dict[str, Any]) -> Iterator[str]:
    yield f"Measured on {_entities(scores['ents_gold'])}, from {scores['scored_on']}."
    if scores["scored_model"] != "final":
        yield "The saved model learned from all the documents, so it is likely to be better."
    if whole_file := scores["with_near_duplicates"]:
        yield f"Counting the near-duplicates of training texts, F1 is {100 * whole_file['f']:.1f}."
    if scores["caveats"]:
        yield f"The report has {counted(len(scores['caveats']), 'warning')} about this score."
    if "ents_inner_r" in scores:
        outer, inner = (100 * scores[f"ents_{name}_r"] for name in ("outer", "inner"))
        yield f"Recall is {outer:.1f} for outer spans, and {inner:.1f} for spans nested in others."
    labels = sorted((row["f"], name, row["gold"]) for name, row in scores["ents_per_type"].items())
    weakest = [f"{name} {100 * f:.1f} ({_entities(gold)})" for f, name, gold in labels if gold]
    if len(weakest) > 1:
        yield f"Lowest F1 by label: {', '.join(weakest[: min(_WEAKEST_SHOWN, len(weakest) - 1)])}"
    if curve := scores["learning_curve"]:
        points = (f"{100 * point['f']:.1f} from {point['documents']:,}" for point in curve)
        yield f"Learning curve: F1 {', '.join(points)} documents"


def _entities(number: int) -> str:
    return counted(number, "entity", "entities")


def _teacher_and_student(scores: dict[str, Any]) -> str:
    """With no annotated data, the teacher has no score, and the student's is given already."""
    teacher = scores["teacher"]
    rows = [
        (
            f"{scores['split'].capitalize()} {name}",
            f"{100 * teacher['score'][key]:.1f}",
            f"{100 * scores[f'ents_{key}']:.1f}",
        )
        for key, name in (("p", "precision"), ("r", "recall"), ("f", "F1"))
        if teacher["score"]
    ]
    speeds = (f"{model['tokens_per_second']:,.0f}" for model in (teacher, scores))
    rows.append(("Tokens a second", next(speeds), next(speeds)))
    return table(rows, header=("", "Teacher", "Student"), aligns=("l", "r", "r")).rstrip()
