"""Checking annotated data as the pipeline that will learn from it would read it."""

from pathlib import Path
from typing import Any, NamedTuple

from spacy.util import load_config

from ..data import AnnotatedData, read_annotated, tokenizer_pipeline
from ..data.annotated import count_group_spans
from ..evaluation.data_check import DataCheck, check_data
from ..evaluation.label_errors import LabelError, rank_label_errors
from ..pipeline.loading import find_recogniser, load_pipeline
from ..progress import track
from ..runtime.errors import InputError
from ..training.span_gold import MAX_DEPTH
from .outside_tokens import count_words, no_outside_error


class CheckResult(NamedTuple):
    data: AnnotatedData
    dev: AnnotatedData | None
    spans_key: str | None
    checks: DataCheck
    warnings: list[str]
    label_errors: list[LabelError] | None  # None unless a model was given


def check_corpus(
    path: str | Path,
    *,
    lang: str | None = None,
    config: str | Path | None = None,
    model: str | Path | None = None,
    dev: str | Path | None = None,
    spans_key: str | None = None,
    gpu_id: int = -1,
) -> CheckResult:
    """Look for faults in annotated data, with the tokenizer of `lang`, `config` or `model`."""
    if [lang, config, model].count(None) != 2:
        raise InputError(
            "pass one of `lang=...` (such as en, or xx for any language), `config=...` and "
            "`model=...`, to say which tokenizer training will use."
        )
    nlp = tokenizer_pipeline(lang, config) if model is None else load_pipeline(model, gpu_id)
    components = list(
        (load_config(config) if config else nlp.config).get("components", {}).values()
    )
    span_settings = _last_crf_spans(components)
    own_key = find_recogniser(nlp).spans_key if model else span_settings.get("spans_key")
    if model and spans_key not in (None, own_key):
        raise InputError(
            f'{model}: it does not write doc.spans["{spans_key}"]. Drop `spans_key=...`.'
        )
    spans_key = spans_key or own_key

    rejected_keys = {component.get("incorrect_spans_key") for component in components}
    data = read_annotated(path, nlp, spans_key, ignored_groups=rejected_keys)
    if not data.docs:
        raise InputError("\n".join([f"{path}: it holds no document.", *data.notes]))
    dev_data = read_annotated(dev, nlp, spans_key, ignored_groups=rejected_keys) if dev else None
    checks = check_data(
        nlp,
        data.docs,
        dev_data.docs if dev_data else None,
        spans_key,
        span_settings.get("max_depth", MAX_DEPTH),
        places=data.short_places,
        dev_places=dev_data.short_places if dev_data else (),
    )
    warnings = _no_outside_warnings(data, spans_key, components)
    if spans_key is None:
        warnings += _fuller_group_warnings(data, rejected_keys, checks.labels.total())
    label_errors = None
    if model:
        label_errors = rank_label_errors(nlp, track(data.docs, "Running the model", "documents"))
    return CheckResult(data, dev_data, spans_key, checks, warnings, label_errors)


def _last_crf_spans(components: list[dict[str, Any]]) -> dict[str, Any]:
    """The settings of that component, or none if the config has no `crf_spans`."""
    found = [component for component in components if component.get("factory") == "crf_spans"]
    return {"spans_key": "sc", **found[-1]} if found else {}


def _no_outside_warnings(
    data: AnnotatedData, spans_key: str | None, components: list[dict[str, Any]]
) -> list[str]:
    counts = count_words(data.docs, spans_key)
    # With `coverage`, a component learns from the unmarked words, if there are any.
    has_coverage = any(component.get("coverage") for component in components)
    if counts.is_bare_names or (counts.lacks_outside and not has_coverage):
        return [f"`train` will refuse {no_outside_error(data.path, counts)}"]
    return []


def _fuller_group_warnings(
    data: AnnotatedData, rejected_keys: set[str | None], entity_count: int
) -> list[str]:
    return [
        f'this is a check of doc.ents, which crf_ner learns. doc.spans["{key}"] holds {count} '
        f'spans: check those with `spans_key="{key}"`.'
        for key, count in count_group_spans(data.docs, rejected_keys).most_common(1)
        if count > entity_count
    ]
