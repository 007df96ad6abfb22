"""`spacy crf-ner train`"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from ._app import command, echo
from ._results import loading_lines, score_lines
from ._shared import (
    TEACHER_HELP,
    BaseUrl,
    Concurrency,
    DocumentPer,
    Force,
    GpuId,
    Labels,
    TextKey,
    parse_labels,
    shell_word,
)

if TYPE_CHECKING:
    from ..workflow.train import Training

# In a wider interval than this, a flat learning curve says nothing.
_WIDE_INTERVAL = 0.1


@command
def train(
    data: Annotated[
        Path, Argument(metavar="DATA", help="Annotated data: anything `convert` reads, or .spacy.")
    ],
    output: Annotated[
        Path, Argument(metavar="OUT", help="The folder for the model, wheel, report and scores.")
    ],
    lang: Annotated[str, Option("--lang", "-l", help="The language's code, or xx for any other.")],
    dev: Annotated[Path | None, Option(help="Annotated data to calibrate on.")] = None,
    test: Annotated[Path | None, Option(help="Annotated data to score on.")] = None,
    folds: Annotated[
        int | None,
        Option(
            min=0,
            help="Folds of cross-validation, or 0 to hold out a test split.",
            show_default="3 up to 60,000 tokens, then 0",
        ),
    ] = None,
    preset: Annotated[
        Literal["default", "vectors", "pretrained", "transformer", "spans"],
        Option(help="As for `init`. spans learns nested and overlapping entities."),
    ] = "default",
    text: Annotated[Path | None, Option(help="Raw text for the teacher to label.")] = None,
    teacher: Annotated[
        str | None,
        Option(help=f"{TEACHER_HELP} Or an encoder, such as roberta-base, to fine-tune first."),
    ] = None,
    text_key: TextKey = "text",
    document_per: DocumentPer = None,
    curve: Annotated[
        bool, Option("--curve", help="Add a learning curve: would more labelling pay?")
    ] = False,
    steps: Annotated[
        int | None,
        Option(min=1, help="Training steps of each model.", show_default="fitted to the data"),
    ] = None,
    name: Annotated[
        str | None, Option(help="The wheel's package is LANG_NAME.", show_default="after OUT")
    ] = None,
    workers: Annotated[
        int | None,
        Option(min=1, help="Models to train side by side.", show_default="one for each core"),
    ] = None,
    gpu_id: GpuId = -1,
    force: Force = False,
    base_url: BaseUrl = None,
    labels: Labels = None,
    concurrency: Concurrency = None,
) -> None:
    """From annotated data to a model, an honest score and a wheel. Run it again to resume."""
    from ..workflow.train import train

    result = train(
        data,
        output,
        lang=lang,
        dev=dev,
        test=test,
        folds=folds,
        preset=preset,
        text=text,
        teacher=teacher,
        text_key=text_key,
        document_per=document_per,
        curve=curve,
        steps=steps,
        name=name,
        workers=workers,
        gpu_id=gpu_id,
        base_url=base_url,
        labels=parse_labels(labels),
        concurrency=concurrency,
        force=force,
        log=echo,
    )
    advice = [f"  - {line}" for line in _next_steps(result, has_teacher=teacher is not None)]
    echo("\n".join(["", *score_lines(result.scores), "Next:", *advice, *loading_lines(result)]))


def _next_steps(result: "Training", *, has_teacher: bool) -> Iterator[str]:
    if not result.scores["ents_f"]:
        yield "It got nothing right. Label more, leave out any --steps, or try --preset pretrained."
        return
    what = "likely label errors" if result.scores["likely_label_errors"] else "mistakes"
    yield f"Look through the {what} in {result.report}."
    if curve := result.scores["learning_curve"]:
        gain = 100 * (curve[-1]["f"] - curve[-2:][0]["f"])
        low, high = result.scores["ents_f_interval"]
        verdict = "More of the same will add little"
        if gain >= 1:
            verdict = "More labelling should pay"
        elif high - low > _WIDE_INTERVAL:
            verdict = "These are too few documents to tell what more would add"
        yield f"{verdict}: the last doubling of the data changed F1 by {gain:+.1f}."
    elif not has_teacher:
        yield "To learn whether more labelling would pay, run this again with --curve --force."
    model = shell_word(result.model)
    yield f"Pick texts to label: python -m spacy crf-ner suggest {model} RAW next.jsonl"
    if not has_teacher:
        yield "With raw text, a transformer can teach this model: add --text RAW --teacher ENCODER."
