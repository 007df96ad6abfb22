"""`spacy crf-ner suggest`"""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from ..outputs import check_replaceable, write_files
from ..progress import track
from ..runtime.errors import InputError
from ..wording import counted
from ._app import command, echo
from ._shared import (
    SOME_RECORDS_FAILED,
    AnyModel,
    BaseUrl,
    Concurrency,
    DocumentPer,
    Force,
    GpuId,
    Labels,
    Lang,
    TextKey,
    Texts,
    language_model_options,
    name_other_files,
    protect_inputs,
)

_SHOWN = 20  # of the texts that fail


@command
def suggest(
    model: AnyModel,
    source: Texts,
    output: Annotated[
        Path,
        Argument(
            metavar="OUT", help="The file to write, for your annotation tool.", dir_okay=False
        ),
    ],
    count: Annotated[int, Option("--n", min=1, metavar="N", help="How many texts to pick.")] = 200,
    tool: Annotated[
        Literal["prodigy", "doccano", "label-studio"],
        Option("--format", help="The annotation tool that will import the file."),
    ] = "prodigy",
    exclude: Annotated[
        list[Path] | None,
        Option(
            help="Data that you have annotated already, whose texts are not picked again. You can "
            "repeat this option."
        ),
    ] = None,
    lang: Lang = "xx",
    text_key: TextKey = "text",
    document_per: DocumentPer = None,
    force: Force = False,
    gpu_id: GpuId = -1,
    base_url: BaseUrl = None,
    labels: Labels = None,
    concurrency: Concurrency = None,
) -> None:
    """Pick the texts most worth labelling next, for Prodigy, Doccano or Label Studio.

    It picks the texts that the model is least sure of, and marks the model's entities in them for
    you to correct. If the model gives no probabilities, as with a term list, it picks the texts
    with the most different names. To label in your browser with no other tool, use `label`.

    Example: python -m spacy crf-ner suggest out/model texts.txt next.jsonl --format doccano
    """
    from ..data.raw import Record, plan_input, read_records
    from ..teachers import LanguageModel, find_teacher
    from ..workflow.suggest.selection import annotated_texts, choose_texts
    from ..workflow.suggest.tasks import holds_only_suggestions, overlap_advice, tasks_file

    protect_inputs(output, model, source, *exclude or ())
    # A large pool takes hours, so refuse now a file that this run cannot possibly repeat.
    if not (output.is_file() and holds_only_suggestions(output)):
        check_replaceable(output, force=force)
    parts, other_files = plan_input(
        source, outside=output, text_key=text_key, document_per=document_per
    )
    options = language_model_options(base_url, labels, concurrency)
    teacher = find_teacher(model, lang, gpu_id, options)
    nlp = teacher.load()
    labelled = [
        text
        for path in exclude or ()
        for text in annotated_texts(path, nlp, partial(echo, err=True))
    ]
    if isinstance(teacher, LanguageModel):
        texts = (item.text for item in read_records(parts, text_key) if isinstance(item, Record))
        teacher.log_estimate(texts, echo)
    total = sum(part.records for part in parts)
    records = track(read_records(parts, text_key), "Running the model", "texts", total)
    chosen, failures = choose_texts(nlp, records, count, labelled)
    name_other_files(other_files)
    if failures:
        lines = [f"Skipped {counted(len(failures), 'text')}:", *map(str, failures[:_SHOWN])]
        echo("\n  ".join([*lines, "..."] if failures[_SHOWN:] else lines), err=True)
    if not chosen:
        raise InputError(f"{source}: it holds no text that could be suggested.")
    write_files({output: tasks_file(chosen, tool)}, force=force)
    echo(
        f"Wrote {counted(len(chosen), 'text')} to {output}, with the model's entities marked.\n"
        f"Correct them in {tool.replace('-', ' ').title()}, and then give its export to `train`."
    )
    if not any(suggestion.entities for suggestion in chosen):
        echo(f"Warning: {model} finds no entity in them.", err=True)
    if advice := overlap_advice(chosen, tool):
        echo(advice)
    if failures:
        raise typer.Exit(SOME_RECORDS_FAILED)
