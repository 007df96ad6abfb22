"""A static table of subword vectors, made once from a pretrained model's input embeddings."""

import json
import re
from pathlib import Path

import numpy as np
import torch

from ..runtime.errors import InputError
from ..runtime.text.vectors import WORD_START, SubwordTable

_WIDTH = 128
_EMBEDDINGS = re.compile(r"(^|\.)(word_embeddings|tok_embeddings|embed_tokens|shared)\.weight$")


def make_subword_table(model: str) -> SubwordTable:
    """`model` is a Hugging Face name or folder. None of its code is run."""
    pieces = _read_pieces(_model_file(model, "tokenizer.json"))
    embeddings = _read_embeddings(_model_file(model, "model.safetensors"))
    vectors = embeddings[list(pieces.values())].float()
    vectors -= vectors.mean(0)
    # The principal components. Then each row gets unit length, as int8.
    _, axes = torch.linalg.eigh(vectors.T @ vectors)
    vectors = torch.nn.functional.normalize(vectors @ axes[:, -_WIDTH:])
    steps = (vectors * (127 / vectors.abs().max())).round().to(torch.int8).numpy()
    texts = np.frombuffer("\n".join(pieces).encode(), np.uint8)
    return SubwordTable(texts, np.pad(steps, ((1, 0), (0, 0))))


def fetch_subwords(model: str) -> None:
    """Download the model's files now, if they are not here yet."""
    for name in ("tokenizer.json", "model.safetensors"):
        _model_file(model, name)


def _model_file(model: str, name: str) -> Path:
    if Path(model).is_dir():
        if not (path := Path(model, name)).is_file():
            raise InputError(f"{model}: this folder has no {name}. Save it with save_pretrained.")
        return path
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, name))
    except Exception as error:  # The hub's client and its HTTP library each have their own.
        raise InputError(
            f"{model}: its {name} is not in the Hugging Face cache, and could not be downloaded "
            f"({type(error).__name__}). Copy a folder with the model's tokenizer.json and "
            "model.safetensors here and name it as the model's `subwords` in the config, or "
            'use `preset="default"`, which needs no download.'
        ) from None


def _read_pieces(path: Path) -> dict[str, int]:
    """Each piece, spelled as `SubwordTable` has it, and its row in the embeddings."""
    try:
        model = json.loads(path.read_bytes())["model"]
        vocab, continues = model["vocab"], model.get("continuing_subword_prefix")
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: damaged, or not a Hugging Face tokenizer.") from None
    if isinstance(vocab, list):  # SentencePiece marks the pieces that start a word.
        pieces = {piece.replace("▁", WORD_START): row for row, (piece, _) in enumerate(vocab)}
    elif continues and "merges" not in model:  # WordPiece marks the others.
        pieces = {
            piece.removeprefix(continues)
            if piece.startswith(continues)
            else WORD_START + piece: row
            for piece, row in vocab.items()
        }
    else:
        raise InputError(
            f"{path}: only WordPiece and SentencePiece vocabularies are read, such as those of "
            "BERT and XLM-RoBERTa."
        )
    return {piece: row for piece, row in pieces.items() if piece.strip() and "\n" not in piece}


def _read_embeddings(path: Path) -> torch.Tensor:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "pt") as weights:
            return weights.get_tensor(next(filter(_EMBEDDINGS.search, weights.keys())))
    except (SafetensorError, StopIteration):
        raise InputError(f"{path}: damaged, or it holds no input embeddings.") from None
