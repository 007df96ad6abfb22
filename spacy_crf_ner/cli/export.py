"""`spacy crf-ner export`"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ._app import command, echo
from ._shared import VERSION_DEFAULT, Force, Model, protect_inputs, shell_word


@command
def export(
    model: Model,
    folder: Annotated[
        Path, Argument(metavar="OUT", help="The folder to put the wheel in.", file_okay=False)
    ],
    name: Annotated[
        str,
        Option(
            "--name",
            metavar="NAME",
            help="A name for the package. For an English model, contracts gives en_contracts.",
        ),
    ],
    version: Annotated[
        str | None, Option(help="The package's version.", show_default=VERSION_DEFAULT)
    ] = None,
    test: Annotated[
        Path | None,
        Option(help="Annotated data to score the model on. The score goes in the metadata."),
    ] = None,
    force: Force = False,
) -> None:
    """Package a model as a wheel that needs only spaCy, and neither PyTorch nor spacy-crf-ner.

    Example: python -m spacy crf-ner export out/model dist --name contracts
    """
    from ..workflow import export

    protect_inputs(folder, model)
    wheel = export.export(model, folder, name=name, version=version, test=test, force=force)
    package = f"{wheel.name.partition('_')[0]}_{name}"
    echo(f"Wrote {wheel} ({wheel.stat().st_size / 1e6:.1f} MB). To use it:")
    echo(f"  pip install {shell_word(wheel)}")
    echo(f'  nlp = spacy.load("{package}")')
    echo(f"It is faster with Numba: pip install {shlex.quote(f'{wheel.as_posix()}[fast]')}")
