"""`spacy crf-ner calibrate`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..outputs import output_folder
from ..progress import track
from ._app import command, echo
from ._shared import VERSION_DEFAULT, Force, GoldData, GpuId, Model

_FEW_ENTITIES = 100


@command
def calibrate(
    model: Model,
    dev: GoldData,
    output: Annotated[
        Path, Argument(metavar="OUT_MODEL", help="The folder to save the pipeline to.")
    ],
    version: Annotated[
        str | None,
        Option(
            help="The version to put in the pipeline's meta.json, for `spacy package`.",
            show_default=VERSION_DEFAULT,
        ),
    ] = None,
    gpu_id: GpuId = -1,
    force: Force = False,
) -> None:
    """Adjust a model's confidence, so that it matches how often its entities are right.

    `train` does this for you. Use this command after `spacy train`, or for a new kind of text.
    DATA must not be the training data. The model finds the same entities as before, unless you
    have set a confidence threshold.

    Example: python -m spacy crf-ner calibrate training/model-best dev.spacy calibrated
    """
    from ..data import read_annotated
    from ..pipeline.loading import check_replaceable, find_recogniser, load_pipeline
    from ..workflow import calibration
    from ..workflow.saving import check_version, save_pipeline

    check_version(version)
    check_replaceable(output)
    nlp = load_pipeline(model, gpu_id)
    gold = read_annotated(dev, nlp, find_recogniser(nlp).spans_key)
    if gold.notes:
        echo("\n  ".join([f"Notes on {dev}", *gold.notes]), err=True)
    result = calibration.calibrate(nlp, track(gold.docs, "Running the model", "documents"))
    if nlp.meta.get("performance"):
        nlp.meta.setdefault("performance_split", "dev")
    with output_folder(output, force=force) as draft:
        save_pipeline(nlp, draft, version=version)
    echo(calibration.describe(result, f"in {dev}"))
    echo(
        "Calibration error on that data (the mean gap between confidence and accuracy): "
        f"{result.error_before:.4f} before, {result.error_after:.4f} after"
    )
    if result.entities < _FEW_ENTITIES:
        echo(
            f"Warning: calibration is unreliable with under {_FEW_ENTITIES} predictions. "
            "Give more data if you can.",
            err=True,
        )
    echo(f'Wrote {output}. Load it with spacy.load("{output.as_posix()}").')
