"""Scoring any teacher on annotated data, and writing the HTML report."""

from collections.abc import Callable, Iterable
from pathlib import Path

from spacy.tokens import Doc

from ..data import AnnotatedData, read_annotated
from ..data.splitting import count_near_duplicates, find_leakage
from ..evaluation.analysis import Row, Sample, was_entity_in
from ..evaluation.page import own_recogniser, render_report
from ..outputs import write_files
from ..pipeline.inference import annotate_examples
from ..runtime.errors import InputError
from ..teachers import find_teacher
from ..teachers.entity_reader import EntityReader


def write_report(
    model: str | Path,
    data: str | Path,
    output: str | Path,
    *,
    train: str | Path | None = None,
    lang: str = "xx",
    gpu_id: int = -1,
    force: bool = False,
    log: Callable[[str], None] = lambda line: None,
    progress: Callable[[list[Doc]], Iterable[Doc]] = iter,
) -> Row:
    """Write the page on how `model` does on `data`, and return its overall score.

    `model` is a spaCy pipeline, a Hugging Face model or a term list. The last two need `lang`.
    """
    output = Path(output)
    if output.is_file() and not _is_html_or_empty(output):
        raise InputError(f"{output}: it exists and is not an HTML page. Give another name.")
    nlp = find_teacher(str(model), lang, gpu_id).load()
    recogniser = own_recogniser(nlp)
    spans_key = EntityReader(nlp).key if recogniser is None else recogniser.spans_key

    def read(path: str | Path) -> AnnotatedData:
        found = read_annotated(path, nlp, spans_key)
        if found.notes:
            log("\n  ".join([f"Notes on {path}", *found.notes]))
        return found

    gold = read(data)
    seen, leakage_warnings = None, []
    if train is not None:
        training = read(train)
        seen = was_entity_in(training.docs, spans_key)
        leakage_warnings = _leakage_warnings(training, gold)
    for warning in leakage_warnings:
        log(f"Warning: {data}: {warning}")
    examples = annotate_examples(nlp, progress(gold.docs))
    page, total = render_report(
        nlp,
        Sample(examples, spans_key, range(len(examples)), gold.short_places),
        title=gold.path.name,
        seen=seen,
        warnings=gold.caveats + leakage_warnings,
    )
    # A file's name may not be UTF-8.
    write_files({output: page.encode(errors="backslashreplace")}, force=force)
    return total


def _leakage_warnings(training: AnnotatedData, gold: AnnotatedData) -> list[str]:
    trained_on, scored = ([doc.text for doc in data.docs] for data in (training, gold))
    name, warnings = training.path.name, []
    if leaked := len(find_leakage(scored, trained_on).training):
        warnings.append(f"{leaked} documents are in {name} too, and flatter the score.")
    if (similar := count_near_duplicates(trained_on, scored)) > leaked:
        warnings.append(
            f"{similar} documents have near-duplicates in {name}. Text of another form will score "
            "lower."
        )
    return warnings


def _is_html_or_empty(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(14).lower()
    return start in (b"", b"<!doctype html") or path.suffix.lower() in (".html", ".htm")
