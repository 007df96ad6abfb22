"""How often `train`'s 95% interval holds the true F1, on small samples of CoNLL-2003.

A trial draws documents from the training split, and cross-validates on them as `train` does. The
truth is the final model's F1 on 300 other documents of that split, and on the test split, which is
from another month. A trial trains four models, so they are small, and get --small steps. With
--small 0 they are those of `train`.
"""

import random
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from common import Bench, header, row

# isort: split
import numpy as np
import srsly
from spacy.language import Language
from thinc.api import Config

from spacy_crf_ner.evaluation import analysis
from spacy_crf_ner.evaluation.intervals import f1_interval
from spacy_crf_ner.pipeline.loading import load_pipeline
from spacy_crf_ner.training.regularizers import Regularizers
from spacy_crf_ner.workflow.plan import with_steps
from spacy_crf_ner.workflow.presets import preset_config
from spacy_crf_ner.workflow.train import held_out
from spacy_crf_ner.workflow.train.gold import Gold, Text, count_tokens
from spacy_crf_ner.workflow.train.job import prepare_job, run_job
from spacy_crf_ner.workflow.train.passages import passages
from spacy_crf_ner.workflow.train.run_log import RunLog
from spacy_crf_ner.workflow.train.splits import SMALL_TOKENS, Split, grouped, split_data
from spacy_crf_ner.workflow.train.steps import Steps

OTHERS, DRAWS = 300, 50
SMALL = {
    "components": {
        "crf_ner": {
            "model": {"hidden_width": 32, "word_width": 32, "memory": False},
            "regularizers": {**dict.fromkeys(Regularizers._fields, 0), "word_dropout": 1.0},
        }
    },
    "training": {"dropout": 0.15, "optimizer": {"learn_rate": {"peak_rate": 0.02}}},
}


def trial(bench: Bench, pool: list[Text], test: list[Text], size: int, seed: int) -> dict[str, Any]:
    """The counts of each document: out of fold, and for the final model on the two truths."""
    drawn = random.Random(f"{size} {seed}").sample(pool, min(len(pool), size + OTHERS))
    texts = grouped(drawn[:size], RunLog(print))
    splits = split_data(Gold(texts, [], []), folds=None, spans_key=None)
    steps = bench.scaled(bench.args.small) if bench.args.small else None
    tokens = count_tokens(texts)
    fold_tokens = tokens if tokens <= SMALL_TOKENS else None
    config = with_steps(preset_config("en", "default"), steps, fold_tokens)
    parts = [texts, *(fold.train for fold in splits.folds)]
    if bench.args.small:  # In so few steps, a model learns more from batches of sentences.
        config = config.merge(Config(SMALL))
        parts = [[Text(doc, "") for t in part for doc in passages(t.doc, 15)] for part in parts]
    final, *models = (trained(config, part) for part in parts)
    others = [text._replace(group=n) for n, text in enumerate(drawn[size:])]
    return {
        "folds": counts(list(map(held_out.HeldOutModel, models, splits.folds))),
        "trained_share": 1 - 1 / len(models),
        "others": counts([held_out.HeldOutModel(final, Split(texts, others))]),
        "test": counts([held_out.HeldOutModel(final, Split(texts, test))]),
    }


def trained(config: Config, texts: list[Text]) -> Language:
    with TemporaryDirectory() as path:
        step = prepare_job(Steps(Path(path)), config, texts)
        run_job(step, -1, lambda step, share: None)
        return load_pipeline(step / "model")


def counts(models: list[held_out.HeldOutModel]) -> list[list[int]]:
    sample = held_out.pooled_sample(models, None, 1.0)
    return analysis.outcomes(*analysis.mentions(sample), sample).tolist()


def f1(counts: Any) -> Any:
    totals = np.sum(counts, axis=-2)
    return 2 * totals[..., 0] / np.maximum(1, totals.sum(-1) + totals[..., 0])


def percentile_interval(counts: np.ndarray, _: float = 1.0) -> Any:
    drawn = np.random.default_rng(0).integers(len(counts), size=(1000, len(counts)))
    return np.percentile(f1(counts[drawn]), [2.5, 97.5])


def coverage(cases: list[tuple[np.ndarray, float, float]]) -> list[object]:
    """From the counts, the share trained on and the truth of each case."""
    cells: list[object] = [100 * float(np.mean([f1(found) - true for found, _, true in cases]))]
    truths = np.array([true for *_, true in cases])
    for interval in (percentile_interval, f1_interval):
        low, high = np.array([interval(found, share) for found, share, _ in cases]).T
        held = int(((low <= truths) & (truths <= high)).sum())
        cells += [f"{held} of {len(cases)}", 100 * float(np.mean(high - low))]
    return cells


def main() -> None:
    bench = Bench(__doc__, trials=24, sizes="30", small=130)
    pool, test = (
        [Text(doc, "", n) for n, doc in enumerate(bench.docs("conll2003", name, by_sentence=False))]
        for name in ("train", "test")
    )
    sizes = list(map(int, bench.args.sizes.split(",")))
    results: dict[int, list[dict[str, Any]]] = {size: [] for size in sizes}
    (bench.work / "interval").mkdir(exist_ok=True)
    for seed in range(bench.args.trials):
        for size in sizes:
            path = bench.work / "interval" / f"{size}-{bench.args.small}-{seed}.json"
            if not path.exists():
                srsly.write_json(path, trial(bench, pool, test, size, seed))
            results[size].append(srsly.read_json(path))

    columns = "Estimate less truth", "Plain percentiles hold it", "Width", "train's does", "Width"
    header("Cross-validated documents", "Truth", "True F1", *columns)
    for size, trials in results.items():
        for truth in ("others", "test"):
            cases = [(np.array(t["folds"]), t["trained_share"], f1(t[truth])) for t in trials]
            row(size, truth, 100 * float(np.mean([case[2] for case in cases])), *coverage(cases))

    # The interval of a held-out split needs no more training: only more draws of documents.
    generator = np.random.default_rng(0)
    populations = [np.array(t["others"]) for trials in results.values() for t in trials]
    header("Held-out documents", *columns)
    for size in (5, 10, 30):
        draws = [(generator.choice(p, size), 1.0, f1(p)) for p in populations * DRAWS]
        row(size, *coverage(draws))


if __name__ == "__main__":
    main()
