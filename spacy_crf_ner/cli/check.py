"""`spacy crf-ner check`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from spacy.tokens import Span
from typer import Option

from ._app import command, echo
from ._shared import GoldData, GpuId, TokenizerConfig, TokenizerLang

if TYPE_CHECKING:
    from ..workflow.check import CheckResult

_CASES_SHOWN = 10


@command
def check(
    data: GoldData,
    lang: TokenizerLang = None,
    config: TokenizerConfig = None,
    dev: Annotated[
        Path | None, Option(help="Your dev data, to check that its texts are not in DATA too.")
    ] = None,
    model: Annotated[
        str | None,
        Option(
            "--model",
            metavar="MODEL",
            help="Also list the annotations that this trained pipeline most disagrees with. Its "
            "tokenizer is used instead of --lang.",
        ),
    ] = None,
    spans_key: Annotated[
        str | None,
        Option(
            metavar="KEY",
            help="Check this group of doc.spans, instead of doc.ents.",
            show_default="the group that --config or --model uses, if any",
        ),
    ] = None,
    top: Annotated[
        int, Option(min=1, metavar="N", help="With --model, how many likely label errors to list.")
    ] = 50,
    verbose: Annotated[
        bool, Option("--verbose", help=f"List every case, not only the first {_CASES_SHOWN}.")
    ] = False,
    gpu_id: GpuId = -1,
) -> None:
    """Look for problems in annotated data, such as duplicates and inconsistent labels.

    Example: python -m spacy crf-ner check labelled.jsonl --lang en
    """
    from ..workflow.check import check_corpus

    result = check_corpus(
        data,
        lang=lang,
        config=config,
        model=model,
        dev=dev,
        spans_key=spans_key,
        gpu_id=gpu_id,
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
        echo(f"  {checks.unknown_tokens} tokens are not annotated, so training ignores them.")
    for read in (data, result.dev):
        if read and read.notes:
            echo("\n  ".join([f"\nNotes on {read.path}", *read.notes]))


def _print_label_errors(result: "CheckResult", top: int) -> None:
    from ..evaluation.data_check import in_context

    if result.label_errors is None:
        return
    places = result.data.short_places
    if not result.label_errors:
        echo("\nLikely label errors: none")
        return
    echo(
        f"\nLikely label errors: {len(result.label_errors)}. Each starts with the probability "
        "that the model gives your annotation."
    )
    for probability, index, span, gold, predicted in result.label_errors[:top]:
        echo(f"  {probability:.1e}  {places[index]}: {in_context(span)}")
        echo(f"           yours: {_listed(gold)}; model: {_listed(predicted)}")


def _listed(spans: list[Span]) -> str:
    return ", ".join(f"{span.text!r} {span.label_}" for span in spans) or "no entity"
