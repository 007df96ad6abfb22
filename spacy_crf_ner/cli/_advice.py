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
    yield "Next: with this little data, try a pretrained encoder. It takes a few minutes:"
    if find_spec("transformers") is None:
        yield "  python -m pip install transformers"
    yield f"  python -m spacy crf-ner train {' '.join(arguments)} --preset encoder"


def next_steps(result: "Training", lang: str, *, has_teacher: bool, is_slow: bool) -> Iterator[str]:
    yield "Next:"
    yield from (f"  - {step}" for step in _steps(result, lang, has_teacher, is_slow))


def verdicts(result: "Training") -> Iterator[str]:
    if not result.scores["ents_f"]:
        yield "The model got nothing right. Label more text, and leave out --steps if you gave it."
    if curve := result.scores["learning_curve"]:
        gain = 100 * (curve[-1]["f"] - curve[-2:][0]["f"])
        low, high = result.scores["ents_f_interval"]
        verdict = "More data of this kind will add little"
        if gain >= 1:
            verdict = "Labelling more should help"
        elif high - low > _WIDE_INTERVAL:
            verdict = "There are too few documents to tell whether more would help"
        yield f"{verdict}: the last doubling of the data changed F1 by {gain:+.1f}."


def _steps(result: "Training", lang: str, has_teacher: bool, is_slow: bool) -> Iterator[str]:
    what = "likely label errors" if result.scores["likely_label_errors"] else "model's mistakes"
    yield f"Open {result.report} in a browser, and look through the {what}."
    if is_slow and not has_teacher:
        yield (
            "This model is slow on a CPU, and too large for a wheel. To get a fast model that\n"
            "    learns from it, train again and pass your unlabelled documents as --text FILE."
        )
    if not (result.scores["learning_curve"] or has_teacher):
        yield "To see whether labelling more would help, run this again with --curve --force."
    model = shell_word(result.teacher or result.model)
    yield (
        "To label more text, starting from this model's suggestions:\n"
        f"    python -m spacy crf-ner label TEXTS more.jsonl --lang {lang} --model {model}"
    )
