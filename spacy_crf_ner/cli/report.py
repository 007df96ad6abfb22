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
    train: Annotated[
        Path | None, Option(help="The training data, to tell seen entities from unseen ones.")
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
    total = write_report(
        model,
        data,
        output,
        train=train,
        lang=lang,
        gpu_id=gpu_id,
        language_model=language_model_options(base_url, labels, concurrency),
        force=force,
        log=partial(echo, err=True),
        progress=progress,
    )
    echo(f"{total} on {data}")
    echo(f"Wrote {output}")
