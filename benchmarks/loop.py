"""Does `check` find label errors, and does `suggest` beat random choice? On CoNLL-2003."""

import random
from statistics import mean

from common import Bench, f1, header, row, run_parts

# isort: split
import spacy
from spacy.tokens import Doc, Span

from spacy_crf_ner.data.raw import Record
from spacy_crf_ner.evaluation.label_errors import rank_label_errors
from spacy_crf_ner.workflow.suggest.selection import choose_texts


def corrupted(entity: Span, chooser: random.Random) -> list[Span]:
    """Dropped, given another label, or one token longer or shorter."""
    doc, start, end, label = entity.doc, entity.start, entity.end, entity.label_
    other = chooser.choice([name for name in ("LOC", "MISC", "ORG", "PER") if name != label])
    choices = [[], [Span(doc, start, end, other)]]
    if end - start > 1:
        choices.append([Span(doc, start, end - 1, label)])
    elif end < len(doc) and doc[end].ent_iob_ == "O":
        choices.append([Span(doc, start, end + 1, label)])
    return chooser.choice(choices)


def label_errors(bench: Bench) -> None:
    nlp, chooser = spacy.load(bench.train("conll2003")), random.Random(0)
    docs = bench.docs("conll2003", "dev")
    entities = [(index, entity) for index, doc in enumerate(docs) for entity in doc.ents]
    spoiled = chooser.sample(entities, len(entities) // 50)
    for index, entity in spoiled:
        others = [other for other in docs[index].ents if other.start != entity.start]
        docs[index].ents = others + corrupted(entity, chooser)
    found = sum(
        any(
            index == error.doc
            and entity.start_char < error.span.end_char
            and error.span.start_char < entity.end_char
            for index, entity in spoiled
        )
        for error in rank_label_errors(nlp, docs)[:50]
    )
    header("Entities", "Corrupted", "Of the top 50")
    row(len(entities), len(spoiled), found)


def up_to(tokens: int, docs: list[Doc]) -> list[Doc]:
    taken = []
    for doc in docs:
        if (tokens := tokens - len(doc)) < 0:
            break
        taken.append(doc)
    return taken


def active_learning(bench: Bench) -> None:
    """Both start from the same 4,000 random tokens, and add 4,000 in each of two rounds."""
    test, results = bench.docs("conll2003", "test"), {}
    dev = bench.save("loop-dev", bench.docs("conll2003", "dev")[::20])
    for seed in range(bench.args.seeds):
        pool = bench.docs("conll2003", "train")
        random.Random(seed).shuffle(pool)
        for method in ("random", "suggest"):
            labelled = up_to(bench.scaled(4000), pool)
            for number in range(3):
                name = f"loop-{method if number else 'start'}-{number}"
                data = bench.save(f"{name}-{seed}", labelled)
                options = ["--training.max_steps", 600]
                nlp = spacy.load(
                    bench.train(
                        "conll2003",
                        "default",
                        *options,
                        seed=seed,
                        variant=name,
                        train=data,
                        dev=dev,
                    )
                )
                results.setdefault((number, method), []).append(f1(nlp, test))
                rest = pool[len(labelled) :]
                if method == "suggest":
                    records = (
                        Record("pool", line, doc.text, {}, "") for line, doc in enumerate(pool)
                    )
                    chosen, _ = choose_texts(nlp, records, 2000, (doc.text for doc in labelled))
                    rest = [pool[suggestion.record.line] for suggestion in chosen]
                labelled = labelled + up_to(bench.scaled(4000), rest)
    header("Tokens labelled", "Random", "suggest")
    for number in range(3):
        row(
            bench.scaled(4000) * (number + 1),
            *(mean(results[number, method]) for method in ("random", "suggest")),
        )


if __name__ == "__main__":
    run_parts(__doc__, [label_errors, active_learning], seeds=1)
