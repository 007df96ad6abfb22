"""The usual spaCy loop, with every default, on 67 sentences of CrossNER's music."""

import random
from statistics import mean

from common import Bench, f1, header, row

# isort: split
import spacy
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import fix_random_seed


def trained(
    factory: str, gold: list[Doc], *, drop: float, epochs: int, seed: int
) -> spacy.Language:
    fix_random_seed(seed)
    nlp = spacy.blank("en")
    nlp.add_pipe(factory)
    examples = [
        Example(nlp.make_doc(doc.text), Doc(nlp.vocab).from_bytes(doc.to_bytes())) for doc in gold
    ]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(epochs):
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, 16):
            nlp.update(batch, drop=drop, sgd=optimizer)
    return nlp


def main() -> None:
    bench = Bench(__doc__, seeds=3)
    gold, test = bench.docs("crossner", "train")[:67], bench.docs("crossner", "test")
    header("Component", "drop", "F1", "Seeds")
    for factory in ("ner", "crf_ner"):
        for drop in (0.0, 0.4):
            scores = [
                f1(trained(factory, gold, drop=drop, epochs=bench.scaled(20), seed=seed), test)
                for seed in range(bench.args.seeds)
            ]
            row(factory, drop, mean(scores), ", ".join(f"{score:.1f}" for score in scores))


if __name__ == "__main__":
    main()
