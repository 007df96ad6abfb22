"""`spacy crf-ner check`"""

from pathlib import Path
from typing import Annotated, Any

from spacy.util import load_config
from typer import Option

from ..runtime.errors import InputError
from ._app import command, echo
from ._shared import GoldData, GpuId, progress

_CASES_SHOWN = 10


@command
def check(
    data: GoldData,
    lang: Annotated[str | None, Option(help="Language code, such as en; xx for any.")] = None,
    config: Annotated[
        Path | None, Option(help="Take the tokenizer from this training config, not --lang.")
    ] = None,
    dev: Annotated[
        Path | None, Option(help="Dev data, to look for texts that DATA has too.")
    ] = None,
    model: Annotated[
        str | None,
        Option(help="Rank likely label errors with this pipeline, and use its tokenizer."),
    ] = None,
    spans_key: Annotated[
        str | None,
        Option(
            help="Check this group of doc.spans, not doc.ents.",
            show_default="that of a crf_spans in --config or --model",
        ),
    ] = None,
    top: Annotated[int, Option(min=1, help="How many likely label errors to list.")] = 50,
    verbose: Annotated[bool, Option("--verbose", help="List every case of each finding.")] = False,
    gpu_id: GpuId = -1,
) -> None:
    """Look for faults in annotated data before you train on it."""
    from ..data import read_docs, tokenizer_pipeline
    from ..evaluation.data_check import (
        check_data,
        in_context,
        refuse_spans_only,
        require_span_group,
        set_aside_stalling,
        span_groups,
        where,
    )
    from ..evaluation.label_errors import rank_label_errors
    from ..pipeline.loading import find_recogniser, load_pipeline
    from ..training.span_gold import MAX_DEPTH

    if [lang, config, model].count(None) != 2:
        raise InputError(
            "pass one of --lang (such as en, or xx for any language), --config and --model, "
            "to say which tokenizer training will use."
        )
    nlp = tokenizer_pipeline(lang, config) if model is None else load_pipeline(model, gpu_id)
    docs = list(progress(read_docs(data, nlp.vocab)))
    if not docs:
        raise InputError(f"{data}: it holds no document.")
    settings = load_config(config) if config else nlp.config
    rejected_keys, block = _rejected_span_keys(settings), _span_settings(settings)
    own_key = find_recogniser(nlp).spans_key if model else block.get("spans_key")
    if model and spans_key not in (None, own_key):
        raise InputError(f'{model}: it does not write doc.spans["{spans_key}"]. Drop --spans-key.')
    spans_key = spans_key or own_key
    dev_docs = None if dev is None else list(read_docs(dev, nlp.vocab))
    for path, given in ((data, docs), (dev, dev_docs)):
        if path and given and spans_key:
            require_span_group(given, path, spans_key)
        elif path and given:
            refuse_spans_only(given, path, rejected_keys)
    docs, warnings = set_aside_stalling(nlp, docs)
    result = check_data(nlp, docs, dev_docs, spans_key, block.get("max_depth", MAX_DEPTH))
    for key, count in () if spans_key else span_groups(docs, rejected_keys).most_common(1):
        if count > result.labels.total():
            warnings.append(
                f'this is a check of doc.ents, which crf_ner learns. doc.spans["{key}"] holds '
                f"{count} spans: check those with --spans-key {key}."
            )
    echo(f"{data}: {len(docs)} documents, {result.tokens} tokens, {result.labels.total()} entities")
    for label, count in result.labels.most_common():
        echo(f"  {label}: {count}")
    for relation, count in result.nesting.most_common():
        echo(f"  {count} spans ({count / result.labels.total():.1%}) {relation}.")
    if spans_key and not result.nesting:
        echo("  No spans overlap, so crf_ner could learn them too.")
    if result.unknown_tokens:
        echo(f"  {result.unknown_tokens} tokens are not annotated, and count as unknown.")
    for warning in warnings + result.warnings:
        echo(f"\nWarning: {warning}")
    for title, advice, cases in result.findings:
        echo(f"\n{title}: {len(cases)}. {advice}" if cases else f"\n{title}: none")
        for case in cases if verbose else cases[:_CASES_SHOWN]:
            echo(f"  {case}")
        if len(cases) > _CASES_SHOWN and not verbose:
            echo(f"  and {len(cases) - _CASES_SHOWN} more (--verbose lists all)")
    if model is not None:
        suspects = rank_label_errors(nlp, progress(docs))
        echo(f"\nLikely label errors: {len(suspects)}. The least probable gold readings:")
        for probability, index, stretch, gold, predicted in suspects[:top]:
            echo(f"  {probability:.1e}  {where(docs[index], index)}: {in_context(stretch)}")
            echo(f"           gold: {_reading(gold)}; model: {_reading(predicted)}")


def _rejected_span_keys(config: dict[str, Any]) -> set[str]:
    """The span groups that training does read: the one that `convert` writes, and the config's."""
    from ..data.docs import INCORRECT_SPANS_KEY

    components = config.get("components", {}).values()
    return {INCORRECT_SPANS_KEY, *(block.get("incorrect_spans_key") for block in components)}


def _span_settings(config: dict[str, Any]) -> dict[str, Any]:
    """Those of the config's last `crf_spans`, if it has one."""
    blocks = reversed(config.get("components", {}).values())
    found = ({"spans_key": "sc", **b} for b in blocks if b.get("factory") == "crf_spans")
    return next(found, {})


def _reading(spans: list[Any]) -> str:
    return ", ".join(f"{span.text!r} {span.label_}" for span in spans) or "no entity"
