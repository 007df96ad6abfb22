"""`spacy crf-ner suggest`"""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from ..outputs import check_replaceable, write_files
from ..runtime.errors import InputError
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
    progress,
    protect_inputs,
)


@command
def suggest(
    model: AnyModel,
    source: Texts,
    output: Annotated[
        Path, Argument(metavar="OUT", help="The file of tasks to write.", dir_okay=False)
    ],
    count: Annotated[int, Option("--n", min=1, help="How many texts to pick.")] = 200,
    tool: Annotated[
        Literal["prodigy", "doccano", "label-studio"],
        Option("--format", help="The annotation tool that will import the file."),
    ] = "prodigy",
    exclude: Annotated[
        list[Path] | None,
        Option(help="Annotated data, whose texts are left out. Repeatable."),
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
    """Pick the texts that a model is least sure of, and write them pre-annotated.

    A term list, or another model with no probabilities, picks those with the most different names.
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
    records = progress(read_records(parts, text_key), " records")
    chosen, failures = choose_texts(nlp, records, count, labelled)
    name_other_files(other_files)
    for failure in failures:
        echo(failure, err=True)
    if not chosen:
        raise InputError(f"{source}: it holds no text that could be suggested.")
    write_files({output: tasks_file(chosen, tool)}, force=force)
    echo(f"Wrote {len(chosen)} texts to {output}; {len(failures)} records failed")
    if not any(suggestion.entities for suggestion in chosen):
        echo(f"Warning: {model} finds no entity in them.", err=True)
    if advice := overlap_advice(chosen, tool):
        echo(advice)
    if failures:
        raise typer.Exit(SOME_RECORDS_FAILED)
