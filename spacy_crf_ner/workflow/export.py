"""A trained pipeline as a wheel that needs only spaCy: its weights, and a copy of the runtime."""

import json
import re
import shutil
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from packaging.requirements import Requirement
from spacy.cli.package import get_third_party_dependencies
from spacy.language import DEFAULT_CONFIG, Language
from thinc.api import Config

from .. import runtime
from ..data.annotated import read_annotated
from ..evaluation.analysis import Sample
from ..evaluation.performance import performance
from ..model.network import storage
from ..model.wrapper import has_own_embedder, shim_of
from ..pipeline.base import CrfPipe
from ..pipeline.inference import annotate_examples, make_example
from ..pipeline.loading import load_pipeline
from ..pipeline.recogniser import CrfRecogniser
from ..runtime.annotation.entities import entities_of
from ..runtime.errors import InputError
from ..runtime.saved_format import write_header
from .config_text import config_bytes, escape_values
from .saving import check_version, content_version, save_pipeline
from .wheels import write_wheel

_PLUGIN = "spacy_crf_ner"
_NAME = re.compile(r"[A-Za-z0-9_]*[A-Za-z0-9]")
_SETTINGS = ("spans_key", "threshold", "set_ents")
_SCORES = ("ents_", "spans_", "token_")
_SPLITS = {
    "dev": "on the dev split, which chose or calibrated the model",
    "agreement": "as agreement with its teacher, which is not accuracy",
    "cross-validation": "by cross-validation",
}
_DISTIL_FIRST = "For a fast model in a wheel: `spacy crf-ner distil {model} TEXT OUT --lang {lang}`"
_INIT = '''"""A spaCy pipeline, exported by spacy-crf-ner."""

from pathlib import Path

from spacy.util import get_model_meta, load_model_from_init_py

from .runtime.annotation.extraction import Entity
from .runtime.kernels.choice import warm_up
from .runtime.standalone import register

__all__ = ["Entity", "load", "warm_up"]
__version__ = get_model_meta(Path(__file__).parent)["version"]

register(__name__)


def load(**overrides):
    return load_model_from_init_py(__file__, **overrides)
'''
# The last two let spaCy load a pipeline that a user has saved from the package's.
_ENTRY_POINTS = """[spacy_models]
{package} = {package}

[spacy_factories]
{package}_crf_ner = {package}.runtime.standalone:make_recogniser
{package}_crf_spans = {package}.runtime.standalone:make_span_recogniser

[spacy_tokenizers]
{package}.Tokenizer.v1 = {package}.runtime.standalone:make_tokenizer_v1
{package}.Tokenizer.v2 = {package}.runtime.standalone:make_tokenizer_v2
{package}.Tokenizer.v3 = {package}.runtime.standalone:make_tokenizer_v3
"""


def export(
    model: str | Path,
    folder: str | Path,
    *,
    name: str,
    version: str | None = None,
    test: str | Path | None = None,
    force: bool = False,
) -> Path:
    """Write the wheel of `{lang}_{name}` under `folder`. With `test`, record its scores there.

    By default the version ends in a digest of the wheel's content.
    """
    check_name(name)
    version = check_version(version)
    nlp = load_pipeline(model)
    package = f"{nlp.lang}_{name}"
    config = _standalone_config(nlp, package, model)
    with TemporaryDirectory() as temporary:
        root = Path(temporary, package)
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(runtime.__file__).parent, root / "runtime", ignore=ignore)
        (root / "__init__.py").write_text(_INIT, "utf-8")
        _save_pipeline(nlp, root / "data")
        (root / "data/config.cfg").write_bytes(config_bytes(escape_values(config)))
        meta = _meta(nlp, config, name, None if test is None else Path(test))
        meta["version"] = version = version or content_version(nlp, root, json.dumps(meta))
        data = (root / "data").rename(root / f"{package}-{version}")
        for place in (root, data):
            (place / "meta.json").write_text(json.dumps(meta, indent=2), "utf-8")
        return write_wheel(
            root,
            Path(folder),
            version=version,
            fields=_wheel_fields(meta),
            description=_description(package, meta),
            entry_points=_ENTRY_POINTS.format(package=package),
            force=force,
        )


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(
            f'`name=...` takes letters and digits, with underscores between them, not "{name}".'
        )
    return name


def _own_pipes(nlp: Language) -> dict[str, CrfPipe]:
    return {name: pipe for name, pipe in nlp.components if isinstance(pipe, CrfPipe)}


def _standalone_config(nlp: Language, package: str, model: str | Path) -> Config:
    """The config that the wheel loads. The training blocks are left out, with their paths."""
    pipes, source = _own_pipes(nlp), nlp.config.interpolate()
    if not pipes:
        raise InputError(f"{model}: this pipeline has no crf_ner component, only {nlp.pipe_names}.")
    factories = [nlp.get_pipe_meta(name).factory for name in nlp.component_names]
    if any("transformer" in factory for factory in factories) or not all(
        has_own_embedder(pipe.model) for pipe in pipes.values()
    ):
        raise InputError(
            f"{model}: it runs on a transformer or another encoder, which the wheel cannot hold. "
            + _DISTIL_FIRST.format(model=model, lang=nlp.lang)
        )
    config = DEFAULT_CONFIG.copy()
    config.update(nlp=source["nlp"], components=source["components"])
    for name, pipe in pipes.items():
        settings = {key: pipe.cfg[key] for key in _SETTINGS if key in pipe.cfg}
        factory = f"{package}_{nlp.get_pipe_meta(name).factory}"
        config["components"][name] = {"factory": factory, **settings}
    tokenizer = config["nlp"]["tokenizer"]
    tokenizer["@tokenizers"] = tokenizer["@tokenizers"].replace(f"{_PLUGIN}.", f"{package}.")
    if needed := re.search(rf'"{_PLUGIN}\.[\w.]+"', escape_values(config).to_str()):
        raise InputError(f"{model}: another component uses {needed[0]}, which the wheel lacks.")
    return config


def _save_pipeline(nlp: Language, folder: Path) -> None:
    """Our components hold plain arrays, without the wrapping that Thinc gives them."""
    pipes = _own_pipes(nlp)
    save_pipeline(nlp, folder, exclude=list(pipes))
    for name, pipe in pipes.items():
        weights = storage.to_bytes(shim_of(pipe.model).module)
        (folder / name).mkdir()
        (folder / name / "model").write_bytes(weights)
        (folder / name / "cfg").write_bytes(write_header(pipe.header, weights))


def _meta(nlp: Language, config: Config, name: str, test: Path | None) -> dict[str, Any]:
    # `spacy train` records the scores of the split that chose the checkpoint.
    scores = {nlp.meta.get("performance_split", "dev"): nlp.meta.get("performance")}
    if test is not None:
        scores["test"] = _test_scores(nlp, test)
    scores = {
        split: {key: value for key, value in found.items() if key.startswith(_SCORES)}
        for split, found in scores.items()
        if found
    }
    others = config.copy()
    others["nlp"]["tokenizer"] = nlp.config["nlp"]["tokenizer"]
    for pipe in _own_pipes(nlp):
        del others["components"][pipe]
    headline = next(reversed(scores), None)
    return {
        **nlp.meta,
        "name": name,
        # Other components keep to the spaCy that saved them, as in any packaged pipeline.
        **({} if others["components"] else {"spacy_version": str(_requirement("spacy").specifier)}),
        "requirements": get_third_party_dependencies(others, exclude=["spacy-crf-ner", _PLUGIN]),
        "performance": scores.get(headline or "", {}),
        "performance_split": headline,
        "scores": scores,
    }


def _test_scores(nlp: Language, path: Path) -> dict[str, Any]:
    """spaCy's scores, except a recogniser's: those count every annotated span, as `report` does."""
    recognisers = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, CrfRecogniser)]
    keys = dict.fromkeys(pipe.spans_key for pipe in recognisers)
    rejected = [pipe.cfg.get("incorrect_spans_key") for pipe in recognisers]
    gold = {
        key: read_annotated(path, nlp, key, ignored_groups=rejected).docs for key in keys or [None]
    }
    scores = nlp.evaluate([make_example(nlp, doc) for doc in next(iter(gold.values()))])
    for key in keys:
        if any(entities_of(doc, key) for doc in gold[key]):
            examples = annotate_examples(nlp, gold[key])
            scores |= performance(Sample(examples, key, range(len(examples)), ()))
    return scores


def _wheel_fields(meta: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        ("Summary", meta.get("description") or "A spaCy pipeline that needs only spaCy."),
        ("Requires-Python", metadata.metadata(_PLUGIN)["Requires-Python"]),
        *(
            ("Requires-Dist", needed)
            for needed in (f"spacy{meta['spacy_version']}", *meta["requirements"])
        ),
        ("Provides-Extra", "fast"),
        ("Requires-Dist", f'{_requirement("numba")}; extra == "fast"'),
    ]


def _requirement(name: str) -> Requirement:
    return next(r for r in map(Requirement, metadata.requires(_PLUGIN) or ()) if r.name == name)


def _description(package: str, meta: dict[str, Any]) -> str:
    lines = [f'Load it with `spacy.load("{package}")`.', ""]
    lines += [
        f"- `{name}`: {', '.join(labels)}" for name, labels in meta["labels"].items() if labels
    ]
    for split, scores in meta["scores"].items():
        found = [key for key in sorted(scores) if key.endswith("_f") and scores[key] is not None]
        for key in [key for key in found if key != "token_f"] or found:
            line = (
                f"- `{key}` {_SPLITS.get(split, f'on the {split} split')}: {100 * scores[key]:.1f}"
            )
            if bounds := scores.get(f"{key}_interval"):
                line += f" (95% interval {100 * bounds[0]:.1f} to {100 * bounds[1]:.1f})"
            lines.append(line)
    return "\n".join(lines) + "\n"
