"""`spacy crf-ner calibrate`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..outputs import output_folder
from ._app import command, echo
from ._shared import Force, GoldData, GpuId, Model, progress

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
            help="The version in its meta.json, which `spacy package` reads.",
            show_default="0.1.0+DIGEST",
        ),
    ] = None,
    gpu_id: GpuId = -1,
    force: Force = False,
) -> None:
    """Fit a temperature on dev data, so that confidence matches how often entities are right.

    At threshold 0 it changes no entity. Do not use the training data for this.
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
    result = calibration.calibrate(nlp, progress(gold.docs))
    if nlp.meta.get("performance"):
        nlp.meta.setdefault("performance_split", "dev")
    with output_folder(output, force=force) as draft:
        save_pipeline(nlp, draft, version=version)
    how = "fitted on" if result.improved else "kept, since the fit was no better on"
    echo(f"Temperature {result.temperature}, {how} {result.entities} entities of {dev}")
    echo(
        f"Calibration error: {result.error_before:.4f} before, {result.error_after:.4f} after, "
        "on that same dev data"
    )
    if result.entities < _FEW_ENTITIES:
        echo(f"Warning: under {_FEW_ENTITIES} entities are too few for a firm fit.", err=True)
    echo(f"Wrote {output}")
