"""A network's widths and settings. It is saved beside the weights, and says how to read them."""

from dataclasses import dataclass

HASHED_ROWS = 4096


@dataclass(frozen=True)
class NetworkConfig:
    """A width of 0 leaves that part out."""

    tags: int = 1
    hidden_width: int = 0
    word_width: int = 0
    vector_width: int = 0
    bigram_width: int = 0
    encoder_width: int = 0
    mlp_width: int = 0
    # Whether it reads past markup.
    hide_markup: bool = False
    # Whether it reads one spelling of each word, whatever its Unicode form.
    normalise_words: bool = False
    # Whether the runtime may round the LSTM's weights to 16 bits.
    quantise_lstm: bool = False
    casing_width: int = 0
    # How many tags make a label, for the document memory. 0 leaves the memory out.
    label_tags: int = 0
    # Whether the vectors come from the model's own table of subwords, and not from the vocabulary.
    subwords: bool = False
    # Whether it reads a coarse token whole, and not in pieces. Only format 2 has such models.
    coarse_tokens: bool = False
    # How many tags a chain has, if each label has chains of its own. They share their transitions.
    chain_tags: int = 0


# What each version of the architecture, as a saved model names it, stands for.
ARCHITECTURE_SETTINGS = {
    1: {"hide_markup": False, "normalise_words": False, "quantise_lstm": False},
    2: {"hide_markup": True, "normalise_words": True, "quantise_lstm": True},
}
