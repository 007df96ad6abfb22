"""The Hugging Face teacher against `transformers.pipeline`, on tiny models with random weights."""

import string

import pytest
import torch

from spacy_crf_ner.teachers import find_teacher, hugging_face
from spacy_crf_ner.teachers.pseudo_labels import UNCERTAINTY_KEY

transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
# In each vocabulary, "Ada", "saw" and "Lyon" are whole words, and any other is spelled out.
WORDS = ["Ada", "saw", "Lyon"]
TEXTS = ["Ada saw Zoë Quill saw Lyon", "Xi", "Östen saw Ada Brook near Lyon and Yao saw Ada"]
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def word_piece():
    letters = string.ascii_letters + "ëÖ"
    pieces = [*SPECIAL, *WORDS, *letters, *(f"##{letter}" for letter in letters)]
    model = tokenizers.models.WordPiece(numbered(pieces), unk_token="<unk>")
    core = tokenizers.Tokenizer(model)
    core.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    core.post_processor = tokenizers.processors.BertProcessing(("</s>", 2), ("<s>", 0))
    return core


def byte_level_bpe(trim_offsets=True):
    merges = [(f"Ġ{word[:end]}", word[end]) for word in WORDS for end in range(len(word))]
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    pieces = [*SPECIAL, *alphabet, *map("".join, merges)]
    core = tokenizers.Tokenizer(tokenizers.models.BPE(numbered(pieces), merges))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=trim_offsets)
    if trim_offsets:
        core.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return core


def sentence_piece():
    pieces = [*SPECIAL, "▁", *(f"▁{word}" for word in WORDS), *string.ascii_letters, *"ëÖ"]
    core = tokenizers.Tokenizer(tokenizers.models.Unigram([(p, -1.0) for p in pieces], unk_id=3))
    core.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    core.post_processor = tokenizers.processors.TemplateProcessing(
        "$A:0 </s>:0 <s>:1", special_tokens=[("</s>", 2), ("<s>", 0)]
    )
    return core


def numbered(pieces):
    return {piece: row for row, piece in enumerate(pieces)}


PADDED = {"pad_token": "<pad>"}
XLNET_INPUTS = ["input_ids", "token_type_ids", "attention_mask"]
# The tokenizer and its options, then the model's type and its settings.
FAMILIES = {
    "wordpiece": (word_piece, PADDED, "bert", {"intermediate_size": 16}),
    "byte-level": (byte_level_bpe, PADDED, "roberta", {"intermediate_size": 16}),
    "byte-level-no-padding": (lambda: byte_level_bpe(trim_offsets=False), {}, "gpt2", {}),
    # Its `max_position_embeddings` is -1.
    "sentencepiece": (
        sentence_piece,
        {**PADDED, "padding_side": "left", "model_input_names": XLNET_INPUTS},
        "xlnet",
        {"d_inner": 16, "d_head": 8, "d_model": 16, "n_head": 2},
    ),
}


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    monkeypatch.setattr(hugging_face, "has_bfloat16", lambda: False)


def save_model(folder, family, dtype=torch.float32):
    make_core, options, model_type, settings = FAMILIES[family]
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=make_core(), **options)
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(tokenizer),
        id2label=dict(enumerate(TAGS)),
        initializer_range=0.5,
        **SIZES,
        **settings,
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForTokenClassification.from_config(config)
    model.to(dtype).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def tags_by_pipeline(folder):
    """For each word, the label and the probability of its first subword's tag."""
    pipeline = transformers.pipeline("ner", str(folder), ignore_labels=[], device="cpu")
    pipeline.model.float()
    for text in TEXTS:
        word_ids, firsts = pipeline.tokenizer(text).word_ids(), {}
        for subword in pipeline(text):
            firsts.setdefault(word_ids[subword["index"]], subword)
        yield [(s["entity"][2:], pytest.approx(s["score"], abs=1e-5)) for s in firsts.values()]


def tags_by_teacher(nlp):
    for doc in nlp.pipe(TEXTS):
        pairs = zip(doc, doc.user_data[UNCERTAINTY_KEY], strict=True)
        yield [(token.ent_type_, 1 - uncertainty) for token, (*_, uncertainty) in pairs]


@pytest.mark.parametrize(
    ("family", "dtype"),
    [*((family, torch.float32) for family in FAMILIES), ("wordpiece", torch.float16)],
)
def test_each_word_has_the_tag_that_the_library_gives_it(tmp_path, family, dtype):
    folder = save_model(tmp_path, family, dtype)
    expected = list(tags_by_pipeline(folder))
    assert len({label for words in expected for label, _ in words}) > 1
    assert list(tags_by_teacher(find_teacher(folder, "en").load())) == expected


def test_a_gpu_gives_what_the_cpu_gives(tmp_path, second_device):
    folder = save_model(tmp_path, "wordpiece")
    on_cpu, on_gpu = (find_teacher(folder, "en", gpu_id).load() for gpu_id in (-1, 0))
    operations = second_device.operations  # Loading uses the simulated device too.
    expected = [
        [(label, pytest.approx(probability, abs=1e-5)) for label, probability in words]
        for words in tags_by_teacher(on_cpu)
    ]
    assert second_device.operations == operations
    assert list(tags_by_teacher(on_gpu)) == expected
    assert second_device.operations > operations
