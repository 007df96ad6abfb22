"""`spacy crf-ner calibrate`"""

import shutil
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from ..atomic import atomic_output
from ._app import command
from ._shared import GoldData, GpuId, Model, progress

_FEW_ENTITIES = 100


@command
def calibrate(
    model: Model,
    dev: GoldData,
    output: Annotated[
        Path, Argument(metavar="OUT_MODEL", help="The folder to save the pipeline to.")
    ],
    gpu_id: GpuId = -1,
) -> None:
    """Fit a temperature on dev data, so that confidence matches how often entities are right.

    At threshold 0 it changes no entity. Do not use the training data for this.
    """
    from ..corpus import read_docs
    from ..evaluation.data_check import require_span_group
    from ..pipeline.loading import check_replaceable, find_recogniser, load_pipeline
    from ..workflow import calibration

    check_replaceable(output)
    nlp = load_pipeline(model, gpu_id)
    gold = list(read_docs(dev, nlp.vocab))
    if spans_key := find_recogniser(nlp).spans_key:
        require_span_group(gold, dev, spans_key)
    result = calibration.calibrate(nlp, progress(gold))
    if nlp.meta.get("performance"):
        nlp.meta.setdefault("performance_split", "dev")
    with atomic_output(output) as draft:
        nlp.to_disk(draft)
        for other in output.iterdir() if output.is_dir() else ():  # such as a licence or a README
            if not (draft / other.name).exists():
                (shutil.copytree if other.is_dir() else shutil.copy2)(other, draft / other.name)
    typer.echo(f"Temperature {result.temperature}, fitted on {result.entities} entities of {dev}")
    typer.echo(
        f"Calibration error: {result.error_before:.4f} before, {result.error_after:.4f} after, "
        "on that same dev data"
    )
    if result.entities < _FEW_ENTITIES:
        typer.echo(f"Warning: under {_FEW_ENTITIES} entities are too few for a firm fit.", err=True)
    typer.echo(f"Wrote {output}")
