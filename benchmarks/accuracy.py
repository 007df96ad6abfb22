"""Train crf_ner and spaCy's ner on each corpus, and print their test F1, on clean text and not."""

from statistics import mean

from common import CORPORA, Bench, f1, header, row, training_seconds

# isort: split
import spacy
from conditions import CONDITIONS, paragraphs

ENTITY_CORPORA = ["conll2003", "ncbi_disease", "wnut17", "zh_resume", "ja_gsd"]
PARTS = [*ENTITY_CORPORA, "documents"]


def compare(bench: Bench, corpus: str, *, by_sentence: bool = True) -> None:
    """A row for clean text, and one for each other condition."""
    test, spaced = bench.docs(corpus, "test", by_sentence=by_sentence), CORPORA[corpus][0] == "en"
    run = {} if by_sentence else whole_documents(bench)
    models = [bench.train(corpus, seed=seed, **run) for seed in range(bench.args.seeds)]
    pipelines = [spacy.load(model) for model in models]
    peer = spacy.load(bench.train(corpus, "ner", **run)) if bench.args.peer else None
    texts = {"Clean": test}
    if by_sentence:
        texts["Paragraphs"] = paragraphs(test, spaced=spaced, wrap=False)
        texts["Wrapped"] = paragraphs(test, spaced=spaced, wrap=True)
    else:
        texts["Single sentences"] = bench.docs(corpus, "test")
    texts |= {name: list(map(change, test)) for name, change in CONDITIONS.items()}
    title = corpus if by_sentence else f"{corpus}, whole documents"
    header(f"{title}: {mean(map(training_seconds, models)):.0f} s", "ner", "crf_ner", "Seeds")
    for name, gold in texts.items():
        found = [f1(nlp, gold) for nlp in pipelines]
        row(name, f1(peer, gold) if peer else "", mean(found), ", ".join(f"{f:.1f}" for f in found))


def whole_documents(bench: Bench) -> dict[str, object]:
    splits = {
        split: bench.data("conll2003", split, by_sentence=False) for split in ("train", "dev")
    }
    return {"variant": "documents", **splits}


def main() -> None:
    bench = Bench(__doc__, PARTS, seeds=3, peer=1)
    for part in bench.args.only:
        if part == "documents":
            compare(bench, "conll2003", by_sentence=False)
        else:
            compare(bench, part)


if __name__ == "__main__":
    main()
