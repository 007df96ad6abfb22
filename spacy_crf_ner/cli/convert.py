"""`spacy crf-ner convert`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from ..runtime.errors import InputError
from ._app import command, echo
from ._shared import Force

if TYPE_CHECKING:
    from ..data.dev_split import HeldOut

Format = Literal[
    "auto",
    "columns",
    "conllu",
    "csv",
    "word-tag",
    "segmented",
    "tokens",
    "prodigy",
    "doccano",
    "label-studio",
    "spacy-v2",
    "spans",
    "brat",
    "webanno",
    "inline",
]
Offsets = Literal["auto", "characters", "utf-16", "graphemes", "bytes", "tokens", "crlf-as-one"]


@command
def convert(
    input_path: Annotated[
        Path, Argument(metavar="IN", help="An annotated file, or a folder; .gz too.")
    ],
    output_path: Annotated[Path, Argument(metavar="OUT", help="The .spacy file to write.")],
    lang: Annotated[str | None, Option(help="Language code, such as en; xx for any.")] = None,
    config: Annotated[
        Path | None, Option(help="Take the tokenizer from this training config, not --lang.")
    ] = None,
    format_name: Annotated[
        Format, Option("--format", help="By default told from the content.")
    ] = "auto",
    encoding: Annotated[str, Option(help="The input's text encoding.")] = "utf-8",
    scheme: Annotated[
        Literal["auto", "io"], Option(help="io also reads tags with no prefix, such as PER.")
    ] = "auto",
    tag_names: Annotated[
        str | None, Option(help="Names for integer tags, in order: O,B-PER,I-PER.")
    ] = None,
    token_column: Annotated[int | None, Option(min=1, help="The tokens' column, from 1.")] = None,
    tag_column: Annotated[int | None, Option(min=1, help="The tags' column, from 1.")] = None,
    sentence_column: Annotated[
        int | None, Option(min=1, help="The column whose value changes with each sentence.")
    ] = None,
    fields: Annotated[
        str | None, Option(help="The names of a record's fields: text=body,spans=marks,start=from.")
    ] = None,
    by_sentence: Annotated[
        bool, Option("--by-sentence", help="One Doc a sentence, even where documents are marked.")
    ] = False,
    spans_key: Annotated[
        str | None,
        Option(help="Keep nested and overlapping spans, in this group of doc.spans, such as sc."),
    ] = None,
    align: Annotated[
        Literal["unknown", "expand", "contract"],
        Option(help="What becomes of a span with an edge inside a token."),
    ] = "unknown",
    offsets: Annotated[Offsets, Option(help="What the file's offsets count.")] = "auto",
    ends: Annotated[
        Literal["auto", "exclusive", "inclusive"],
        Option(help="Whether a span's end is the position after it, or its last one."),
    ] = "auto",
    annotated_labels: Annotated[
        str | None, Option(help="The data is annotated for these labels only: PER,ORG.")
    ] = None,
    dev_fraction: Annotated[
        float | None, Option(help="Move this share of the documents to a second file.")
    ] = None,
    dev_output: Annotated[
        Path | None, Option(help="That file. By default NAME.dev.spacy for NAME.spacy.")
    ] = None,
    dev: Annotated[
        str, Option(metavar="FILE", help="Fill the dev file from this input, not from a share.")
    ] = "",
    test_fraction: Annotated[
        float | None, Option(help="Move this share of the documents to a test file.")
    ] = None,
    test_output: Annotated[
        Path | None, Option(help="That file. By default NAME.test.spacy for NAME.spacy.")
    ] = None,
    test: Annotated[
        str, Option(metavar="FILE", help="Fill the test file from this input, not from a share.")
    ] = "",
    seed: Annotated[int, Option(help="Seed of the split.")] = 0,
    strict: Annotated[
        bool, Option("--strict", help="Fail rather than trim, realign or skip annotation.")
    ] = False,
    verbose: Annotated[bool, Option("--verbose", help="List every place in the notes.")] = False,
    force: Force = False,
) -> None:
    """Convert a corpus or an annotation tool's export to a .spacy file for training."""
    from ..data import tokenizer_pipeline
    from ..data.conversion import convert_corpus
    from ..data.notes import Notes
    from ..data.source import ReadOptions

    held_out = [
        *_held_out("dev", dev, dev_fraction, dev_output, output_path),
        *_held_out("test", test, test_fraction, test_output, output_path),
    ]
    if sum(one.fraction for one in held_out) >= 1:
        raise InputError("--dev-fraction and --test-fraction leave nothing to train on.")
    options = ReadOptions(
        format=format_name,
        encoding=encoding,
        scheme=scheme,
        tag_names=_names(tag_names, "--tag-names") or (),
        token_column=token_column,
        tag_column=tag_column,
        sentence_column=sentence_column,
        fields=_field_names(fields),
        spans_key=spans_key,
        by_sentence=by_sentence,
        align=align,
        offsets=offsets,
        ends=ends,
        annotated_labels=_names(annotated_labels, "--annotated-labels"),
    )
    nlp, notes = tokenizer_pipeline(lang, config), Notes(strict=strict)
    outputs = convert_corpus(
        input_path, output_path, nlp, options, notes, held_out=held_out, seed=seed, force=force
    )
    for path, output in outputs.items():
        echo("\n".join([f"Wrote {path}", *output.summary()]))
    if lines := notes.lines(verbose=verbose):
        echo("\n  ".join(["Notes", *lines]))


def _held_out(
    name: str, source: str, fraction: float | None, path: Path | None, main_output: Path
) -> list["HeldOut"]:
    """The dev or test set, if one is asked for. An empty `source` is none, for project.yml."""
    from ..data.dev_split import HeldOut

    if not source and fraction is None and path is None:
        return []
    path = path or main_output.parent / f"{main_output.stem}.{name}.spacy"
    if source:
        return [HeldOut(path, source=Path(source))]
    if fraction is None or not 0 < fraction < 1:
        raise InputError(f"a {name} set needs a --{name}-fraction between 0 and 1, such as 0.2.")
    return [HeldOut(path, fraction)]


def _names(listed: str | None, option: str) -> list[str] | None:
    if listed is None:
        return None
    names = [name.strip() for name in listed.split(",")]
    if not all(names):
        raise InputError(f'{option} takes names with commas between them, not "{listed}".')
    return names


def _field_names(listed: str | None) -> dict[str, str]:
    pairs = [item.partition("=") for item in _names(listed, "--fields") or ()]
    if not all(name.strip() for _, _, name in pairs):
        raise InputError(f'--fields takes pairs such as text=body,spans=marks, not "{listed}".')
    return {role.strip(): name.strip() for role, _, name in pairs}
