"""Nested entities: `crf_spans` beside spaCy's `spancat`, trained on the same data."""

from collections.abc import Sequence
from pathlib import Path

from common import Bench, annotated, header, row, run_parts, run_spacy, seconds

# isort: split
import numpy as np
import spacy
from spacy.tokens import Doc

from spacy_crf_ner import warm_up
from spacy_crf_ner.training.calibration import reliability
from spacy_crf_ner.training.scoring import Entity, match_entities, score_spans
from spacy_crf_ner.workflow.calibration import calibrate

KEY = "sc"
# The suggester reaches this share of the training spans.
REACH = 0.99


def train(bench: Bench, corpus: str, preset: str, config: Path | None = None) -> Path:
    splits = {split: bench.data(corpus, split, spans_key=KEY) for split in ("train", "dev")}
    return bench.train(corpus, preset, config=config, **splits)


def spancat_config(bench: Bench, docs: Sequence[Doc]) -> Path:
    """spaCy's efficiency recipe, with a wider suggester."""
    path = bench.work / "spancat.cfg"
    run_spacy("init", "config", path, "-l", docs[0].lang_, "-p", "spancat", "--force")
    longest = int(np.quantile([len(span) for doc in docs for span in doc.spans[KEY]], REACH))
    config = spacy.util.load_config(path)
    config["components"]["spancat"]["suggester"]["sizes"] = list(range(1, longest + 1))
    config.to_disk(path)
    print(f"spancat considers spans of up to {longest} tokens.")
    return path


def is_inner(entity: Entity, doc: Doc) -> bool:
    """Whether it lies inside a longer span."""
    return any(
        span.start <= entity.start and entity.end <= span.end
        for span in doc.spans[KEY]
        if len(span) > entity.end - entity.start
    )


def nested(bench: Bench) -> None:
    corpus = "waiting_list"
    training, dev, test = (
        bench.docs(corpus, split, spans_key=KEY) for split in ("train", "dev", bench.args.split)
    )
    models = {}
    if bench.args.peer:
        config = spancat_config(bench, training)
        models["spancat"] = spacy.load(train(bench, corpus, "spancat", config))
    models["crf_spans"] = spacy.load(train(bench, corpus, "spans"))
    if bench.args.scale == 1:  # A trial model may find no span to calibrate on.
        calibrate(models["crf_spans"], dev)
    warm_up()
    texts, tokens = [doc.text for doc in test], sum(map(len, test))
    header("Waiting list", "P", "R", "F1", "Inner recall", "Outer recall", "ECE", "Tokens/s")
    for name, nlp in models.items():
        examples = annotated(nlp, test)
        total = [100 * score_spans(examples)[f"spans_{KEY}_{part}"] for part in "prf"]
        predicted, gold = match_entities(examples, KEY)
        inner = np.array([is_inner(entity, test[entity.doc]) for entity in gold])
        found = np.array([entity.matched for entity in gold])
        recalls = [100 * found[which].sum() / max(1, which.sum()) for which in (inner, ~inner)]
        scores = {
            (index, span.start, span.end, span.label_): score
            for index, group in enumerate(example.predicted.spans[KEY] for example in examples)
            for span, score in zip(group, group.attrs.get("scores", ()), strict=True)
        }
        pairs = np.array([(scores[entity[:4]], entity.matched) for entity in predicted])
        error = f"{reliability(*pairs.T).error:.3f}" if predicted else ""
        speed = tokens / seconds(lambda nlp=nlp: list(nlp.pipe(texts)), repeats=3)
        row(name, *total, *recalls, error, f"{speed:,.0f}")


if __name__ == "__main__":
    run_parts(__doc__, [nested], split="test", peer=1)
