import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import torch
from torch.testing import assert_close

from tests import toy

PROCESSES = """
import multiprocessing, sys
import spacy, torch

def found(docs):
    return [[(e.text, e.label_, round(e._.crf_confidence, 3)) for e in doc.ents] for doc in docs]

if __name__ == "__main__":
    torch.set_num_threads(2)
    nlp = spacy.load(sys.argv[1])
    nlp.add_pipe("merge_entities")
    torch.ones(1_000_000).sum()
    for method in ("fork", "spawn"):
        multiprocessing.set_start_method(method, force=True)
        names = [" ".join(f"{method}{n}x{m}" for m in "abcdefghij" * 9) for n in range(40)]
        texts = [f"Ada Brook moved to New Delhi . {name}" for name in names]
        expected = found(nlp.pipe(texts[:1]))
        shared = found(nlp.pipe(texts, n_process=2, batch_size=20))
        print(method, shared == found(nlp.pipe(texts)) and bool(expected[0]), flush=True)
"""


def test_processes_give_the_output_of_one(model_path, tmp_path):
    script = tmp_path / "processes.py"
    script.write_text(PROCESSES)
    command = [sys.executable, script, model_path]
    run = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert run.stdout == "fork True\nspawn True\n", run.stderr


def test_threads_give_the_output_of_one(nlp):
    texts = [f"{text} {'x' * (index % 17)}y" for index, text in enumerate(toy.TEXTS * 10)]
    with ThreadPoolExecutor(4) as pool:
        shared = toy.scored(pool.map(nlp, texts))
    assert_close(shared, toy.scored(nlp.pipe(texts)))


def test_memory_zones_give_the_output_of_a_plain_call(trained, nlp):
    texts = ["Quillon Varga moved to Zagreb .", "We saw Zagreb with Quillon ."]
    nlp.get_pipe("crf_ner").add_label("UNUSED")
    with nlp.memory_zone():
        nlp.get_pipe("crf_ner").add_label("ADDED_IN_A_ZONE")
    assert "ADDED_IN_A_ZONE" in nlp.vocab.strings
    for text in texts * 2:
        with nlp.memory_zone():
            assert toy.entities(nlp(text)) == toy.entities(trained(text))
    assert "Quillon" not in nlp.vocab.strings


def test_a_forked_child_of_the_host_program_keeps_its_threads(trained):
    torch.set_num_threads(2)
    try:
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(torch.get_num_threads) == 2
    finally:
        torch.set_num_threads(1)
