"""How far to trust `ent._.crf_confidence` on each corpus, and what `redact` hides."""

from itertools import chain

from common import Bench, annotated, header, row, run_parts

# isort: split
import numpy as np
import spacy
from sklearn.metrics import roc_auc_score
from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_crf_ner.runtime.annotation.redaction import redact_texts
from spacy_crf_ner.training.calibration import reliability
from spacy_crf_ner.workflow.calibration import calibrate


def calibrated(bench: Bench, corpus: str = "conll2003") -> Language:
    nlp = spacy.load(bench.train(corpus))
    calibrate(nlp, bench.docs(corpus, "dev"))
    return nlp


def bounds(span: Span) -> tuple[int, int, str]:
    return span.start_char, span.end_char, span.label_


def judge(title: str, gold: list[Doc], found: list[list[tuple[Span, float]]]) -> None:
    verdicts = [
        (score, bounds(span) in set(map(bounds, doc.ents)))
        for doc, spans in zip(gold, found, strict=True)
        for span, score in spans
    ]
    confidence, right = np.array(verdicts).T
    row(
        title,
        f"{reliability(confidence, right).error:.3f}",
        f"{roc_auc_score(right, confidence):.3f}",
    )


def calibration(bench: Bench) -> None:
    header("Scores", "Calibration error", "AUROC")
    for corpus in bench.args.among.split(","):
        test = bench.docs(corpus, "test")
        pipelines = {"": spacy.load(bench.train(corpus)), ", calibrated": calibrated(bench, corpus)}
        for state, nlp in pipelines.items():
            docs = [example.predicted for example in annotated(nlp, test)]
            judge(corpus + state, test, [[(e, e._.crf_confidence) for e in d.ents] for d in docs])


def masking_scores(
    gold: list[Doc], masks: list[list[tuple[int, int]]], labels: list[str] | None
) -> list[str]:
    """The share of names hidden whole, and of masked characters that are in a name. No spaces."""
    hidden, useful, masked = [], 0, 0
    for doc, bounds in zip(gold, masks, strict=True):
        visible = {index for index, character in enumerate(doc.text) if not character.isspace()}
        mask = {index for start, end in bounds for index in range(start, end)} & visible
        entities = (e for e in doc.ents if labels is None or e.label_ in labels)
        names = [set(range(e.start_char, e.end_char)) & visible for e in entities]
        hidden += [name <= mask for name in names]
        useful += sum(len(name & mask) for name in names)
        masked += len(mask)
    return [f"{np.mean(hidden):.1%}", f"{useful / max(1, masked):.1%}"]


def redaction(bench: Bench) -> None:
    """On whole documents, for every label and then for people alone."""
    nlp, gold = calibrated(bench), bench.docs("conll2003", bench.args.split, by_sentence=False)
    texts = [doc.text for doc in gold]

    def masks(labels: list[str] | None, threshold: float | None) -> list[list[tuple[int, int]]]:
        if threshold is not None:
            redactions = redact_texts(nlp, texts, labels, threshold)
            return [[(mask.start, mask.end) for mask in each.masks] for each in redactions]
        return [
            [(e.start_char, e.end_char) for e in doc.ents if labels is None or e.label_ in labels]
            for doc in nlp.pipe(texts)
        ]

    header("Masked", "Names hidden", "Masked text that is a name", "PER hidden", "That is PER")
    for threshold in (None, 0.1, 0.01, 0.001):
        cells = (
            masking_scores(gold, masks(labels, threshold), labels) for labels in (None, ["PER"])
        )
        row("doc.ents" if threshold is None else f"redact, threshold {threshold}", *chain(*cells))


if __name__ == "__main__":
    run_parts(
        __doc__,
        [calibration, redaction],
        among="conll2003,ncbi_disease,wnut17,zh_resume,ja_gsd",
        split="test",
    )
