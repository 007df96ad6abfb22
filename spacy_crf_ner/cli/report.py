"""`spacy crf-ner report`"""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..wording import counted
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
        Path | None,
        Option(help="The model's training data, to score names that it has not seen separately."),
    ] = None,
    renamed: Annotated[
        list[str] | None,
        Option("--map", metavar="FROM=TO", help="Rename a predicted label. You can repeat this."),
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(metavar="LABEL", help="Ignore a predicted label. You can repeat this."),
    ] = None,
    lang: Lang = "xx",
    gpu_id: GpuId = -1,
    force: Force = False,
    base_url: BaseUrl = None,
    labels: Labels = None,
    concurrency: Concurrency = None,
) -> None:
    """Score a model on annotated data, and write an HTML page that shows its mistakes.

    Use data that the model was not trained on.

    Example: python -m spacy crf-ner report out/model test.jsonl report.html
    """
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
    )
    precision, recall = 100 * total.score.precision, 100 * total.score.recall
    echo(f"{total} on {data}, precision {precision:.1f}, recall {recall:.1f}")
    if comparison:
        verdict = comparison.total.verdict
        verdict = "no clear difference" if verdict == "unclear" else f"so {model} is {verdict}"
        fixed = counted(len(comparison.fixed), "entity", "entities")
        echo(f"Compared with {against}: {comparison.total}, {verdict}")
        echo(
            f"  It fixes {fixed} that the other gets wrong, and breaks {len(comparison.broken):,}."
        )
    echo(f"Wrote {output}. Open it in a browser to see the mistakes.")
