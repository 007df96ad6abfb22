"""`spacy crf-ner train`"""

from itertools import chain, count
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ._advice import encoder_advice, next_steps, verdicts
from ._app import command, echo
from ._results import result_lines, score_lines
from ._shared import (
    MODEL_PANEL,
    PRESETS_HELP,
    RAW_TEXT_PANEL,
    RUNNING_PANEL,
    TEACHER_HELP,
    BaseUrl,
    Concurrency,
    DocumentPer,
    Encoder,
    Force,
    GoldData,
    GpuId,
    Labels,
    PackageName,
    RawWords,
    RequiredLang,
    SpansKey,
    Steps,
    TextKey,
    parse_labels,
    shell_word,
)

_SCORING = "Scoring"


@command
def train(
    data: GoldData,
    output: Annotated[
        Path, Argument(metavar="OUT", help="The folder for the model, wheel, report and scores.")
    ],
    lang: RequiredLang,
    name: PackageName = None,
    force: Force = False,
    dev: Annotated[
        Path | None,
        Option(
            help="Annotated data to calibrate the model's confidence on.",
            show_default="part of DATA",
            rich_help_panel=_SCORING,
        ),
    ] = None,
    test: Annotated[
        Path | None,
        Option(
            help="Annotated data to measure the score on.",
            show_default="part of DATA",
            rich_help_panel=_SCORING,
        ),
    ] = None,
    folds: Annotated[
        int | None,
        Option(
            min=0,
            metavar="N",
            help="Cross-validate with this many folds. With 0, hold out one test set instead.",
            show_default="3 for up to 60,000 tokens, and otherwise 0",
            rich_help_panel=_SCORING,
        ),
    ] = None,
    curve: Annotated[
        bool,
        Option(
            "--curve",
            help="Also train on a quarter and on half of DATA, to show whether more would help.",
            rich_help_panel=_SCORING,
        ),
    ] = False,
    preset: Annotated[
        Literal["default", "en_crf_web", "vectors", "pretrained", "encoder", "transformer", "spans"]
        | None,
        Option(
            metavar="NAME",
            help=PRESETS_HELP,
            show_default="en_crf_web for up to 60,000 tokens of English, and otherwise default",
            rich_help_panel=MODEL_PANEL,
        ),
    ] = None,
    encoder: Encoder = None,
    spans_key: SpansKey = None,
    steps: Steps = None,
    text: Annotated[
        Path | None,
        Option(
            help="Unlabelled text to learn from too. A slower and more accurate model, the "
            "teacher, labels it for the fast model.",
            rich_help_panel=RAW_TEXT_PANEL,
        ),
    ] = None,
    teacher: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help=f"What labels --text. {TEACHER_HELP}",
            show_default="the encoder preset, trained on DATA",
            rich_help_panel=RAW_TEXT_PANEL,
        ),
    ] = None,
    raw_words: RawWords = None,
    text_key: TextKey = "text",
    document_per: DocumentPer = None,
    workers: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="How many models to train at once, as in cross-validation.",
            show_default="one for each CPU core",
            rich_help_panel=RUNNING_PANEL,
        ),
    ] = None,
    gpu_id: GpuId = -1,
    base_url: BaseUrl = None,
    labels: Labels = None,
    concurrency: Concurrency = None,
) -> None:
    """Train a model on annotated data, and score it on text that it has not seen.

    It writes the model, an HTML report, and a wheel that you can install with pip. If the run is
    stopped, the same command resumes it.

    Example: python -m spacy crf-ner train labelled.jsonl out --lang en
    """
    from ..workflow.train import train

    result = train(
        data,
        output,
        lang=lang,
        dev=dev,
        test=test,
        folds=folds,
        preset=preset,
        encoder=encoder,
        spans_key=spans_key,
        text=text,
        raw_words=raw_words,
        teacher=teacher,
        text_key=text_key,
        document_per=document_per,
        curve=curve,
        steps=steps,
        name=name,
        workers=workers,
        gpu_id=gpu_id,
        base_url=base_url,
        labels=parse_labels(labels),
        concurrency=concurrency,
        force=force,
        log=echo,
    )
    is_slow = not text and (bool(encoder) or preset in ("encoder", "transformer"))
    advice = next_steps(result, lang, has_teacher=text is not None, is_slow=is_slow)
    if result.scores["has_few_labels"] and not (text or is_slow):
        group = spans_key or ("sc" if preset == "spans" else None)
        options = {"--lang": lang, "--dev": dev, "--test": test, "--spans-key": group}
        options["--gpu-id"] = str(gpu_id) if gpu_id >= 0 else None
        given = [f"{name} {shell_word(Path(value))}" for name, value in options.items() if value]
        advice = encoder_advice([shell_word(data), shell_word(_unused_folder(output)), *given])
    scores = [*score_lines(result.scores), *verdicts(result)]
    echo("\n".join(["", *scores, "", *result_lines(result), "", *advice]))


def _unused_folder(output: Path) -> Path:
    """Beside `output`."""
    named = output if output.name not in ("", "..") else output.resolve()
    endings = chain([""], (f"-{number}" for number in count(2)))
    paths = (named.with_name(f"{named.name}-encoder{ending}") for ending in endings)
    return next(path for path in paths if not path.exists())
