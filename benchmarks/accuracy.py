"""Train crf_ner and spaCy's ner on each corpus, one Doc a sentence, and print their test F1."""

import textwrap
from pathlib import Path
from statistics import mean

from common import CORPORA, HERE, Bench, f1, header, row, training_seconds

# isort: split
import spacy
from spacy.language import Language
from spacy.tokens import Doc

ENTITY_CORPORA = ["conll2003", "ncbi_disease", "wnut17", "zh_resume", "ja_gsd"]
PARTS = [*ENTITY_CORPORA, "small", "swapped", "softmax", "vectors", "transformer"]


def paragraphs(nlp: Language, sentences: list[Doc], *, wrap: bool) -> list[Doc]:
    """25 sentences at a time, and with `wrap`, a line break at least every 70 columns."""
    spaced, joined = nlp.lang == "en", []
    for first in range(0, len(sentences), 25):
        doc = Doc.from_docs(sentences[first : first + 25], ensure_whitespace=spaced)
        text, places = doc.text, range(len(doc.text))
        if wrap:
            lines = textwrap.wrap(text, 70, break_long_words=not spaced, break_on_hyphens=False)
            wrapped = "\n".join(lines)
            ink = iter(index for index, char in enumerate(wrapped) if not char.isspace())
            text, places = wrapped, [None if char.isspace() else next(ink) for char in text]
        gold = Doc(nlp.vocab, words=list(text), spaces=[False] * len(text))
        gold.set_ents(
            [
                gold.char_span(places[e.start_char], places[e.end_char - 1] + 1, e.label_)
                for e in doc.ents
            ]
        )
        joined.append(gold)
    return joined


def compare(bench: Bench, corpus: str) -> None:
    test = bench.docs(corpus, "test")
    models = [bench.train(corpus, seed=seed) for seed in range(bench.args.seeds)]
    ours = [spacy.load(model) for model in models]
    found = [f1(nlp, test) for nlp in ours]
    layouts = [paragraphs(ours[0], test, wrap=wrap) for wrap in (False, True)]
    peer = bench.train(corpus, "ner") if bench.args.peer else None
    row(
        corpus,
        f1(spacy.load(peer), test) if peer else "",
        mean(found),
        ", ".join(f"{score:.1f}" for score in found),
        *(mean(f1(nlp, layout) for nlp in ours) for layout in layouts),
        round(mean(map(training_seconds, models))),
    )


def variant(
    bench: Bench, title: str, *options: object, preset: str = "default", **run: object
) -> None:
    model = bench.train("conll2003", preset, *options, **run)
    test = bench.docs("conll2003", "test", by_sentence=preset != "transformer")
    row(title, f1(spacy.load(model), test), round(training_seconds(model)))


def softmax_ablation(bench: Bench) -> None:
    model = bench.train("conll2003", "default", "--code", HERE / "softmax.py", variant="softmax")
    import softmax

    score = f1(spacy.load(model), bench.docs("conll2003", "test"))
    row(f"softmax in place of the CRF; {mean(softmax.illegal):.1%} of sentences illegal", score, "")


def swapped_config(bench: Bench) -> Path:
    """spaCy's own recipe with nothing changed but the block of `ner`."""
    config = spacy.util.load_config(bench.config("conll2003", "ner"))
    config["components"]["ner"] = {"factory": "crf_ner"}
    path = bench.work / "configs" / "swapped.cfg"
    config.to_disk(path)
    return path


def main() -> None:
    bench = Bench(
        __doc__, PARTS, seeds=3, peer=1, vectors="en_core_web_lg", transformer_epochs=3, bfloat16=0
    )
    args = bench.args
    header("Corpus", "ner", "crf_ner", "Seeds", "Paragraphs", "Wrapped", "Training (s)")
    for corpus in args.only:
        if corpus in CORPORA:
            compare(bench, corpus)

    header("CoNLL-2003, one seed", "F1", "Training (s)")
    if "small" in args.only:
        documents = bench.docs("conll2003", "train", by_sentence=False)
        small = {
            "train": bench.save("small", documents[:60]),
            "dev": bench.save("small-dev", documents[60:80]),
        }
        variant(bench, "crf_ner, 60 documents", variant="small", **small)
        if args.peer:
            variant(bench, "ner, 60 documents", preset="ner", variant="small", **small)
    if "swapped" in args.only:
        variant(bench, "crf_ner in ner's config", variant="swapped", config=swapped_config(bench))
    if "vectors" in args.only:
        for preset in ("vectors", "ner-vectors")[: 1 + args.peer]:
            variant(bench, preset, "--paths.vectors", args.vectors, preset=preset)
    if "transformer" in args.only:
        documents = {
            split: bench.data("conll2003", split, by_sentence=False) for split in ("train", "dev")
        }
        options = ["--training.max_epochs", args.transformer_epochs, "--corpora.dev.limit", 60]
        options += ["--code", HERE / "bfloat16.py"] if args.bfloat16 else []
        variant(
            bench, "transformer, on whole documents", *options, preset="transformer", **documents
        )
    if "softmax" in args.only:  # Last, since it changes the component for the rest of the process.
        softmax_ablation(bench)


if __name__ == "__main__":
    main()
