"""`spacy crf-ner init`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from wasabi import msg

from ..outputs import write_files
from ..runtime.errors import InputError
from ._app import command
from ._shared import Encoder, Force, shell_word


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
    output: Annotated[Path, typer.Argument(help="The config file to write.", dir_okay=False)],
    lang: Annotated[
        str | None,
        typer.Option(
            "--lang", "-l", help="The language's code, or xx for any other.", show_default="en"
        ),
    ] = None,
    preset: Annotated[
        Preset | None,
        typer.Option(
            help="default: nothing pretrained. en_crf_web: starts from the ready-made English "
            "pipeline. vectors: with static word vectors. pretrained: "
            "with a multilingual model's subword vectors. encoder: on a frozen pretrained "
            "encoder, for few labels. transformer: fine-tunes one, with "
            "spacy-transformers. spans: crf_spans, for entities that nest or overlap. "
            "segmenter: splits characters into words, and finds no entities.",
            show_default="default",
        ),
    ] = None,
    encoder: Encoder = None,
    spans_key: Annotated[
        str | None,
        typer.Option(
            help="Give any preset crf_spans, which learns and writes this group of doc.spans.",
            show_default="sc for the spans preset",
        ),
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(
            help="Go on from this trained pipeline, at a gentler rate, for example to teach it a "
            "new label. Its other components are kept, frozen."
        ),
    ] = None,
    force: Force = False,
) -> None:
    """Write a complete config for `spacy train`. It fits itself to the size of your corpus."""
    from ..workflow.presets import render_config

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
    msg.good(f"Wrote {output}. Train with:")
    vectors = (
        " --paths.vectors PIPELINE" if preset == "vectors" and b"\nvectors = null" in config else ""
    )
    print(
        f"python -m spacy train {shell_word(output)} --output training "
        f"--paths.train train.spacy --paths.dev dev.spacy{vectors}"
    )
