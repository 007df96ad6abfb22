"""No text here has an e-mail address, for which Presidio would download a list of domains."""

import pytest

presidio = pytest.importorskip("presidio_analyzer")

from spacy_crf_ner.runtime.presidio import CrfRecognizer, analyzer_engine  # noqa: E402
from tests import toy  # noqa: E402

TEXT = "😀 Ada Brook moved to Lyon ."


def found(results):
    return sorted(
        (r.start, r.end, r.entity_type, pytest.approx(r.score, abs=1e-3)) for r in results
    )


def test_it_passes_on_each_entity_with_its_confidence_and_its_own_label(nlp):
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "VERB", "pattern": "moved"}])
    analyzer = analyzer_engine(nlp)
    expected = [
        (e.start_char, e.end_char, e.label_, e._.crf_confidence or 1) for e in nlp(TEXT).ents
    ]
    assert {row[2] for row in expected} == {"PER", "VERB", "LOC"}
    assert found(analyzer.analyze(TEXT, "en")) == expected
    assert found(analyzer.analyze(TEXT, "en", entities=["LOC"])) == expected[-1:]
    batch = presidio.BatchAnalyzerEngine(analyzer).analyze_iterator([TEXT, ""], "en")
    assert list(map(found, batch)) == [expected, []]


def test_presidios_own_patterns_still_see_their_context_words(trained):
    analyzer = analyzer_engine(trained, label_map={"PER": "PERSON"})
    assert [r.entity_type for r in analyzer.analyze(TEXT, "en", entities=["PERSON"])] == ["PERSON"]
    plain, with_context = (
        analyzer.analyze(f"{word} 212-555-0142", "en", entities=["PHONE_NUMBER"])[0].score
        for word in ("See", "Phone")
    )
    assert with_context > plain


def test_nested_spans_and_other_languages(trained_spans):
    results = CrfRecognizer(trained_spans).analyze("The Bank of Lyon opened .", ["ORG", "LOC"])
    assert [row[:3] for row in found(results)] == [(4, 16, "ORG"), (12, 16, "LOC")]
    assert analyzer_engine(toy.blank(), language="nl").supported_languages == ["nl"]
