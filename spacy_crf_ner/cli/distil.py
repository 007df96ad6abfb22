"""`spacy crf-ner distil`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option
from wasabi import table

from ._app import command, echo
from ._shared import (
    SOME_RECORDS_FAILED,
    TEACHER_HELP,
    Force,
    GpuId,
    PartSize,
    Scheduler,
    TextKey,
    Workers,
    name_other_files,
)

if TYPE_CHECKING:
    from ..workflow.distil import Distillation


@command
def distil(
    teacher: Annotated[str, Argument(metavar="TEACHER", help=TEACHER_HELP)],
    text: Annotated[
        Path, Argument(metavar="TEXT", help="Raw text, in any form that `annotate` reads.")
    ],
    output: Annotated[
        Path, Argument(metavar="OUT", help="The student goes to OUT/model.", file_okay=False)
    ],
    lang: Annotated[str, Option("--lang", "-l", help="The language's code, or xx for any other.")],
    train: Annotated[Path | None, Option(help="Gold data to learn from too: .spacy.")] = None,
    dev: Annotated[Path | None, Option(help="Gold data to calibrate and score on: .spacy.")] = None,
    preset: Annotated[
        Literal["default", "vectors", "pretrained", "transformer", "spans"],
        Option(help="The student's, as for `init`."),
    ] = "default",
    spans_key: Annotated[
        str | None,
        Option(
            help="Make the student a crf_spans, which learns and writes this group of doc.spans.",
            show_default="the teacher's, if it writes one",
        ),
    ] = None,
    renamed: Annotated[
        list[str] | None,
        Option("--map", metavar="FROM=TO", help="Rename a label of the teacher. Repeatable."),
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(metavar="LABEL", help="Do not learn this label of the teacher. Repeatable."),
    ] = None,
    coverage: Annotated[
        float | None,
        Option(
            help="For a teacher of positives only: about what share of the entities it finds.",
            show_default="0.5 for a term list",
        ),
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, help="Training steps.", show_default="fitted to the text")
    ] = None,
    answers: Annotated[
        Path | None,
        Option(
            help="Where the teacher's answers are kept. Students may share it.",
            show_default="OUT/answers",
            file_okay=False,
        ),
    ] = None,
    text_key: TextKey = "text",
    part_size: PartSize = 1000,
    workers: Workers = 1,
    scheduler: Scheduler = None,
    gpu_id: GpuId = -1,
    force: Force = False,
) -> None:
    """Label raw text with a teacher, and train a fast model on it. Run it again to resume."""
    from ..workflow.distil import distil

    result = distil(
        teacher,
        text,
        output,
        lang=lang,
        train=train,
        dev=dev,
        preset=preset,
        spans_key=spans_key,
        map=_label_map(renamed or []),
        drop=drop or (),
        coverage=coverage,
        steps=steps,
        answers=answers,
        text_key=text_key,
        part_size=part_size,
        workers=workers,
        scheduler=scheduler,
        gpu_id=gpu_id,
        force=force,
        log=echo,
    )
    echo(_side_by_side(result))
    echo(_calibration(result))
    echo(f"Wrote {result.model}")
    name_other_files(result.passes[0].other_files)
    failed = [summary for summary in result.passes if summary.failures]
    for summary in failed:
        echo(
            f"Texts that the teacher missed: {summary.failures:,}, in {summary.failures_path}",
            err=True,
        )
    if failed:
        raise typer.Exit(SOME_RECORDS_FAILED)


def _label_map(pairs: list[str]) -> dict[str, str]:
    renamed: dict[str, str] = {}
    for pair in pairs:
        old, _, new = (part.strip() for part in pair.partition("="))
        if not (old and new) or renamed.setdefault(old, new) != new:
            raise typer.BadParameter(
                f"expected FROM=TO, once for each label, got {pair}.", param_hint="--map"
            )
    return renamed


def _side_by_side(result: "Distillation") -> str:
    teacher, student = result.teacher_score, result.student_score
    title = "Dev {}" if teacher else "Agreement with the teacher: {}"
    rows = [
        (
            title.format(name),
            f"{100 * teacher[i]:.1f}" if teacher else "",
            f"{100 * student[i]:.1f}",
        )
        for i, name in enumerate(("precision", "recall", "F1"))
    ]
    rows.append(("Tokens a second", f"{result.teacher_speed:,.0f}", f"{result.student_speed:,.0f}"))
    return table(rows, header=("", "Teacher", "Student"), aligns=("l", "r", "r"), max_col=50)


def _calibration(result: "Distillation") -> str:
    if result.temperature is None and not result.student_score.recall:
        return "Warning: the student finds none of the entities. Give it more text or more --steps."
    if result.temperature is None:
        return "Not calibrated: that needs dev data in which the student finds entities."
    basis = "the dev data" if result.teacher_score else "the teacher's answers, not on gold"
    return f"Calibrated on {basis}: temperature {result.temperature}"
