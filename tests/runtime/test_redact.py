import pickle
import re

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_crf_ner.runtime.annotation.redaction import redact_texts
from spacy_crf_ner.runtime.errors import InputError

WORDS = ["Ada", "Brook", "moved", "to", "Lyon", "Quillon", "Zed", ".", "<b>", "\n", "😀", "In", ","]


def test_names_become_their_labels(trained):
    pipe, text = trained.get_pipe("crf_ner"), "Ada Brook moved to New Delhi ."
    assert pipe.redact(text) == "[PER] moved to [LOC] ."
    assert pipe.redact(text, labels=["LOC"], threshold=0.5) == "Ada Brook moved to [LOC] ."
    assert pipe.redact(f"<!-- {text} -->", threshold=0.5) == "<!-- [PER] moved to [LOC] . -->"
    assert pipe.redact(text, labels=iter(["LOC"]), threshold=0.5) == "Ada Brook moved to [LOC] ."
    assert pipe.redact("") == ""


@given(st.lists(st.sampled_from(WORDS), max_size=12), st.sampled_from([0.001, 0.05, 0.6]))
def test_every_candidate_is_masked_and_the_rest_is_as_it_was(trained, words, threshold):
    text, pipe = " ".join(words), trained.get_pipe("crf_ner")
    ((redacted, masks, _),) = redact_texts(trained, [text], None, threshold)
    for span, _ in pipe.candidates(trained.make_doc(text), threshold):
        assert any(m.start <= span.start_char and span.end_char <= m.end for m in masks)
    edges = [0, *(edge for mask in masks for edge in mask[:2]), len(text)]
    assert edges == sorted(edges)
    kept = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    assert re.split(r"\[(?:PER|LOC)\]", redacted) == kept


def test_a_found_name_is_masked_where_the_model_cannot_see_it(trained):
    pipe, url = trained.get_pipe("crf_ner"), "https://example.org/staff/{}"
    text = f"Ben Okafor moved to Lyon . We saw {url.format('okafor')} ."
    ((_, masks, _),) = redact_texts(trained, [text], ["PER"], 0.5)
    assert [mask.probability > 0 for mask in masks] == [True, False]
    expected = f"[PER] moved to Lyon . We saw {url.format('[PER]')} ."
    assert pipe.redact(text, labels=["PER"], threshold=0.5) == expected


def test_the_whole_pipeline_runs(nlp):
    patterns = [{"label": "VERB", "pattern": "moved"}]
    nlp.add_pipe("merge_entities")
    nlp.add_pipe("entity_ruler", first=True).add_patterns(patterns)
    nlp.add_pipe("span_ruler").add_patterns([{"label": "STOP", "pattern": "."}])
    pipe = nlp.get_pipe("crf_ner")
    assert pipe.redact("Ada Brook moved to Lyon .", threshold=0.5) == "[PER] [VERB] to [LOC] [STOP]"
    assert pipe.redact("Ada Brook moved", labels=["VERB"]) == "Ada Brook [VERB]"
    with nlp.select_pipes(disable="crf_ner"), pytest.raises(ValueError, match="would mask nothing"):
        pipe.redact("Ada Brook")


@pytest.mark.parametrize("factory", ["entity_ruler", "future_entity_ruler"])
def test_a_rulers_match_is_masked_where_it_overlaps_an_entity(nlp, factory):
    nlp.add_pipe(factory).add_patterns([{"label": "ADDRESS", "pattern": "to Lyon", "id": "a"}])
    pipe, text = nlp.get_pipe("crf_ner"), "Ada Brook moved to Lyon ."
    assert pipe.redact(text, threshold=0.5) == "[PER] moved [ADDRESS] ."
    assert pipe.redact(text, labels=["ADDRESS"]) == "Ada Brook moved [ADDRESS] ."


def test_a_sourced_component_runs_its_new_pipeline(nlp):
    text, new = "Ada Brook moved to Lyon .", spacy.blank("en")
    pipe = new.add_pipe("crf_ner", source=nlp)
    new.add_pipe("entity_ruler").add_patterns([{"label": "VERB", "pattern": "moved"}])
    for each in (pipe, pickle.loads(pickle.dumps(new)).get_pipe("crf_ner")):
        assert each.redact(text, threshold=0.5) == "[PER] [VERB] to [LOC] ."

    # Now neither pipeline masks all that the other does.
    nlp.add_pipe("span_ruler").add_patterns([{"label": "STOP", "pattern": "."}])
    with pytest.raises(ValueError, match=r"only some have span_ruler.*nlp=nlp"):
        pipe.redact(text)
    assert pipe.redact(text, threshold=0.5, nlp=nlp) == "[PER] moved to [LOC] [STOP]"
    with pytest.raises(ValueError, match="not in the pipeline"):
        pipe.redact(text, nlp=spacy.blank("en"))
    new.remove_pipe("crf_ner")
    assert pipe.redact(text, threshold=0.5) == "[PER] moved to [LOC] [STOP]"


def test_nested_spans_become_the_outermost(trained_spans):
    pipe, text = trained_spans.get_pipe("crf_spans"), "The Bank of Lyon opened ."
    assert pipe.redact(text, threshold=0.5) == "The [ORG] opened ."
    assert pipe.redact(text, labels=["LOC"], threshold=0.5) == "The Bank of [LOC] opened ."


def test_crossing_spans_become_one_mask_and_neighbours_stay_two():
    nlp = spacy.blank("en")
    patterns = {"A": "one two", "B": "two three four", "C": "!"}
    nlp.add_pipe("span_ruler").add_patterns(
        [{"label": k, "pattern": v} for k, v in patterns.items()]
    )
    assert next(redact_texts(nlp, ["so one two three four!"], None, 0.5)).text == "so [B][C]"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"labels": ["PERSON"]}, "no label PERSON.*LOC, PER"),
        ({"labels": "PER"}, "takes a list"),
        ({"labels": []}, "takes a list"),
        ({"threshold": 0}, "above 0"),
        ({"threshold": 50}, "at most 1"),
    ],
)
def test_settings_that_would_mask_nothing_are_refused(trained, settings, message):
    with pytest.raises(InputError, match=message):
        trained.get_pipe("crf_ner").redact("Chloe", **settings)
