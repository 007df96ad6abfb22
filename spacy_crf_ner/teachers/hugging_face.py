"""A Hugging Face token-classification model as a teacher. None of a model's own code is run."""

import json
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch
from torch.nn.utils.rnn import pad_sequence

from ..languages import blank_pipeline
from ..model.devices import torch_device
from ..model.hugging_face import check_installed, load_pretrained
from ..pipeline.bfloat16 import has_bfloat16
from ..runtime.errors import InputError
from .plain_text import plain_passages
from .pseudo_labels import READING_VERSION
from .saved_pipeline import folder_digest
from .subword_tags import Subwords, SubwordTags

_FACTORY = "spacy_crf_ner_hugging_face"
# In subwords. A subword is read in the window where it has more context. Most of these models
# learned from single sentences, and do worse on much longer input.
_WINDOW, _OVERLAP = 64, 16
_BATCH_WINDOWS, _BATCH_DOCS = 32, 256
# The mark for the start of a word, in SentencePiece and in byte-level BPE.
_WORD_MARKERS = ("▁", "Ġ")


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
        check_installed()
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
        # Whatever precision the checkpoint was saved in: most CPUs only emulate 16-bit floats.
        self._model.to(device, torch.bfloat16 if gpu_id < 0 and has_bfloat16() else torch.float32)
        config = self._model.config
        self._tags = SubwordTags(nlp, [config.id2label[i] for i in range(config.num_labels)])
        self.labels = self._tags.labels
        self._window = min(_WINDOW, self._tokenizer.model_max_length)
        # A model with relative positions has no limit, and states none or a negative one.
        if (positions := getattr(config, "max_position_embeddings", None) or 0) > 0:
            # RoBERTa has two positions that no subword can take.
            self._window = min(self._window, positions - 2)
        self._margin = self._window * _OVERLAP // _WINDOW // 2
        vocabulary = self._tokenizer.get_vocab()
        self._marker_ids = [vocabulary[marker] for marker in _WORD_MARKERS if marker in vocabulary]

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = _BATCH_DOCS) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            passages = list(map(plain_passages, docs))
            texts = [passage.text for of_doc in passages for passage in of_doc]
            subwords = iter(self._classify(texts))
            for doc, of_doc in zip(docs, passages, strict=True):
                self._tags.annotate(doc, [(passage.words, next(subwords)) for passage in of_doc])
                yield doc

    def _classify(self, texts: list[str]) -> list[Subwords]:
        windows = self._tokenizer(
            texts,
            truncation=True,
            max_length=self._window,
            stride=2 * self._margin,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            return_attention_mask=True,
        )
        text_of_window = [-1, *windows["overflow_to_sample_mapping"], -1]
        shares: list[list[tuple[np.ndarray, ...]]] = [[] for _ in texts]
        for index, probabilities in enumerate(self._probabilities(windows)):
            before, text, after = text_of_window[index : index + 3]
            sequences = windows.sequence_ids(index)  # None for a special token
            rows = [row for row, sequence in enumerate(sequences) if sequence is not None]
            start, stop = (
                self._margin * (before == text),
                len(rows) - self._margin * (after == text),
            )
            rows = rows[start:stop]
            ids = np.array(windows["input_ids"][index], np.int64)
            offsets = np.array(windows["offset_mapping"][index], np.int64).reshape(-1, 2)
            shares[text].append((ids[rows], offsets[rows], probabilities[rows]))
        return [self._joined(of_text) for of_text in shares]

    def _joined(self, shares: list[tuple[np.ndarray, ...]]) -> Subwords:
        """A text's subwords, from the ids, offsets and probabilities that each window gives."""
        ids, offsets, probabilities = map(np.concatenate, zip(*shares, strict=True))
        # A word that begins with a rare character has a lone marker as its first subword. That
        # covers only the space before the word, but it is where the model learned the word's tag.
        markers = np.isin(ids[:-1], self._marker_ids).nonzero()[0]
        offsets[markers] = offsets[markers + 1]
        return Subwords(offsets, probabilities)

    @torch.no_grad()
    def _probabilities(self, windows: Mapping[str, list[list[int]]]) -> list[np.ndarray]:
        """`[subwords, tags]` for each window. Windows of about one length are batched together."""
        lengths = list(map(len, windows["input_ids"]))
        results = [np.empty((0, self._model.config.num_labels), np.float32)] * len(lengths)
        by_length = sorted(
            filter(lengths.__getitem__, range(len(lengths))), key=lengths.__getitem__
        )
        for batch in minibatch(by_length, _BATCH_WINDOWS):
            logits = self._model(**self._padded(windows, batch)).logits
            probabilities = logits.float().softmax(-1).numpy(force=True)
            for index, rows in zip(batch, probabilities, strict=True):
                results[index] = rows[: lengths[index]]
        return results

    def _padded(
        self, windows: Mapping[str, list[list[int]]], batch: list[int]
    ) -> dict[str, torch.Tensor]:
        """The tokenizer may have no padding token, or pad on the left and so shift positions."""
        padding = dict.fromkeys(["attention_mask", "token_type_ids"], 0)
        padding["input_ids"] = self._tokenizer.pad_token_id or 0
        return {
            name: pad_sequence(
                [torch.tensor(windows[name][index]) for index in batch],
                batch_first=True,
                padding_value=value,
            ).to(self._model.device)
            for name, value in padding.items()
            if name in windows
        }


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


def _load(source: str, revision: str | None) -> tuple[Any, Any]:
    tokenizer, model, missing = load_pretrained(source, revision, "AutoModelForTokenClassification")
    if missing:
        raise InputError(
            f"{source}: this model has not been trained for token classification. It has no "
            f"weights for {missing[0]}."
        )
    if "O" not in (tags := list(model.config.id2label.values())):
        raise InputError(
            f"{source}: its tags are {', '.join(tags[:5])} and none is O. Name them under "
            '"id2label" in its config.json, as O, B-PER, I-PER and so on.'
        )
    return tokenizer, model
