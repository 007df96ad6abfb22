"""Scoring any teacher on annotated data, and writing the HTML report."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..data import AnnotatedData, read_annotated
from ..data.annotated import without_unusable_texts
from ..data.splitting import count_near_duplicates, find_leakage
from ..evaluation.analysis import Row, Sample, was_entity_in
from ..evaluation.comparison import Comparison, compare
from ..evaluation.page import own_recogniser, render_report
from ..evaluation.renaming import rename_entities
from ..languages import blank_pipeline
from ..outputs import write_files
from ..pipeline.inference import annotate_examples
from ..progress import track
from ..runtime.annotation.entities import entities_of
from ..runtime.errors import InputError
from ..teachers import LanguageModel, LanguageModelOptions, Teacher, declared_labels, find_teacher
from ..teachers.entity_reader import EntityReader
from ..teachers.failures import REQUIRE_LABELS, mask_unlabelled, unlabelled_ranges


class ReportScores(NamedTuple):
    total: Row
    comparison: Comparison | None  # None unless there is another model


def write_report(
    model: str | Path,
    data: str | Path,
    output: str | Path,
    *,
    against: str | Path | None = None,
    train: str | Path | None = None,
    map: Mapping[str, str] | None = None,
    drop: Collection[str] = (),
    lang: str = "xx",
    language_model: LanguageModelOptions | None = None,
    gpu_id: int = -1,
    force: bool = False,
    log: Callable[[str], None] = lambda line: None,
) -> ReportScores:
    """Write the page on how `model` does on `data`, and how it compares with the model `against`.

    Each is a spaCy pipeline, or any other teacher, which then needs `lang`. `map` renames labels
    that either model predicts, and `drop` lists those that are not to be scored.
    """
    output = Path(output)
    if output.is_file() and not _is_html_or_empty(output):
        raise InputError(f"{output}: it exists and is not an HTML page. Give another name.")
    names = [str(model)] if against is None else [str(model), str(against)]
    teachers = _find_teachers(names, lang, gpu_id, language_model)
    # A language model loads only once the gold has supplied its examples.
    pipelines = [
        blank_pipeline(lang) if isinstance(t, LanguageModel) else t.load() for t in teachers
    ]
    # If either model finds nested spans, both are scored on them.
    keys = [_spans_key(nlp) for nlp in pipelines]
    spans_key = next(filter(None, keys), None)
    _check_named_labels([*(map or ()), *drop], pipelines)

    def read(path: str | Path) -> AnnotatedData:
        found = read_annotated(path, pipelines[0], spans_key)
        if against is not None:
            found = without_unusable_texts(found, pipelines[1])
        if found.notes:
            log("\n  ".join([f"Notes on {path}", *found.notes]))
        return found

    gold = read(data)
    training = None if train is None else read(train)
    seen, warnings = None, []
    if training is not None:
        seen = was_entity_in(training.docs, spans_key)
        warnings = _leakage_warnings(training, gold)
    for warning in warnings:
        log(f"Warning: {data}: {warning}")
    predictions = []
    for index, teacher in enumerate(teachers):
        if isinstance(teacher, LanguageModel):
            pipelines[index] = _load_language_model(teacher, training, gold, log)
        title = "Running the other model" if index else "Running the model"
        examples = annotate_examples(pipelines[index], track(gold.docs, title, "documents"))
        predictions.append([_in_group(eg.predicted, keys[index], spans_key) for eg in examples])
    for name, docs in zip(names, predictions, strict=True):
        for doc in docs if map or drop else ():
            rename_entities(doc, spans_key, map or {}, drop)
        if mismatch := _label_warning(name, docs, gold.docs, spans_key):
            log(f"Warning: {data}: {mismatch}")  # The page says so in its advice.
    references, unlabelled_warnings = _without_unlabelled(gold.docs, predictions, spans_key)
    for warning in unlabelled_warnings:
        log(f"Warning: {data}: {warning}")
    sample, *others = (
        Sample(_examples(docs, references), spans_key, range(len(docs)), gold.short_places)
        for docs in predictions
    )
    comparison = compare(sample, others[0], names[1]) if others else None
    page, total = render_report(
        pipelines[0],
        sample,
        title=gold.path.name,
        seen=seen,
        warnings=gold.caveats + warnings + unlabelled_warnings,
        comparison=comparison,
    )
    # A file's name may not be UTF-8.
    write_files({output: page.encode(errors="backslashreplace")}, force=force)
    return ReportScores(total, comparison)


def _find_teachers(
    names: list[str], lang: str, gpu_id: int, options: LanguageModelOptions | None
) -> list[Teacher]:
    """The options go to the language models. If there is none, `find_teacher` refuses them."""
    takers = [name for name in names if name.startswith("openai:")] or names
    return [find_teacher(name, lang, gpu_id, options if name in takers else None) for name in names]


def _check_named_labels(named: list[str], pipelines: list[Language]) -> None:
    declared = [declared_labels(nlp) for nlp in pipelines]
    known = sorted({label for labels in declared for label in labels or ()})
    if all(declared) and (unknown := [label for label in named if label not in known]):
        raise InputError(
            f"`map=...` or `drop=...` names {unknown[0]}, but the labels that can be predicted "
            f"are {', '.join(known)}."
        )


def _label_warning(name: str, predicted: list[Doc], gold: list[Doc], key: str | None) -> str | None:
    """A model with other label names than the data's scores far below its worth."""
    found, annotated = (
        {span.label_ for doc in docs for span in entities_of(doc, key)}
        for docs in (predicted, gold)
    )
    if not (found - annotated and annotated - found):
        return None
    return (
        f"{name} never predicts {', '.join(sorted(annotated - found))}, and this data never has "
        f"{', '.join(sorted(found - annotated))}. If they name labels differently, its score is "
        "too low. Rename its labels with `map=FROM=TO`, and leave others out with `drop=LABEL`."
    )


def _examples(predicted: list[Doc], gold: list[Doc]) -> list[Example]:
    return [Example(*pair) for pair in zip(predicted, gold, strict=True)]


def _load_language_model(
    teacher: LanguageModel,
    training: AnnotatedData | None,
    gold: AnnotatedData,
    log: Callable[[str], None],
) -> Language:
    teacher = teacher.with_gold(training.docs if training else [], gold.docs)
    teacher.log_estimate((doc.text for doc in gold.docs), log)
    nlp = teacher.load()
    nlp.disable_pipe(REQUIRE_LABELS)
    return nlp


def _spans_key(nlp: Language) -> str | None:
    recogniser = own_recogniser(nlp)
    return EntityReader(nlp).key if recogniser is None else recogniser.spans_key


def _in_group(doc: Doc, own_key: str | None, spans_key: str | None) -> Doc:
    """Copy a model's entities to the group that is scored, if it put them somewhere else."""
    if spans_key is not None and own_key != spans_key:
        doc.spans[spans_key] = entities_of(doc, own_key)
    return doc


def _without_unlabelled(
    gold: list[Doc], predictions: list[list[Doc]], spans_key: str | None
) -> tuple[list[Doc], list[str]]:
    """Mask the gold where a model gave no labels, and return a warning for each that did so."""
    warnings = []
    for docs in predictions:
        if not (ranges := [found for doc in docs if (found := unlabelled_ranges(doc))]):
            continue
        gold = [mask_unlabelled(*pair, spans_key) for pair in zip(gold, docs, strict=True)]
        size = sum(end - start for found in ranges for start, end, _ in found)
        share = min(1, size / sum(len(doc.text) for doc in gold))
        warnings.append(
            f"The score leaves out {share:.1%} of the text, in {len(ranges):,} documents, which "
            f"the model could not label. In the first, {ranges[0][0][2]}"
        )
    return gold, warnings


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
