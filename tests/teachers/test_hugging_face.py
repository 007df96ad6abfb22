"""The Hugging Face teacher, on a BERT with no layers: a subword's tag is looked up."""

import json
from pathlib import Path

import pytest
import torch

from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.teachers import encoder_revision, find_teacher
from spacy_crf_ner.teachers.pseudo_labels import pseudo_label

transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
PIECES = {
    **dict.fromkeys([*SPECIAL, "saw", ",", "-", "backed", "##ook"], "O"),
    **{"Ada": "B-PER", "Br": "I-PER", "Chloe": "B-PER", "M": "B-PER", ".": "B-PER"},
    **{"Lyon": "B-LOC", "New": "B-LOC", "Delhi": "I-LOC", "U": "B-LOC", "S": "O", "Oslo": "B-LOC"},
    **{"北京": "B-LOC", "##上海": "B-LOC", "Maybe": None},
    **{"O": "B-PER", "'": "O", "Neill": "I-PER", "s": "O", "##3": "O", "$": "O"},
}


def save_model(folder, tags=TAGS, kind="BertForTokenClassification", positions=18):
    vocab = {piece: row for row, piece in enumerate(PIECES)}
    core = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocab, unk_token="[UNK]"))
    core.normalizer = tokenizers.normalizers.BertNormalizer(True, False, False, False)
    core.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    core.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="[PAD]").save_pretrained(
        folder
    )
    sizes = {"hidden_size": 8, "num_hidden_layers": 0, "num_attention_heads": 1}
    config = transformers.BertConfig(
        vocab_size=len(vocab),
        max_position_embeddings=positions,
        id2label=dict(enumerate(tags)),
        **sizes,
    )
    model = getattr(transformers, kind)(config)
    with torch.no_grad():
        for name, weights in model.named_parameters():
            weights.fill_("LayerNorm.weight" in name)
        for row, tag in enumerate(PIECES.values()):
            model.get_input_embeddings().weight[row, TAGS.index(tag) if tag else 7] = 1
        if hasattr(model, "classifier"):
            model.classifier.weight.copy_(5 * torch.eye(len(tags), 8))
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="module")
def teacher(folder):
    return find_teacher(folder, "en").load()


def found(nlp, *texts):
    return [
        [labelled.text[start:end] for start, end, _ in labelled.entities]
        for labelled in pseudo_label(nlp, texts)
    ]


@pytest.mark.parametrize(
    ("text", "entities"),
    [
        ("Ada Brook saw New Delhi, Oslo Lyon", ["Ada Brook", "New Delhi", "Oslo", "Lyon"]),
        ("😀  Ada\n\x00Brook saw\u200b Lyon", ["Ada\n\x00Brook", "Lyon"]),
        ("saw Delhi", ["Delhi"]),
        ("M. Brook saw.", ["M. Brook"]),
        ("saw U.S. Lyon.", ["U.S.", "Lyon"]),
        ("saw O'Neill, O'Ada and Ada's Lyon", ["O'Neill", "O'Ada", "Ada", "Lyon"]),
        ("Chloe Brook-Neill saw Oslo-Ada - Chloe", ["Chloe Brook-Neill", "Oslo", "Ada", "Chloe"]),
        ("Oslo3 saw Lyon 3, Oslo-", ["Oslo3", "Lyon", "Oslo"]),
        ("<p>Ada <b>Brook</b> saw [New&nbsp;Delhi](a.b)</p>", ["Ada <b>Brook", "New&nbsp;Delhi"]),
        ("&#65;da saw <a href='Oslo'>Lyon</a> &#3;", ["&#65;da", "Lyon"]),
        (
            "Ada <!-- saw\n\nOslo --> saw <img alt='Chloe' title='Brook'>",
            ["Ada", "Oslo", "Chloe", "Brook"],
        ),
        ("Ada <b title='saw\n\nOslo'>Brook</b>", ["Ada <b title='saw\n\nOslo'>Brook"]),
        (
            "<td>Ada</td><td>Brook</td> New\tDelhi\n\nDelhi",
            ["Ada", "Brook", "New", "Delhi", "Delhi"],
        ),
        ("", []),
        (" \n", []),
    ],
)
def test_subwords_are_aligned_to_tokens(teacher, text, entities):
    assert found(teacher, "saw Oslo", text, "Chloe") == [["Oslo"], entities, ["Chloe"]]


@pytest.mark.parametrize("lang", ["zh", "xx"])
def test_touching_names_stay_apart_in_chinese_and_latin_words_whole(folder, lang):
    nlp = find_teacher(folder, lang).load()
    assert found(nlp, "北京上海", "saw Brook") == [["北京", "上海"], ["Brook"]]


def test_nothing_is_cut_off_or_read_twice_wherever_a_window_ends(teacher):
    texts = ["saw " * shift + "Ada Brook saw New Delhi , " * 20 + "Oslo" for shift in range(14)]
    assert found(teacher, *texts) == [["Ada Brook", "New Delhi"] * 20 + ["Oslo"]] * 14


@pytest.mark.parametrize(
    ("text", "entity", "uncertain"),
    [
        ("Lyon-backed", "Lyon", ["-"]),
        ("Lyon-Oslo", "Lyon-Oslo", ["-"]),
        ("U$ saw", "U", ["$"]),
        ("Oslo3", "Oslo3", ["3"]),
        ("Ada\nBrook", "Ada\nBrook", ["Brook"]),
        ("Ada Brook", "Ada Brook", []),
        ("New-Delhi", "New-Delhi", []),
        ("O'Ada", "O'Ada", []),
    ],
)
def test_an_edge_that_corpora_differ_on_is_uncertain(teacher, text, entity, uncertain):
    (labelled,) = pseudo_label(teacher, [text])
    assert found(teacher, text) == [[entity]]
    assert [text[start:end] for start, end, _ in labelled.doubts] == uncertain


def test_its_uncertainty_is_kept_and_ranks_suggestions(cli, folder, teacher):
    (labelled,) = pseudo_label(teacher, ["Ada saw Maybe Lyon-backed"])
    assert labelled.doubts == [(8, 13, 0.8), (18, 19, 0.5)]
    Path("in.txt").write_text("Ada saw Lyon , Oslo\nChloe saw Maybe\n")
    cli("suggest", folder, "in.txt", "tasks.jsonl", "--n", 1)
    assert json.loads(Path("tasks.jsonl").read_bytes())["spans"] == [
        {"start": 0, "end": 5, "label": "PER"}
    ]


def test_distil_learns_from_it(cli, folder):
    names = [
        f"{a} saw {b} , {c}" for a in ("Ada", "Chloe") for b in PIECES for c in ("Oslo", "Lyon")
    ]
    Path("in.txt").write_text("\n".join(names), "utf-8")
    output = cli("distil", folder, "in.txt", "out", "--lang", "en", "--steps", 30)
    assert float(output.partition("\nF1")[2].split()[0]) > 80


def test_a_name_on_the_hub_is_pinned_to_its_commit_and_a_mistyped_path_is_not_sent(
    cli, monkeypatch
):
    asked = []

    def download(name, file):
        asked.append(name)
        return f"cache/snapshots/commit{len(asked)}/{file}"

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    first, second = (find_teacher("owner/model", "en") for _ in range(2))
    assert (first.revision, first.digest != second.digest) == ("commit1", True)
    Path("training").mkdir()
    for name in ("training/model-bset", "lists/terms.csv", "en_core_web_trf"):
        with pytest.raises(InputError, match="no such pipeline folder"):
            find_teacher(name, "en")
    for name in ("training/model-bset", "terms.csv", "en_core_web_trf", Path("owner/model")):
        assert encoder_revision(name) is None
    assert asked == ["owner/model"] * 2


def test_only_a_model_with_no_tagging_head_is_an_encoder(folder, model_path, tmp_path):
    assert encoder_revision(save_model(tmp_path, kind="BertModel"))
    assert encoder_revision(folder) is None
    assert encoder_revision(model_path) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "BertModel"}, "not been trained for token classification"),
        ({"tags": [f"LABEL_{n}" for n in range(5)]}, "none is O"),
    ],
)
def test_a_model_that_cannot_teach_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        find_teacher(save_model(tmp_path, **options), "en").load()


def test_a_models_own_code_is_not_run(tmp_path):
    config = Path(save_model(tmp_path), "config.json")
    classes = dict.fromkeys(["AutoConfig", "AutoModelForTokenClassification"], "own.Own")
    config.write_text(
        json.dumps({**json.loads(config.read_text()), "model_type": "own", "auto_map": classes})
    )
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="code of its own"):
        find_teacher(str(tmp_path), "en").load()
    assert not (tmp_path / "ran").exists()
