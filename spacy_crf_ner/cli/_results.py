"""How `train` and `distil` print their results."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from wasabi import table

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
    yield f"F1 {100 * scores['ents_f']:.1f} (95% interval {low:.1f} to {high:.1f})"
    yield f"  from {scores['scored_on']}, with {scores['ents_gold']:,} entities"
    if scores["scored_model"] != "final":
        yield "  the final model learned from all the documents, and is likely better"
    if whole_file := scores["with_near_duplicates"]:
        yield f"  with the near-duplicates of training texts, F1 {100 * whole_file['f']:.1f}"
    if scores["caveats"]:
        yield f"  caveats, listed above and in the report: {len(scores['caveats'])}"
    yield f"  precision {100 * scores['ents_p']:.1f}, recall {100 * scores['ents_r']:.1f}"
    if "ents_inner_r" in scores:
        outer, inner = (100 * scores[f"ents_{name}_r"] for name in ("outer", "inner"))
        yield f"  recall of outer spans {outer:.1f}, of inner spans {inner:.1f}"
    labels = sorted((row["f"], name, row["gold"]) for name, row in scores["ents_per_type"].items())
    weakest = [f"{name} {100 * f:.1f} ({gold:,} entities)" for f, name, gold in labels if gold]
    if len(weakest) > 1:
        yield f"  weakest labels: {', '.join(weakest[: min(_WEAKEST_SHOWN, len(weakest) - 1)])}"
    if curve := scores["learning_curve"]:
        points = (f"{100 * point['f']:.1f} from {point['documents']:,}" for point in curve)
        yield f"  learning curve: F1 {', '.join(points)} documents"
    if scores["teacher"]:
        yield _teacher_and_student(scores)


def loading_lines(result: "Training | Distillation") -> Iterator[str]:
    yield f'Load it:  nlp = spacy.load("{result.model.as_posix()}")'
    if result.teacher:
        yield f'Its teacher, which is slower:  spacy.load("{result.teacher.as_posix()}")'
    if result.wheel and result.scores["ents_f"]:
        wheel = shell_word(result.wheel)
        yield f'Ship it:  pip install {wheel}, then spacy.load("{result.package}")'


def _teacher_and_student(scores: dict[str, Any]) -> str:
    teacher = scores["teacher"]
    title = scores["split"].capitalize() if teacher["score"] else "Agreement with the teacher:"
    rows = [
        (
            f"{title} {name}",
            f"{100 * teacher['score'][key]:.1f}" if teacher["score"] else "",
            f"{100 * scores[f'ents_{key}']:.1f}",
        )
        for key, name in (("p", "precision"), ("r", "recall"), ("f", "F1"))
    ]
    speeds = (f"{model['tokens_per_second']:,.0f}" for model in (teacher, scores))
    rows.append(("Tokens a second", next(speeds), next(speeds)))
    return table(rows, header=("", "Teacher", "Student"), aligns=("l", "r", "r"), max_col=50)
