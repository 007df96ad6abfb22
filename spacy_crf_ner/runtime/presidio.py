"""A pipeline as a recogniser for Presidio. Only this module needs `presidio-analyzer`."""

from collections.abc import Mapping
from functools import partial

from presidio_analyzer import (
    AnalysisExplanation,
    AnalyzerEngine,
    LocalRecognizer,
    RecognizerResult,
)
from presidio_analyzer.nlp_engine import NlpArtifacts, SpacyNlpEngine
from spacy.language import Language
from spacy.tokens import Doc

from .annotation.pipeline_entities import all_entities, entity_labels


class CrfRecognizer(LocalRecognizer):
    """Gives Presidio the pipeline's entities, with their own labels and their confidence.

    `label_map` renames labels, as in `{"PER": "PERSON"}`. `language` is by default the pipeline's.
    """

    def __init__(
        self,
        nlp: Language,
        *,
        label_map: Mapping[str, str] | None = None,
        language: str | None = None,
    ) -> None:
        self.nlp, self.label_map = nlp, dict(label_map or {})
        labels = sorted({self.label_map.get(label, label) for label in entity_labels(nlp)})
        super().__init__(supported_entities=labels, supported_language=language or str(nlp.lang))

    def load(self) -> None:
        """The pipeline is loaded already."""

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts | None = None
    ) -> list[RecognizerResult]:
        results = []
        for span, confidence in all_entities(self.nlp(text)):
            label = self.label_map.get(span.label_, span.label_)
            if label in entities:
                explanation = AnalysisExplanation(self.name, confidence)
                results.append(
                    RecognizerResult(label, span.start_char, span.end_char, confidence, explanation)
                )
        return results


def analyzer_engine(
    nlp: Language, *, label_map: Mapping[str, str] | None = None, language: str | None = None
) -> AnalyzerEngine:
    """Presidio's pattern recognisers and a `CrfRecognizer`, with no other spaCy model to load."""
    recognizer = CrfRecognizer(nlp, label_map=label_map, language=language)
    tokenizer_only = Language(nlp.vocab)
    tokenizer_only.tokenizer = partial(_with_lemmas, nlp)
    nlp_engine = SpacyNlpEngine()
    nlp_engine.nlp = {recognizer.supported_language: tokenizer_only}
    analyzer = AnalyzerEngine(
        nlp_engine=nlp_engine, supported_languages=[recognizer.supported_language]
    )
    analyzer.registry.remove_recognizer("SpacyRecognizer")
    analyzer.registry.add_recognizer(recognizer)
    return analyzer


def _with_lemmas(nlp: Language, text: str) -> Doc:
    """Presidio looks among the lemmas for words such as "phone", which raise a pattern's score."""
    doc = nlp.make_doc(text)
    for token in doc:
        token.lemma = token.lower
    return doc
