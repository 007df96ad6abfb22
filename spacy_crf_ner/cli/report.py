"""`spacy crf-ner report`"""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ._app import command, echo
from ._shared import (
    AnyModel,
    BaseUrl,
    Concurrency,
    Force,
    GoldData,
    GpuId,
    Labels,
    Lang,
    language_model_options,
    parse_label_map,
    progress,
    protect_inputs,
)


@command
def report(
    model: AnyModel,
    data: GoldData,
    output: Annotated[
        Path, Argument(metavar="OUT", help="The HTML file to write.", dir_okay=False)
    ],
    against: Annotated[
        str | None,
        Option(metavar="OTHER", help="Another model to compare it with, such as an older one."),
    ] = None,
    train: Annotated[
        Path | None, Option(help="The training data, to tell seen entities from unseen ones.")
    ] = None,
    renamed: Annotated[
        list[str] | None,
        Option("--map", metavar="FROM=TO", help="Rename a label that is predicted. Repeatable."),
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(metavar="LABEL", help="Ignore the predictions with this label. Repeatable."),
    ] = None,
    lang: Lang = "xx",
    gpu_id: GpuId = -1,
    force: Force = False,
    base_url: BaseUrl = None,
    labels: Labels = None,
    concurrency: Concurrency = None,
) -> None:
    """Write one HTML page on what a model gets wrong, and how far to trust its confidence."""
    from ..workflow.report import write_report

    protect_inputs(output, model, data, train)
    if against is not None:
        protect_inputs(output, against)
    total, comparison = write_report(
        model,
        data,
        output,
        against=against,
        train=train,
        map=parse_label_map(renamed),
        drop=drop or (),
        lang=lang,
        gpu_id=gpu_id,
        language_model=language_model_options(base_url, labels, concurrency),
        force=force,
        log=partial(echo, err=True),
        progress=progress,
    )
    echo(f"{total} on {data}")
    if comparison:
        verdict = comparison.total.verdict
        verdict = "no clear difference" if verdict == "unclear" else verdict
        echo(f"Against {against}: {comparison.total}, {verdict}")
        echo(f"  {len(comparison.fixed):,} entities fixed, {len(comparison.broken):,} broken")
    echo(f"Wrote {output}")
