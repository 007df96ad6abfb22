"""Scoring any teacher on annotated data, and writing the HTML report."""

from collections.abc import Callable, Iterable
from pathlib import Path

from spacy.tokens import Doc
from spacy.training import Example

from ..data import AnnotatedData, read_annotated
from ..data.splitting import count_near_duplicates, find_leakage
from ..evaluation.analysis import Row, Sample, was_entity_in
from ..evaluation.page import own_recogniser, render_report
from ..languages import blank_pipeline
from ..outputs import write_files
from ..pipeline.inference import annotate_examples
from ..runtime.errors import InputError
from ..teachers import LanguageModel, LanguageModelOptions, find_teacher
from ..teachers.entity_reader import EntityReader
from ..teachers.failures import REQUIRE_LABELS, mask_unlabelled, unlabelled_ranges


def write_report(
    model: str | Path,
    data: str | Path,
    output: str | Path,
    *,
    train: str | Path | None = None,
    lang: str = "xx",
    language_model: LanguageModelOptions | None = None,
    gpu_id: int = -1,
    force: bool = False,
    log: Callable[[str], None] = lambda line: None,
    progress: Callable[[list[Doc]], Iterable[Doc]] = iter,
) -> Row:
    """Write the page on how `model` does on `data`, and return its overall score.

    `model` is a spaCy pipeline, or any other teacher, which then needs `lang`.
    """
    output = Path(output)
    if output.is_file() and not _is_html_or_empty(output):
        raise InputError(f"{output}: it exists and is not an HTML page. Give another name.")
    teacher = find_teacher(str(model), lang, gpu_id, language_model)
    # A language model loads only once the gold has supplied its examples.
    nlp = blank_pipeline(lang) if isinstance(teacher, LanguageModel) else teacher.load()
    recogniser = own_recogniser(nlp)
    spans_key = EntityReader(nlp).key if recogniser is None else recogniser.spans_key

    def read(path: str | Path) -> AnnotatedData:
        found = read_annotated(path, nlp, spans_key)
        if found.notes:
            log("\n  ".join([f"Notes on {path}", *found.notes]))
        return found

    gold = read(data)
    training = None if train is None else read(train)
    seen, leakage_warnings = None, []
    if training is not None:
        seen = was_entity_in(training.docs, spans_key)
        leakage_warnings = _leakage_warnings(training, gold)
    for warning in leakage_warnings:
        log(f"Warning: {data}: {warning}")
    if isinstance(teacher, LanguageModel):
        teacher = teacher.with_gold(training.docs if training else [], gold.docs)
        teacher.log_estimate((doc.text for doc in gold.docs), log)
        nlp = teacher.load()
        nlp.disable_pipe(REQUIRE_LABELS)
    examples = annotate_examples(nlp, progress(gold.docs))
    examples, unlabelled_warnings = _without_unlabelled(examples, spans_key)
    for warning in unlabelled_warnings:
        log(f"Warning: {data}: {warning}")
    page, total = render_report(
        nlp,
        Sample(examples, spans_key, range(len(examples)), gold.short_places),
        title=gold.path.name,
        seen=seen,
        warnings=gold.caveats + leakage_warnings + unlabelled_warnings,
    )
    # A file's name may not be UTF-8.
    write_files({output: page.encode(errors="backslashreplace")}, force=force)
    return total


def _without_unlabelled(
    examples: list[Example], spans_key: str | None
) -> tuple[list[Example], list[str]]:
    """Mask the gold where the model gave no labels, and return a warning if it did so."""
    ranges = [found for eg in examples if (found := unlabelled_ranges(eg.predicted))]
    if not ranges:
        return examples, []
    masked = [
        Example(eg.predicted, mask_unlabelled(eg.reference, eg.predicted, spans_key))
        for eg in examples
    ]
    size = sum(end - start for found in ranges for start, end, _ in found)
    share = min(1, size / sum(len(eg.text) for eg in examples))
    return masked, [
        f"The score leaves out {share:.1%} of the text, in {len(ranges):,} documents, which the "
        f"model could not label. In the first, {ranges[0][0][2]}"
    ]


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
