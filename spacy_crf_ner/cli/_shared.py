"""What several commands share."""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option

from ..pipeline.missing_model import is_pipeline_folder
from ..ready_made import is_ready_made
from ..runtime.errors import InputError
from ._app import echo

if TYPE_CHECKING:
    from ..teachers import LanguageModelOptions

# The panels of --help.
MODEL_PANEL, RAW_TEXT_PANEL, RUNNING_PANEL = "Model", "Reading raw text", "Speed and hardware"
_LANGUAGE_MODEL = "With a language model (openai:NAME)"

LANG_HELP = "The text's language code, such as en or de. Use xx if spaCy does not have it."
RAW_TEXT_HELP = "Raw text: a .txt, .md, .jsonl, .csv, .tsv or .parquet file, or a folder of them."
ANNOTATED_HELP = (
    "Text with its entities marked: a .spacy file, or a file or folder in any format that "
    "`convert` reads, such as CoNLL or JSONL."
)
TEACHER_HELP = (
    "A spaCy pipeline (its folder or name, such as en_crf_web), a Hugging Face NER model "
    "(OWNER/NAME or a folder), a language model (openai:NAME), or a term list (a .txt file with "
    "one term on each line, a .csv file of term and label, or EntityRuler patterns)."
)
PRESETS_HELP = """The kind of model.

default: a small, fast model, trained from scratch.

en_crf_web: starts from the ready-made English model.

vectors: uses spaCy's word vectors.

pretrained: uses the subword vectors of a multilingual model.

encoder: uses a frozen pretrained encoder. It is slower, and the most accurate on little data.

transformer: fine-tunes a transformer.

spans: finds entities that nest or overlap."""
VERSION_DEFAULT = "0.1.0 and a hash of the content"


def refuse_model(path: Path) -> Path:
    """For an argument that takes data. Typer prints the right order above the error."""
    if is_pipeline_folder(path) or (is_ready_made(str(path)) and not path.exists()):
        raise BadParameter(
            f"{path} is a model, but data is expected here. Check the order of the arguments."
        )
    return path


Model = Annotated[
    str,
    Argument(
        metavar="MODEL",
        help="A trained pipeline: its folder, its installed name, or the ready-made en_crf_web.",
    ),
]
GoldData = Annotated[Path, Argument(metavar="DATA", help=ANNOTATED_HELP, callback=refuse_model)]
Texts = Annotated[Path, Argument(metavar="IN", help=RAW_TEXT_HELP, callback=refuse_model)]
TextKey = Annotated[
    str,
    Option(
        metavar="NAME",
        help="The JSON field, or the table's column, that holds the text.",
        rich_help_panel=RAW_TEXT_PANEL,
    ),
]
DocumentPer = Annotated[
    Literal["file", "line"] | None,
    Option(
        help="Whether each file or each line of plain text is a document.",
        show_default="file for a folder, and line for a single file",
        rich_help_panel=RAW_TEXT_PANEL,
    ),
]
RequiredLang = Annotated[str, Option("--lang", "-l", metavar="CODE", help=LANG_HELP)]
TokenizerLang = Annotated[str | None, Option("--lang", "-l", metavar="CODE", help=LANG_HELP)]
TokenizerConfig = Annotated[
    Path | None, Option(help="Use the tokenizer of this training config, instead of --lang.")
]
Lang = Annotated[
    str,
    Option(
        "--lang",
        "-l",
        metavar="CODE",
        help="The text's language code. It is used only if MODEL is not a spaCy pipeline.",
    ),
]
GpuId = Annotated[
    int,
    Option(
        "--gpu-id",
        "-g",
        metavar="N",
        help="The GPU to use, such as 0, or -1 for the CPU.",
        rich_help_panel=RUNNING_PANEL,
    ),
]
Force = Annotated[bool, Option("--force", "-F", help="Replace the output if it exists.")]
PartSize = Annotated[
    int,
    Option(
        min=1,
        metavar="N",
        help="How many annotated texts to save in one file. A stopped run keeps finished files.",
        rich_help_panel=RUNNING_PANEL,
    ),
]
Workers = Annotated[
    int,
    Option(
        min=1,
        metavar="N",
        help="How many processes annotate at once. Use at most one for each CPU core.",
        rich_help_panel=RUNNING_PANEL,
    ),
]
Scheduler = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="Annotate on the Dask cluster that has this scheduler.",
        rich_help_panel=RUNNING_PANEL,
    ),
]
Encoder = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The Hugging Face model, or its folder, that the encoder preset uses.",
        show_default="roberta-base for English, and otherwise xlm-roberta-base",
        rich_help_panel=MODEL_PANEL,
    ),
]
SpansKey = Annotated[
    str | None,
    Option(
        metavar="KEY",
        help="Learn entities that nest or overlap, with any preset. They go in this group of "
        "doc.spans.",
        show_default="sc for the spans preset",
        rich_help_panel=MODEL_PANEL,
    ),
]
Steps = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="How many batches to train on.",
        show_default="chosen from the size of the data",
        rich_help_panel=MODEL_PANEL,
    ),
]
PackageName = Annotated[
    str | None,
    Option(
        "--name",
        metavar="NAME",
        help="A name for the wheel. With --lang en, contracts gives the package en_contracts.",
        show_default="the name of OUT",
    ),
]
RawWords = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="If the teacher is a pretrained encoder, how many words of the raw text it labels.",
        show_default="200,000, or 2,000,000 on a GPU",
        rich_help_panel=RAW_TEXT_PANEL,
    ),
]
BaseUrl = Annotated[
    str | None,
    Option(
        metavar="URL",
        help="The server to send your text to, such as http://localhost:11434/v1. If it needs an "
        "API key, set OPENAI_API_KEY.",
        rich_help_panel=_LANGUAGE_MODEL,
    ),
]
Labels = Annotated[
    list[str] | None,
    Option(
        metavar="A,B",
        help="The labels to find, such as PER,DRUG. To describe one, write "
        '"DRUG=a medicine, by any of its names". You can repeat this option.',
        show_default="the labels of the annotated data",
        rich_help_panel=_LANGUAGE_MODEL,
    ),
]
Concurrency = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="How many requests to send at once.",
        show_default="4",
        rich_help_panel=_LANGUAGE_MODEL,
    ),
]
# In a description, a comma is prose if a space or a digit follows it, but not before NAME=.
_DESCRIBED_LABEL = re.compile(r"([^,=]+)(?:=((?:[^,]|,(?=[\s\d])(?!\s*[^\s,=]+\s*=))*))?")
AnyModel = Annotated[str, Argument(metavar="MODEL", help=TEACHER_HELP)]
# Some records failed and the rest were written. 1 is any other error, and 2 a wrong option.
SOME_RECORDS_FAILED = 3


def language_model_options(
    base_url: str | None, labels: list[str] | None, concurrency: int | None
) -> "LanguageModelOptions":
    from ..teachers import LanguageModelOptions

    return LanguageModelOptions(base_url, parse_labels(labels), concurrency)


def parse_labels(labels: list[str] | None) -> dict[str, str] | None:
    """The description of each label, which may be empty."""
    described: dict[str, str] = {}
    for name, description in _DESCRIBED_LABEL.findall(",".join(map(str.strip, labels or ()))):
        name, description = name.strip(), description.strip()
        if description and described.get(name, "") not in ("", description):
            raise BadParameter(f"{name} has two descriptions.", param_hint="--labels")
        if name:
            described[name] = description or described.get(name, "")
    return described or None


def parse_label_map(pairs: list[str] | None) -> dict[str, str]:
    renamed: dict[str, str] = {}
    for pair in pairs or ():
        old, _, new = (part.strip() for part in pair.partition("="))
        if not (old and new) or renamed.setdefault(old, new) != new:
            raise BadParameter(
                f"expected FROM=TO, once for each label, got {pair}.", param_hint="--map"
            )
    return renamed


def protect_inputs(output: Path, model: str, *inputs: Path | None) -> None:
    """A slip in the order of the arguments must not cost anyone their data."""
    from ..teachers.saved_pipeline import protect_model

    protect_model(output, model)
    if output.suffix == ".spacy":
        raise InputError(
            f"{output}: OUT is the output, which cannot be a .spacy file. Give another name, or "
            "check the order of the arguments."
        )
    for path in filter(None, inputs):
        if output.exists() and output.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{output}: this is part of the input, and would be overwritten.")


def shell_word(path: Path) -> str:
    """A path as it must be typed in a command."""
    return shlex.quote(path.as_posix())


def name_other_files(files: list[Path]) -> None:
    from ..data.raw import describe_other_files

    if files:
        echo(describe_other_files(files), err=True)
