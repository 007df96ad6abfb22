"""`spacy crf-ner train`"""

from itertools import chain, count
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ._advice import encoder_advice, next_steps, verdicts
from ._app import command, echo
from ._results import loading_lines, score_lines
from ._shared import (
    TEACHER_HELP,
    BaseUrl,
    Concurrency,
    DocumentPer,
    Encoder,
    Force,
    GpuId,
    Labels,
    RawWords,
    TextKey,
    parse_labels,
    shell_word,
)


@command
def train(
    data: Annotated[
        Path, Argument(metavar="DATA", help="Annotated data: anything `convert` reads, or .spacy.")
    ],
    output: Annotated[
        Path, Argument(metavar="OUT", help="The folder for the model, wheel, report and scores.")
    ],
    lang: Annotated[str, Option("--lang", "-l", help="The language's code, or xx for any other.")],
    dev: Annotated[Path | None, Option(help="Annotated data to calibrate on.")] = None,
    test: Annotated[Path | None, Option(help="Annotated data to score on.")] = None,
    folds: Annotated[
        int | None,
        Option(
            min=0,
            help="Folds of cross-validation, or 0 to hold out a test split.",
            show_default="3 up to 60,000 tokens, then 0",
        ),
    ] = None,
    preset: Annotated[
        Literal["default", "en_crf_web", "vectors", "pretrained", "encoder", "transformer", "spans"]
        | None,
        Option(
            help="As for `init`. encoder is the most accurate with few labels. spans learns "
            "nested and overlapping entities.",
            show_default="en_crf_web for English of up to 60,000 tokens, and otherwise default",
        ),
    ] = None,
    encoder: Encoder = None,
    spans_key: Annotated[
        str | None,
        Option(
            help="With any preset, learn nested and overlapping entities as this span group.",
            show_default="sc for the spans preset",
        ),
    ] = None,
    text: Annotated[
        Path | None,
        Option(help="Raw text. A teacher labels it, and the fast model learns from that too."),
    ] = None,
    raw_words: RawWords = None,
    teacher: Annotated[
        str | None,
        Option(help=TEACHER_HELP, show_default="the encoder preset, trained on DATA"),
    ] = None,
    text_key: TextKey = "text",
    document_per: DocumentPer = None,
    curve: Annotated[
        bool, Option("--curve", help="Add a learning curve: would more labelling pay?")
    ] = False,
    steps: Annotated[
        int | None,
        Option(min=1, help="Training steps of each model.", show_default="fitted to the data"),
    ] = None,
    name: Annotated[
        str | None, Option(help="The wheel's package is LANG_NAME.", show_default="after OUT")
    ] = None,
    workers: Annotated[
        int | None,
        Option(min=1, help="Models to train side by side.", show_default="one for each core"),
    ] = None,
    gpu_id: GpuId = -1,
    force: Force = False,
    base_url: BaseUrl = None,
    labels: Labels = None,
    concurrency: Concurrency = None,
) -> None:
    """From annotated data to a model, an honest score and a wheel. Run it again to resume."""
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
    advice = next_steps(result, has_teacher=text is not None, is_slow=is_slow)
    if result.scores["has_few_labels"] and not (text or is_slow):
        group = spans_key or ("sc" if preset == "spans" else None)
        options = {"--lang": lang, "--dev": dev, "--test": test, "--spans-key": group}
        options["--gpu-id"] = str(gpu_id) if gpu_id >= 0 else None
        given = [f"{name} {shell_word(Path(value))}" for name, value in options.items() if value]
        advice = encoder_advice([shell_word(data), shell_word(_unused_folder(output)), *given])
    report = [f"Report:   {result.report}"] if result.report else []
    lines = [*score_lines(result.scores), *verdicts(result), *report, *loading_lines(result)]
    echo("\n".join(["", *lines, *advice]))


def _unused_folder(output: Path) -> Path:
    """Beside `output`."""
    named = output if output.name not in ("", "..") else output.resolve()
    endings = chain([""], (f"-{number}" for number in count(2)))
    paths = (named.with_name(f"{named.name}-encoder{ending}") for ending in endings)
    return next(path for path in paths if not path.exists())
