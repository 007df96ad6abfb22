"""`spacy crf-ner init`"""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ..outputs import write_files
from ..runtime.errors import InputError
from ._app import command, echo
from ._shared import LANG_HELP, MODEL_PANEL, PRESETS_HELP, Encoder, Force, SpansKey, shell_word


class Preset(StrEnum):
    default = "default"
    en_crf_web = "en_crf_web"
    vectors = "vectors"
    pretrained = "pretrained"
    encoder = "encoder"
    transformer = "transformer"
    spans = "spans"
    segmenter = "segmenter"


@command
def init(
    output: Annotated[
        Path, typer.Argument(metavar="OUT", help="The config file to write.", dir_okay=False)
    ],
    lang: Annotated[
        str | None,
        typer.Option("--lang", "-l", metavar="CODE", help=LANG_HELP, show_default="en"),
    ] = None,
    preset: Annotated[
        Preset | None,
        typer.Option(
            metavar="NAME",
            help=f"{PRESETS_HELP}\n\nsegmenter: splits text into words, and finds no entities.",
            show_default="default",
            rich_help_panel=MODEL_PANEL,
        ),
    ] = None,
    encoder: Encoder = None,
    spans_key: SpansKey = None,
    source: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="Continue training this pipeline at a lower learning rate, for example to add a "
            "label. Its other components are kept, and do not change.",
        ),
    ] = None,
    force: Force = False,
) -> None:
    """Write a config for `spacy train`, if you want more control than `train` gives.

    The number of steps and the batch size adapt to the size of your data when training starts.

    Example: python -m spacy crf-ner init config.cfg --lang en
    """
    from ..workflow.presets import render_config

    if re.fullmatch("[a-z]{2}", str(output)):
        raise InputError(f"OUT is the file to write. Did you mean: init config.cfg --lang {output}")
    if source is None:
        preset = preset or (Preset.encoder if encoder else Preset.default)
        config = render_config(lang or "en", preset, spans_key=spans_key, encoder=encoder).encode()
    elif lang or preset or spans_key or encoder:
        raise InputError(
            "--source brings its own language and model: leave out --lang and --preset"
            + (", and --spans-key." if spans_key else ".")
        )
    else:
        from ..workflow.source import read_source

        trained = read_source(source)
        config = render_config(trained.lang, trained.preset, source=trained).encode()
    write_files({output: config}, force=force)
    echo(f"Wrote {output}. Make train.spacy and dev.spacy with `convert`, and then run:")
    vectors = (
        " --paths.vectors PIPELINE" if preset == "vectors" and b"\nvectors = null" in config else ""
    )
    echo(
        f"python -m spacy train {shell_word(output)} --output training "
        f"--paths.train train.spacy --paths.dev dev.spacy{vectors}"
    )
