"""Train crf_ner and spaCy's ner on each corpus, and print their test F1, on clean text and not."""

from pathlib import Path
from statistics import mean

from common import CORPORA, HERE, Bench, f1, header, row, training_seconds

# isort: split
import spacy
from conditions import CONDITIONS, paragraphs

ENTITY_CORPORA = ["conll2003", "ncbi_disease", "wnut17", "zh_resume", "ja_gsd"]
PARTS = [*ENTITY_CORPORA, "documents", "few_labels", "swapped", "softmax", "vectors", "transformer"]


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


def variant(
    bench: Bench,
    title: str,
    *options: object,
    corpus: str = "conll2003",
    preset: str = "default",
    **run: object,
) -> None:
    model = bench.train(corpus, preset, *options, **run)
    nlp = spacy.load(model)
    units = (True, False) if corpus == "conll2003" else (True, None)
    scores = (
        "" if unit is None else f1(nlp, bench.docs(corpus, "test", by_sentence=unit))
        for unit in units
    )
    row(title, *scores, round(training_seconds(model)))


def few_labels(bench: Bench) -> None:
    """The dev data is as scarce: the next third as much of the training split."""
    for corpus, count, unit in (("conll2003", 60, "documents"), ("waiting_list", 800, "sentences")):
        docs, count = (
            bench.docs(corpus, "train", by_sentence=unit == "sentences"),
            bench.scaled(count),
        )
        few = {
            "train": bench.save(f"{corpus}-few", docs[:count]),
            "dev": bench.save(f"{corpus}-few-dev", docs[count : count + 1 + count // 3]),
        }
        subwords = (
            ["--components.crf_ner.model.subwords", bench.args.subwords]
            if bench.args.subwords
            else []
        )
        for preset in ("default", "pretrained", "ner")[: 2 + bench.args.peer]:
            title, options = (
                f"{preset}, {count} {unit} of {corpus}",
                subwords * (preset == "pretrained"),
            )
            variant(bench, title, *options, corpus=corpus, preset=preset, variant="few", **few)


def softmax_ablation(bench: Bench) -> None:
    model = bench.train(
        "conll2003",
        "default",
        "--code",
        HERE / "softmax.py",
        "--components.crf_ner.scheme",
        "BIO",
        variant="softmax",
    )
    import softmax

    score = f1(spacy.load(model), bench.docs("conll2003", "test"))
    row(
        f"softmax in place of the CRF; {mean(softmax.illegal):.1%} of sentences illegal",
        score,
        "",
        "",
    )


def swapped_config(bench: Bench) -> Path:
    """spaCy's own recipe with nothing changed but the block of `ner`."""
    config = spacy.util.load_config(bench.config("conll2003", "ner"))
    config["components"]["ner"] = {"factory": "crf_ner"}
    path = bench.work / "configs" / "swapped.cfg"
    config.to_disk(path)
    return path


def main() -> None:
    bench = Bench(
        __doc__,
        PARTS,
        seeds=3,
        peer=1,
        vectors="en_core_web_lg",
        subwords="",
        transformer_epochs=3,
    )
    args = bench.args
    for corpus in args.only:
        if corpus in CORPORA:
            compare(bench, corpus)
    if "documents" in args.only:
        compare(bench, "conll2003", by_sentence=False)

    header("One seed", "F1, sentences", "F1, documents", "Training (s)")
    if "few_labels" in args.only:
        few_labels(bench)
    if "swapped" in args.only:
        variant(bench, "crf_ner in ner's config", variant="swapped", config=swapped_config(bench))
    if "vectors" in args.only:
        for preset in ("vectors", "ner-vectors")[: 1 + args.peer]:
            variant(
                bench,
                preset,
                "--paths.vectors",
                args.vectors,
                preset=preset,
                **whole_documents(bench),
            )
    if "transformer" in args.only:
        options = ["--training.max_epochs", args.transformer_epochs, "--corpora.dev.limit", 60]
        variant(
            bench,
            "transformer, on whole documents",
            *options,
            preset="transformer",
            **whole_documents(bench),
        )
    if "softmax" in args.only:  # Last, since it changes the component for the rest of the process.
        softmax_ablation(bench)


if __name__ == "__main__":
    main()
