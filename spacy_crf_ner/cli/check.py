"""`spacy crf-ner check`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from spacy.tokens import Span
from typer import Option

from ._app import command, echo
from ._shared import GoldData, GpuId, progress

if TYPE_CHECKING:
    from ..workflow.check import CheckResult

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
    from ..workflow.check import check_corpus

    result = check_corpus(
        data,
        lang=lang,
        config=config,
        model=model,
        dev=dev,
        spans_key=spans_key,
        gpu_id=gpu_id,
        progress=progress,
    )
    _print_summary(result)
    for warning in result.warnings:
        echo(f"\nWarning: {warning}")
    for title, advice, cases in result.checks.findings:
        echo(f"\n{title}: {len(cases)}. {advice}" if cases else f"\n{title}: none")
        for case in cases if verbose else cases[:_CASES_SHOWN]:
            echo(f"  {case}")
        if len(cases) > _CASES_SHOWN and not verbose:
            echo(f"  and {len(cases) - _CASES_SHOWN} more (--verbose lists all)")
    _print_label_errors(result, top)


def _print_summary(result: "CheckResult") -> None:
    data, checks = result.data, result.checks
    entities = checks.labels.total()
    echo(f"{data.path}: {len(data.docs)} documents, {checks.tokens} tokens, {entities} entities")
    for label, count in checks.labels.most_common():
        echo(f"  {label}: {count}")
    for relation, count in checks.nesting.most_common():
        echo(f"  {count} spans ({count / entities:.1%}) {relation}.")
    if result.spans_key and not checks.nesting:
        echo("  No spans overlap, so crf_ner could learn them too.")
    if checks.unknown_tokens:
        echo(f"  {checks.unknown_tokens} tokens are not annotated, and count as unknown.")
    for read in (data, result.dev):
        if read and read.notes:
            echo("\n  ".join([f"\nNotes on {read.path}", *read.notes]))


def _print_label_errors(result: "CheckResult", top: int) -> None:
    from ..evaluation.data_check import in_context

    if result.label_errors is None:
        return
    places = result.data.short_places
    echo(f"\nLikely label errors: {len(result.label_errors)}. The least probable gold readings:")
    for probability, index, span, gold, predicted in result.label_errors[:top]:
        echo(f"  {probability:.1e}  {places[index]}: {in_context(span)}")
        echo(f"           gold: {_listed(gold)}; model: {_listed(predicted)}")


def _listed(spans: list[Span]) -> str:
    return ", ".join(f"{span.text!r} {span.label_}" for span in spans) or "no entity"
