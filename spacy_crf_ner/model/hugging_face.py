"""Loading a Hugging Face model, as an encoder or as a teacher. None of its own code is run."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import torch
from spacy.util import is_package

from ..runtime.errors import InputError

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_PIPELINE_NAME = re.compile(r"[a-z]{2,3}_\w+")  # spaCy's convention, as in en_core_web_sm
_FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".json", ".xlsx", ".spacy", ".whl", ".cfg")


class Pretrained(NamedTuple):
    tokenizer: Any
    model: Any
    missing_weights: list[str]  # The files lack these, so they are random.


def check_installed() -> None:
    if find_spec("transformers") is None:
        raise InputError(
            "a Hugging Face model needs the library transformers: pip install transformers"
        )


def import_transformers() -> Any:
    check_installed()
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def may_be_on_hub(name: str | Path) -> bool:
    """A mistyped path is not sent there, since it may be private. Nor is a pipeline's name."""
    if not isinstance(name, str) or not _HUB_NAME.fullmatch(name):
        return False
    path = Path(name)
    is_local = path.exists() or is_package(name) or ("/" in name and path.parent.exists())
    return not (is_local or path.suffix.lower() in _FILE_SUFFIXES or _PIPELINE_NAME.fullmatch(name))


def is_folder(name: str) -> bool:
    """False for a name on the hub. It raises for a name that can be neither."""
    if not (Path(name).is_dir() or may_be_on_hub(name)):
        raise InputError(
            f"{name}: no such folder. Give the folder of a Hugging Face model, or its name on the "
            "hub, such as roberta-base."
        )
    return Path(name).is_dir()


def load_config(name: str, revision: str | None) -> Any:
    with _plain_errors(name):
        return import_transformers().AutoConfig.from_pretrained(name, **_source(name, revision))


def load_pretrained(
    name: str, revision: str | None, auto_class: str = "AutoModel", **model_options: Any
) -> Pretrained:
    transformers, source = import_transformers(), _source(name, revision)
    with _plain_errors(name), torch.random.fork_rng(devices=[]):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
        torch.default_generator.manual_seed(0)  # Missing weights, such as a pooler, must not vary.
        model, loading = getattr(transformers, auto_class).from_pretrained(
            name, output_loading_info=True, **source, **model_options
        )
    # With no files to read, transformers makes a tokenizer that knows only its special tokens.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{name}: it has no fast tokenizer, which is needed for offsets.")
    return Pretrained(tokenizer, model, sorted(loading["missing_keys"]))


def _source(name: str, revision: str | None) -> dict[str, Any]:
    return {"revision": revision, "trust_remote_code": False, "local_files_only": is_folder(name)}


@contextmanager
def _plain_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each of a model's files is missing or damaged in its own way.
        cause = str(error).strip().partition("\n")[0]
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which is never run."
        raise InputError(f"{name}: cannot load this Hugging Face model: {cause}") from None
