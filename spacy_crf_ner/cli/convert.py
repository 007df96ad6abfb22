"""`spacy crf-ner convert`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from typer import Argument, Option

from ..runtime.errors import InputError
from ._app import command, echo
from ._shared import Force, TokenizerConfig, TokenizerLang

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
_DETECTION = "If the input is not read correctly"


def _split(help: str, metavar: str | None = None) -> Any:
    return Option(help=help, metavar=metavar, rich_help_panel="Dev and test sets")


def _detection(help: str, metavar: str | None = None, min: int | None = None) -> Any:
    return Option(help=help, metavar=metavar, min=min, rich_help_panel=_DETECTION)


@command
def convert(
    input_path: Annotated[
        Path, Argument(metavar="IN", help="An annotated file, which may be gzipped, or a folder.")
    ],
    output_path: Annotated[Path, Argument(metavar="OUT", help="The .spacy file to write.")],
    lang: TokenizerLang = None,
    config: TokenizerConfig = None,
    by_sentence: Annotated[
        bool, Option("--by-sentence", help="Make one Doc for each sentence, not each document.")
    ] = False,
    spans_key: Annotated[
        str | None,
        Option(
            metavar="KEY",
            help="Keep entities that nest or overlap, in this group of doc.spans, such as sc.",
        ),
    ] = None,
    annotated_labels: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="The only labels that this data was annotated for, such as PER,ORG. Training "
            "then allows for unmarked entities of other labels.",
        ),
    ] = None,
    strict: Annotated[
        bool, Option("--strict", help="Stop with an error instead of changing or skipping a span.")
    ] = False,
    verbose: Annotated[
        bool, Option("--verbose", help="List every place where something was changed or skipped.")
    ] = False,
    force: Force = False,
    dev_fraction: Annotated[
        float | None, _split("Move this share of the documents, such as 0.2, to a dev file.")
    ] = None,
    dev: Annotated[str, _split("Make the dev file from this input instead.", "FILE")] = "",
    dev_output: Annotated[
        Path | None, _split("The dev file to write. For NAME.spacy, it is NAME.dev.spacy.")
    ] = None,
    test_fraction: Annotated[
        float | None, _split("Move this share of the documents to a test file.")
    ] = None,
    test: Annotated[str, _split("Make the test file from this input instead.", "FILE")] = "",
    test_output: Annotated[
        Path | None, _split("The test file to write. For NAME.spacy, it is NAME.test.spacy.")
    ] = None,
    seed: Annotated[int, _split("The random seed of the split.", "N")] = 0,
    format_name: Annotated[
        Format,
        Option(
            "--format",
            metavar="NAME",
            help=f"The input's format: {', '.join(get_args(Format))}.",
            rich_help_panel=_DETECTION,
        ),
    ] = "auto",
    encoding: Annotated[str, _detection("The input's text encoding, such as cp1252.")] = "utf-8",
    scheme: Annotated[
        Literal["auto", "io"], _detection("Use io if tags have no B- or I- prefix, as in PER.")
    ] = "auto",
    tag_names: Annotated[
        str | None,
        _detection("If tags are numbers, their names in order, such as O,B-PER,I-PER.", "A,B"),
    ] = None,
    token_column: Annotated[
        int | None, _detection("The column of the tokens, counting from 1.", "N", min=1)
    ] = None,
    tag_column: Annotated[
        int | None, _detection("The column of the tags, counting from 1.", "N", min=1)
    ] = None,
    sentence_column: Annotated[
        int | None, _detection("The column whose value changes with each sentence.", "N", min=1)
    ] = None,
    fields: Annotated[
        str | None,
        _detection("What your records call their fields, such as text=body,spans=marks.", "A=B"),
    ] = None,
    offsets: Annotated[
        Offsets,
        _detection(f"What a span's start and end count: {', '.join(get_args(Offsets))}.", "UNIT"),
    ] = "auto",
    ends: Annotated[
        Literal["auto", "exclusive", "inclusive"],
        _detection(
            "Whether a span's end is exclusive, as in Python, or inclusive.", metavar="KIND"
        ),
    ] = "auto",
    align: Annotated[
        Literal["unknown", "expand", "contract"],
        _detection(
            "What to do with a span that starts or ends inside a token. With unknown, training "
            "ignores its tokens. With expand or contract, it is fitted to whole tokens.",
            "HOW",
        ),
    ] = "unknown",
) -> None:
    """Convert annotated data, such as CoNLL or an annotation tool's export, to a .spacy file.

    It detects the format. `train` reads the same formats directly, so you need this command only
    for `spacy train`, or for the options below.

    Example: python -m spacy crf-ner convert labelled.jsonl train.spacy --lang en
    """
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
