"""Word F1 and speed of crf_segmenter from raw text, with jieba (pip install it) beside it."""

from collections.abc import Callable

from common import Bench, header, row, seconds

# isort: split
import spacy
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example

from spacy_crf_ner import warm_up


def measure(title: str, gold: list[Doc], segment: Callable[[list[str]], list[Doc]]) -> None:
    texts, docs = [doc.text for doc in gold], []
    segment(["开始"])
    taken = seconds(lambda: docs.extend(segment(texts)))
    score = Scorer.score_tokenization(list(map(Example, docs, gold)))["token_f"]
    row(title, 100 * score, f"{sum(map(len, texts)) / taken:,.0f}")


def main() -> None:
    bench, corpus = Bench(__doc__, peer=1), "uner_zh_gsdsimp"
    gold = bench.docs(corpus, "test")
    pipelines = {"crf_segmenter": spacy.load(bench.train(corpus, "segmenter"))}
    if bench.args.peer:
        config = {"nlp": {"tokenizer": {"segmenter": "jieba"}}}
        pipelines["jieba"] = spacy.blank("zh", config=config)
    warm_up()
    header("Segmenter", "Word F1", "Characters/s, text to Doc")
    for name, nlp in pipelines.items():
        measure(name, gold, lambda texts, nlp=nlp: list(nlp.pipe(texts)))


if __name__ == "__main__":
    main()
