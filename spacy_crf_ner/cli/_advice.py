"""What `train` tells the user to do next."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ._shared import shell_word

if TYPE_CHECKING:
    from ..workflow.train import Training

# In a wider interval than this, a flat learning curve says nothing.
_WIDE_INTERVAL = 0.1


def encoder_advice(arguments: Sequence[str]) -> Iterator[str]:
    """For few labels and nothing pretrained. `arguments` repeat the run, into a new folder."""
    yield "Next: with so few labels, a pretrained encoder helps most. It takes a few minutes:"
    if find_spec("transformers") is None:
        yield "  python -m pip install transformers"
    yield f"  python -m spacy crf-ner train {' '.join(arguments)} --preset encoder"


def next_steps(result: "Training", *, has_teacher: bool, is_slow: bool) -> Iterator[str]:
    yield "Next:"
    yield from (f"  - {step}" for step in _steps(result, has_teacher, is_slow))


def verdicts(result: "Training") -> Iterator[str]:
    if not result.scores["ents_f"]:
        yield "It got nothing right. Label more, and leave out any --steps."
    if curve := result.scores["learning_curve"]:
        gain = 100 * (curve[-1]["f"] - curve[-2:][0]["f"])
        low, high = result.scores["ents_f_interval"]
        verdict = "More of the same will add little"
        if gain >= 1:
            verdict = "More labelling should pay"
        elif high - low > _WIDE_INTERVAL:
            verdict = "These are too few documents to tell what more would add"
        yield f"{verdict}: the last doubling of the data changed F1 by {gain:+.1f}."


def _steps(result: "Training", has_teacher: bool, is_slow: bool) -> Iterator[str]:
    if is_slow and not has_teacher:
        yield (
            "This model is too large for a wheel, and slow on a CPU. For a fast one that learns "
            "from it, train again with your raw documents as --text RAW."
        )
    what = "likely label errors" if result.scores["likely_label_errors"] else "mistakes"
    yield f"Look through the {what} in {result.report}."
    if not (result.scores["learning_curve"] or has_teacher):
        yield "To learn whether more labelling would pay, run this again with --curve --force."
    model = shell_word(result.teacher or result.model)
    yield f"Pick texts to label: python -m spacy crf-ner suggest {model} RAW next.jsonl"
