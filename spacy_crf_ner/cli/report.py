"""`spacy crf-ner report`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..outputs import write_files
from ..runtime.errors import InputError
from ._app import command, echo
from ._shared import Force, GoldData, GpuId, Model, progress, protect_inputs


@command
def report(
    model: Model,
    data: GoldData,
    output: Annotated[
        Path, Argument(metavar="OUT", help="The HTML file to write.", dir_okay=False)
    ],
    train: Annotated[
        Path | None, Option(help="The training data, to tell seen entities from unseen ones.")
    ] = None,
    gpu_id: GpuId = -1,
    force: Force = False,
) -> None:
    """Write one HTML page on what a pipeline gets wrong, and how far to trust its confidence."""
    from ..data import read_docs
    from ..data.splitting import count_near_duplicates, find_leakage
    from ..evaluation.analysis import Sample, was_entity_in
    from ..evaluation.data_check import require_span_group, set_aside_stalling, where
    from ..evaluation.page import render_report
    from ..pipeline.inference import annotate_examples
    from ..pipeline.loading import find_recogniser, load_pipeline

    protect_inputs(output, model, data, train)
    if output.is_file() and not _is_page(output):
        raise InputError(f"{output}: it exists and is not an HTML page. Give another name.")
    nlp = load_pipeline(model, gpu_id)
    spans_key = find_recogniser(nlp).spans_key
    gold, warnings = set_aside_stalling(nlp, read_docs(data, nlp.vocab))
    if spans_key is not None:
        require_span_group(gold, data, spans_key)
    seen = None
    if train is not None:
        training = list(read_docs(train, nlp.vocab))
        seen = was_entity_in(training, spans_key)
        trained, scored = ([doc.text for doc in docs if len(doc)] for docs in (training, gold))
        if leaked := len(find_leakage(scored, trained).training):
            warnings.append(f"{leaked} documents are in {train.name} too, and flatter the score.")
        if (similar := count_near_duplicates(trained, scored)) > leaked:
            warnings.append(
                f"{similar} documents have near-duplicates in {train.name}. Text of another form "
                "will score lower."
            )
    for warning in warnings:
        echo(f"Warning: {data}: {warning}", err=True)
    places = [where(doc, index) for index, doc in enumerate(gold)]
    sample = Sample(annotate_examples(nlp, progress(gold)), spans_key, range(len(gold)), places)
    page, total = render_report(nlp, sample, title=data.name, seen=seen, warnings=warnings)
    # A file's name may not be UTF-8.
    write_files({output: page.encode(errors="backslashreplace")}, force=force)
    echo(f"{total} on {data}")
    echo(f"Wrote {output}")


def _is_page(path: Path) -> bool:
    """Or empty."""
    with path.open("rb") as file:
        start = file.read(14).lower()
    return start in (b"", b"<!doctype html") or path.suffix.lower() in (".html", ".htm")
