"""A transformer with random weights, small enough to build in a test."""

import string

import pytest
import torch

from tests import toy

SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]


def save_encoder(folder, seed=0):
    """The toy corpus's words are whole subwords, and any other word is spelled out."""
    transformers, tokenizers = map(pytest.importorskip, ("transformers", "tokenizers"))
    words = sorted({word for text in toy.TEXTS for word in text.split()})
    letters = string.ascii_letters + string.digits + string.punctuation
    pieces = dict.fromkeys([*SPECIAL, *words, *letters, *(f"##{letter}" for letter in letters)])
    rows = {piece: row for row, piece in enumerate(pieces)}
    core = tokenizers.Tokenizer(tokenizers.models.WordPiece(rows, unk_token="<unk>"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    core.post_processor = tokenizers.processors.BertProcessing(("</s>", 2), ("<s>", 0))
    core.add_special_tokens(SPECIAL)
    config = transformers.BertConfig(
        vocab_size=len(rows),
        hidden_size=48,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=200,
        pad_token_id=1,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = transformers.BertModel(config)
    # So that a word's vector depends more on the word than on its place.
    model.embeddings.word_embeddings.weight.data *= 5
    model.save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(tokenizer_object=core).save_pretrained(folder)
    return folder
