"""`label`, driven through its server by a simulated person who answers with CoNLL-2003's gold."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median, quantiles
from typing import Any
from urllib.parse import urlsplit

from common import Bench, f1, header, row, run_parts

# isort: split
import srsly
from spacy.tokens import Doc, Span

from spacy_crf_ner.data.records import Mention, Record
from spacy_crf_ner.labelling.learner import Learner
from spacy_crf_ner.labelling.raw_passages import RawPassages
from spacy_crf_ner.labelling.settings import Settings

LABELS = ["PER", "ORG", "LOC", "MISC"]
CHECKPOINTS = (1000, 2500, 5000)
# A person takes about as long over this many passages as a refit does, or longer.
ANSWERS_A_REFIT = 6
START_COLUMNS = ("MB", "Seconds to the address", "To the first passage", "Server CPU", "Peak MB")

Json = dict[str, Any]


class Page:
    """The requests that the page makes."""

    def __init__(self, address: str, pid: int) -> None:
        url = urlsplit(address)
        self._host, self._path, self.pid = url.netloc, url.path, pid

    def call(self, name: str, body: Json | None = None) -> Json:
        connection = HTTPConnection(self._host)
        data = None if body is None else json.dumps(body).encode()
        connection.request("POST" if data else "GET", f"{self._path}api/{name}", data)
        reply = json.load(connection.getresponse())
        connection.close()
        assert "error" not in reply and not reply["state"].get("notices"), reply
        return reply

    def accept(self, passage: Json, spans: list[Json]) -> Json:
        fields = {"key": passage["key"], "revision": passage["revision"], "labels": LABELS}
        return self.call("answer", {**fields, "answer": "accept", "spans": spans})

    def wait_for(self, is_done: Any, name: str = "state") -> Json:
        while not is_done(reply := self.call(name)):
            time.sleep(0.2)
        return reply

    def cpu_seconds(self) -> float:
        """Of the server's process so far, without the model's. On Linux."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def running(bench: Bench, texts: Path) -> Iterator[Page]:
    output = bench.work / "label" / "answers.jsonl"
    output.unlink(missing_ok=True)
    command = [sys.executable, "-m", "spacy", "crf-ner", "label", texts, output, "--lang", "en"]
    command += ["--labels", ",".join(LABELS), "--preset", bench.args.preset]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stdout if line.startswith("http"))
            yield Page(address.strip(), process.pid)
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


def write_texts(bench: Bench, texts: Iterator[str]) -> Path:
    path = bench.work / "label" / "texts.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    srsly.write_jsonl(path, ({"id": index, "text": text} for index, text in enumerate(texts)))
    return path


def gold_of(doc: Doc, text: str) -> tuple[Record, int]:
    """For a passage of the Doc: its entities, and its length in the corpus's own words."""
    start = doc.text.index(text)
    words = doc.char_span(start, start + len(text), alignment_mode="expand")
    entities = [
        Mention(max(one.start_char - start, 0), min(one.end_char - start, len(text)), one.label_)
        for one in doc.ents
        if one.start < words.end and words.start < one.end
    ]
    return Record("", text, entities), sum(not word.is_space for word in words)


def as_spans(record: Record) -> list[Json]:
    return [{"start": one.start, "end": one.end, "label": one.label} for one in record.entities]


def learning(bench: Bench) -> None:
    """The page's model is scored on the test documents, after so many labelled words."""
    checkpoints = [bench.scaled(words) for words in CHECKPOINTS]
    test = bench.docs("conll2003", "test", by_sentence=False)
    learner = Learner("en", bench.args.preset, None)
    results: dict[tuple[int, str], list[float]] = {}
    shown = []
    for seed in range(bench.args.seeds):
        docs = bench.docs("conll2003", "train", by_sentence=False)
        random.Random(seed).shuffle(docs)
        texts = write_texts(bench, (doc.text for doc in docs))
        with running(bench, texts) as page:
            chosen, score = label_until(page, docs, checkpoints[-1])
        passages = RawPassages(Settings(texts, bench.work / "none", "en"), print)
        drawn = [gold_of(docs[one.id], one.text) for one in islice(passages, 4 * len(chosen))]
        for order, answers in {"random": drawn, "label": chosen}.items():
            for words in checkpoints:
                nlp = learner.trained_on(first_words(answers, words))
                results.setdefault((words, order), []).append(f1(nlp, test))
        shown.append((seed, results[checkpoints[-1], "label"][-1], score))

    header("Seed", "Test F1", "F1 on the page", "Its interval")
    for seed, true, score in shown:
        interval = "{:.0%} to {:.0%}".format(*score["interval"]) if score else ""
        row(seed, true, 100 * score["f1"] if score else "", interval)
    header("Words labelled", "Random order", "label")
    for words in checkpoints:
        row(words, *(mean(results[words, order]) for order in ("random", "label")))


def label_until(
    page: Page, docs: list[Doc], words: int
) -> tuple[list[tuple[Record, int]], Json | None]:
    """The answers, and the last score on the page."""
    answers: list[tuple[Record, int]] = []
    reply = page.wait_for(lambda reply: reply["passage"], "passage")
    while (passage := reply["passage"]) and sum(length for _, length in answers) < words:
        answers.append(gold_of(docs[passage["source"]], passage["text"]))
        reply = page.accept(passage, as_spans(answers[-1][0]))
        if len(answers) % ANSWERS_A_REFIT == 0 and sum(len(a.entities) for a, _ in answers) >= 3:
            # The refit that is under way began some answers ago, as it would for a person.
            known = reply["state"]["learned_from"]
            page.wait_for(lambda reply, known=known: reply["state"]["learned_from"] > known)
    return answers, reply["state"]["score"]


def first_words(answers: list[tuple[Record, int]], words: int) -> list[Record]:
    taken = []
    for record, length in answers:
        if (words := words - length) < 0 and taken:
            break
        taken.append(record)
    return taken


def clicks(bench: Bench) -> None:
    """From sending an answer to having the next passage. The answers keep the model refitting.

    The server's CPU time is all that it spent, so it includes its share of the refits.
    """
    docs, times = bench.docs("conll2003", "train", by_sentence=False), []
    with running(bench, write_texts(bench, (doc.text for doc in docs))) as page:
        reply = page.wait_for(lambda reply: reply["state"].get("preset"), "passage")
        cpu_before = page.cpu_seconds()
        while (passage := reply["passage"]) and len(times) < bench.scaled(200):
            spans = as_spans(gold_of(docs[passage["source"]], passage["text"])[0])
            was_refitting, started = reply["state"]["refitting"], time.perf_counter()
            reply = page.accept(passage, spans)
            if was_refitting and reply["state"]["refitting"]:
                times.append(1000 * (time.perf_counter() - started))
            time.sleep(0.15)
        cpu = 1000 * (page.cpu_seconds() - cpu_before) / reply["state"]["accepted"]
    header("Clicks during a refit", "Median ms", "99th percentile", "Slowest", "CPU ms a click")
    percentile = quantiles(times, n=100, method="inclusive")[-1]
    row(len(times), median(times), percentile, max(times), cpu)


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


def correcting(bench: Bench) -> None:
    """One entity in 50 of the dev documents is corrupted. No model is given."""
    docs, chooser = bench.docs("conll2003", "dev", by_sentence=False), random.Random(0)
    clean = [doc.copy() for doc in docs]
    entities = [(doc, entity) for doc in docs for entity in doc.ents]
    spoiled = chooser.sample(entities, max(1, len(entities) // 50))
    for doc, entity in spoiled:
        doc.ents = [one for one in doc.ents if one.start != entity.start] + corrupted(
            entity, chooser
        )
    (bench.work / "label").mkdir(parents=True, exist_ok=True)
    started, wrong = time.perf_counter(), []
    with running(bench, bench.save("label-corrupted", docs)) as page:
        reply = page.wait_for(
            lambda r: r["passage"] or r["state"].get("checking") is False, "passage"
        )
        first = time.perf_counter() - started
        state = page.wait_for(lambda reply: not reply["state"]["checking"])["state"]
        whole = time.perf_counter() - started
        while (passage := reply["passage"]) and len(wrong) < 50:
            gold, _ = gold_of(clean[int(passage["source"].split()[-1]) - 1], passage["text"])
            wrong.append(as_spans(gold) != passage["spans"])
            reply = page.accept(passage, passage["spans"])
    header("Passages", "Corrupted", "Of the first 50 offered", "Seconds to the first", "To all")
    row(state["passages"], len(spoiled), sum(wrong), first, whole)


def start(bench: Bench) -> None:
    """The memory is that of the server's process, on Linux."""
    texts = [doc.text for doc in bench.docs("conll2003", "train", by_sentence=False)]
    header("Documents", *START_COLUMNS)
    for count in (bench.scaled(1000), bench.scaled(100_000)):
        row(count, *time_start(bench, write_texts(bench, islice(cycle(texts), count))))


def start_correcting(bench: Bench) -> None:
    """The training sentences are repeated, each with a number that makes it a new text."""
    docs = bench.docs("conll2003", "train", by_sentence=True)
    path = bench.work / "label" / "sentences.conll"
    path.parent.mkdir(parents=True, exist_ok=True)
    header("Sentences", *START_COLUMNS)
    for count in (bench.scaled(1000), bench.scaled(100_000)):
        with path.open("w", encoding="utf-8") as file:
            for number, doc in enumerate(islice(cycle(docs), count)):
                for word in doc:
                    print(word, f"{word.ent_iob_}-{word.ent_type_}".rstrip("-"), file=file)
                file.write(f"{number} O\n\n")
        row(count, *time_start(bench, path))


def time_start(bench: Bench, path: Path) -> tuple[float, ...]:
    started = time.perf_counter()
    with running(bench, path) as page:
        address = time.perf_counter() - started
        page.wait_for(lambda r: r["passage"] or r["state"].get("checking") is False, "passage")
        first, cpu = time.perf_counter() - started, page.cpu_seconds()
        status = Path(f"/proc/{page.pid}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) // 1024
    return round(path.stat().st_size / 1e6), address, first, cpu, peak


if __name__ == "__main__":
    parts = [start, start_correcting, clicks, correcting, learning]
    run_parts(__doc__, parts, seeds=1, preset="encoder")
