from spacy_crf_ner.data import tokenizer_pipeline

CONFIG = """
[vars]
lang = "ja"

[nlp]
lang = ${vars.lang}
pipeline = ["ner"]

[nlp.tokenizer]
@tokenizers = "spacy.zh.ChineseTokenizer"
segmenter = "char"

[components]

[components.ner]
source = "a_pipeline_that_is_not_installed"
"""


def test_a_config_gives_its_tokenizer_and_builds_no_component(tmp_path):
    (tmp_path / "config.cfg").write_text(CONFIG)
    nlp = tokenizer_pipeline(None, tmp_path / "config.cfg")
    assert (nlp.lang, nlp.pipe_names) == ("ja", [])
    assert [token.text for token in nlp("東京へ")] == ["東", "京", "へ"]
