"""What several commands share."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from tqdm import tqdm
from typer import Argument, BadParameter, Option

from ..runtime.errors import InputError
from ._app import echo

if TYPE_CHECKING:
    from ..teachers import LanguageModelOptions

Item = TypeVar("Item")

Model = Annotated[
    str,
    Argument(
        metavar="MODEL",
        help="A trained pipeline: its folder, its installed name, or the ready-made en_crf_web.",
    ),
]
GoldData = Annotated[
    Path, Argument(metavar="DATA", help="Annotated data, in any format that `convert` reads.")
]
Texts = Annotated[
    Path,
    Argument(
        metavar="IN",
        help="Raw text: a .txt, .md, .jsonl, .csv, .tsv or .parquet file, or a folder of them.",
    ),
]
TextKey = Annotated[str, Option(help="The JSON field, or the table's column, that holds the text.")]
DocumentPer = Annotated[
    Literal["file", "line"] | None,
    Option(
        help="What one document of plain text is. By default a file in a folder, and a line in a "
        "single file."
    ),
]
Lang = Annotated[
    str, Option("--lang", "-l", help="The language, for a MODEL that is not a spaCy pipeline.")
]
GpuId = Annotated[int, Option("--gpu-id", "-g", help="The GPU to use, or -1 for the CPU.")]
Force = Annotated[bool, Option("--force", "-F", help="Replace outputs that exist.")]
PartSize = Annotated[int, Option(min=1, help="Records in each part.")]
Workers = Annotated[int, Option(min=1, help="Local processes, one for each core.")]
Scheduler = Annotated[
    str | None, Option(help="Run on the Dask scheduler at this address, not here.")
]
Encoder = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The Hugging Face model, or its folder, for the encoder preset.",
        show_default="roberta-base for English, and otherwise xlm-roberta-base",
    ),
]
RawWords = Annotated[
    int | None,
    Option(
        min=1,
        help="The most words of the raw text that an encoder labels as teacher.",
        show_default="200,000, or 2,000,000 on a GPU",
    ),
]
TEACHER_HELP = (
    "A spaCy pipeline, a Hugging Face token-classification model (OWNER/NAME or a folder), a "
    "language model (openai:MODEL), or a term list: a .txt of a term a line, a .csv of term and "
    "label, or EntityRuler patterns."
)
_LANGUAGE_MODEL = "Language model (openai:MODEL)"
BaseUrl = Annotated[
    str | None,
    Option(
        metavar="URL",
        help="The server that is sent your text, such as http://localhost:11434/v1. Any key is "
        "read from OPENAI_API_KEY.",
        rich_help_panel=_LANGUAGE_MODEL,
    ),
]
Labels = Annotated[
    list[str] | None,
    Option(
        metavar="A,B",
        help='What to find, as PER,DRUG or "DRUG=a medicine, by any of its names". Repeatable.',
        show_default="those of any annotated data",
        rich_help_panel=_LANGUAGE_MODEL,
    ),
]
Concurrency = Annotated[
    int | None,
    Option(
        min=1,
        help="The most requests in progress at a time.",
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


def progress(items: Iterable[Item], unit: str = " docs") -> Iterable[Item]:
    """With a progress bar, on a terminal only."""
    return tqdm(items, unit=unit, disable=None, leave=False, delay=1)


def protect_inputs(output: Path, model: str, *inputs: Path | None) -> None:
    """A slip in the order of the arguments must not cost anyone their data."""
    from ..teachers.saved_pipeline import protect_model

    protect_model(output, model)
    if output.suffix == ".spacy":
        raise InputError(f"{output}: OUT is written, and is not a .spacy file. Give another name.")
    for path in filter(None, inputs):
        if output.exists() and output.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{output}: this is part of the input, and would be overwritten.")


def shell_word(path: Path) -> str:
    """A path as it must be typed in a command."""
    return shlex.quote(path.as_posix())


def name_other_files(files: list[Path]) -> None:
    if files:
        names = ", ".join(map(str, files[:5])) + (", ..." if len(files) > 5 else "")
        echo(f"{len(files)} files are not raw text, and were not read: {names}", err=True)
