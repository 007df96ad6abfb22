"""A Hugging Face token-classification model as a teacher. None of a model's own code is run."""

import json
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from ..languages import blank_pipeline
from ..model.devices import torch_device
from ..pipeline.bfloat16 import has_bfloat16
from ..runtime.errors import InputError
from .answers import READING_VERSION
from .plain_text import plain_text
from .saved_pipeline import folder_digest
from .subword_tags import SubwordTags

_FACTORY = "spacy_crf_ner_hugging_face"
# In subwords. Each is read in the window where it has more context. Most of these models learned
# from single sentences, and do worse on much longer input.
_WINDOW, _OVERLAP = 64, 16
_BATCH_WINDOWS, _BATCH_DOCS = 32, 256


class HuggingFaceModel(NamedTuple):
    name: str  # on the hub, or an absolute path
    revision: str  # the commit, or the digest of the folder
    lang: str
    gpu_id: int

    @classmethod
    def in_folder(cls, path: Path, lang: str, gpu_id: int) -> "HuggingFaceModel":
        return cls(str(path.absolute()), folder_digest(str(path)), lang, gpu_id)

    @classmethod
    def on_hub(cls, name: str, lang: str, gpu_id: int) -> "HuggingFaceModel":
        _import_transformers(name)
        return cls(name, _download_config(name).parent.name, lang, gpu_id)

    def is_token_classifier(self) -> bool:
        """Or else it is a plain encoder, or has a head for some other task."""
        folder = Path(self.name)
        file = folder / "config.json" if folder.is_absolute() else _download_config(self.name)
        try:
            heads = json.loads(file.read_bytes()).get("architectures") or ()
            return any(head.endswith("ForTokenClassification") for head in heads)
        except (ValueError, AttributeError, TypeError):
            raise InputError(f"{file}: this is not a model's config.") from None

    @property
    def digest(self) -> str:
        return sha256(f"{self.revision} {self.lang} {READING_VERSION}".encode()).hexdigest()

    def has_digest(self, digest: str) -> bool:
        return digest == self.digest

    def load(self) -> Language:
        local = Path(self.name).is_absolute()
        if local and folder_digest(self.name) != self.revision:
            raise InputError(f"{self.name}: this model has changed since the run began.")
        nlp = blank_pipeline(self.lang)
        source = {"source": self.name, "revision": None if local else self.revision}
        nlp.add_pipe(_FACTORY, config={**source, "gpu_id": self.gpu_id})
        return nlp


@Language.factory(_FACTORY, assigns=["doc.ents"])
class TokenClassifier:
    def __init__(
        self, nlp: Language, name: str, source: str, revision: str | None, gpu_id: int
    ) -> None:
        device = torch_device(gpu_id)
        self._tokenizer, self._model = _load(source, revision)
        self._model.to(device)
        if gpu_id < 0 and has_bfloat16():
            self._model.bfloat16()
        config = self._model.config
        self._reader = SubwordTags(nlp, [config.id2label[i] for i in range(config.num_labels)])
        self.labels = self._reader.labels
        # RoBERTa has two positions that no subword can take.
        positions = getattr(config, "max_position_embeddings", _WINDOW + 2) - 2
        self._window = min(_WINDOW, self._tokenizer.model_max_length, positions)
        self._margin = self._window * _OVERLAP // _WINDOW // 2

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = _BATCH_DOCS) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            plain = list(map(plain_text, docs))
            found = self._classify([text for text, _ in plain])
            for doc, (_, words), subwords in zip(docs, plain, found, strict=True):
                self._reader.annotate(doc, words, *subwords)
                yield doc

    def _classify(self, texts: list[str]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each text, its subwords' characters, `[subwords, 2]`, and `[subwords, tags]`."""
        windows = self._tokenizer(
            texts,
            truncation=True,
            max_length=self._window,
            stride=2 * self._margin,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        owners = [-1, *windows["overflow_to_sample_mapping"], -1]
        found: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in texts]
        for index, probabilities in enumerate(self._probabilities(windows["input_ids"])):
            before, text, after = owners[index : index + 3]
            rows = [row for row, side in enumerate(windows.sequence_ids(index)) if side is not None]
            rows = rows[
                self._margin * (before == text) : len(rows) - self._margin * (after == text)
            ]
            offsets = np.array(windows["offset_mapping"][index], np.int64).reshape(-1, 2)
            found[text].append((offsets[rows], probabilities[rows]))
        return [tuple(map(np.concatenate, zip(*pieces, strict=True))) for pieces in found]  # type: ignore[misc]

    @torch.inference_mode()
    def _probabilities(self, windows: list[list[int]]) -> list[np.ndarray]:
        """Windows of about one length go together, so little of the work is padding."""
        results = [np.empty((0, self._model.config.num_labels), np.float32)] * len(windows)
        filled = [index for index, window in enumerate(windows) if window]
        for batch in minibatch(sorted(filled, key=lambda i: len(windows[i])), _BATCH_WINDOWS):
            inputs = self._tokenizer.pad({"input_ids": [windows[i] for i in batch]})
            tensors = {k: torch.tensor(v, device=self._model.device) for k, v in inputs.items()}
            probabilities = self._model(**tensors).logits.float().softmax(-1).numpy(force=True)
            for index, rows, mask in zip(batch, probabilities, inputs.attention_mask, strict=True):
                results[index] = rows[np.array(mask, bool)]
        return results


def _download_config(name: str) -> Path:
    """In the cache, its folder is named for the model's commit."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json"))
    except Exception as error:  # The hub's client and its HTTP library each have their own.
        raise InputError(
            f"{name}: no such pipeline, folder or term list, and no such model could be had "
            f"from the Hugging Face hub or its cache ({type(error).__name__})."
        ) from None


def _import_transformers(name: str) -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError(
            f"{name}: a Hugging Face teacher needs: pip install transformers"
        ) from None
    return transformers


def _load(source: str, revision: str | None) -> tuple[Any, Any]:
    transformers = _import_transformers(source)
    options = {"revision": revision, "trust_remote_code": False}
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
        model, loading = transformers.AutoModelForTokenClassification.from_pretrained(
            source, output_loading_info=True, **options
        )
    except Exception as error:  # Each of a model's files is missing or damaged in its own way.
        cause = str(error).strip().partition("\n")[0]
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which is never run."
        raise InputError(f"{source}: cannot load this Hugging Face model: {cause}") from None
    if loading["missing_keys"]:
        raise InputError(
            f"{source}: this model has not been trained for token classification. It has no "
            f"weights for {min(loading['missing_keys'])}."
        )
    if "O" not in (tags := list(model.config.id2label.values())):
        raise InputError(
            f"{source}: its tags are {', '.join(tags[:5])} and none is O. Name them under "
            '"id2label" in its config.json, as O, B-PER, I-PER and so on.'
        )
    # With no files to read, some versions make a tokenizer that knows only its special tokens.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{source}: it has no fast tokenizer, which is needed for offsets.")
    return tokenizer, model
