"""`spacy crf-ner export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ._app import command, echo
from ._shared import Force, Model, protect_inputs, shell_word


@command
def export(
    model: Model,
    folder: Annotated[
        Path, Argument(metavar="OUT", help="The folder to put the wheel in.", file_okay=False)
    ],
    name: Annotated[str, Option(help="The package is named LANG_NAME, such as en_contracts.")],
    version: Annotated[
        str | None, Option(help="The package's version.", show_default="0.1.0+DIGEST")
    ] = None,
    test: Annotated[
        Path | None, Option(help="Annotated data to score on, for the wheel's metadata.")
    ] = None,
    force: Force = False,
) -> None:
    """Write a trained pipeline as a wheel that needs only spaCy: no torch, and no spacy-crf-ner."""
    from ..workflow import export

    protect_inputs(folder, model)
    wheel = export.export(model, folder, name=name, version=version, test=test, force=force)
    package = f"{wheel.name.partition('_')[0]}_{name}"
    echo(f"Wrote {wheel} ({wheel.stat().st_size / 1e6:.1f} MB). To use it:")
    echo(f'  pip install {shell_word(wheel)}          # or "{wheel.name}[fast]", with Numba')
    echo(f'  nlp = spacy.load("{package}")')
