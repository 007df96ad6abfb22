"""Measurements that need a process of their own, or another environment's Python."""

import json
import os
import subprocess
import sys
from pathlib import Path

_PEAK = "peak = lambda: int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1024"
_TIMER = """
import gc, json, sys, time, spacy
for line in sys.stdin:
    model, texts, call = json.loads(line)
    nlp = spacy.load(model)
    for package in ("spacy_crf_ner", model):  # The latter may be an exported wheel's.
        if package in sys.modules:
            sys.modules[package].warm_up()
    nlp("Warm up.")
    gc.collect()
    started = time.process_time()
    if call == "extract":
        for entities in nlp.get_pipe("crf_ner").extract(texts):
            pass
    else:
        for doc in map(nlp, texts) if call == "nlp" else nlp.pipe(texts):
            doc.ents
    print(time.process_time() - started, flush=True)
"""


class Timer:
    """CPU time from text to entities, for a freshly loaded pipeline in a process of its own."""

    def __init__(self, python: str = sys.executable, **environment: str) -> None:
        self._process = subprocess.Popen(
            [python, "-P", "-c", _TIMER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **environment},
            text=True,
        )

    def __call__(self, model: Path | str, texts: list[str], call: str = "pipe") -> float:
        """`call` is "pipe", "extract", or "nlp" for one text at a time."""
        print(json.dumps([str(model), texts, call]), file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())

    def __del__(self) -> None:
        self._process.communicate()


def in_new_process(
    code: str, *arguments: object, python: str = sys.executable, **environment: str
) -> list[float]:
    """The numbers that the code prints. `peak()` is the most memory used so far, in MiB."""
    command = [
        python,
        "-P",
        "-c",
        f"import sys, time, spacy\n{_PEAK}\n{code}",
        *map(str, arguments),
    ]
    output = subprocess.check_output(command, env={**os.environ, **environment}, text=True)
    return [float(number) for number in output.split()]
