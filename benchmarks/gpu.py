"""Check and measure everything that runs on a GPU, with no network.

Runs the CUDA tests: the Triton kernels for each size, all three components, threads, copies and
flat memory. Then trains with --gpu-id 0, under the GPU's plan and the CPU's, reloads each model on
the CPU, runs `train` and `annotate`, and times the CRF and the pipeline against their peers.
--quick runs the same code on the CPU at toy sizes.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from common import HERE, header, row, run_spacy

# isort: split
import spacy
import srsly
import torch
import transformers
from crf_layer import compare_layers, device_seconds
from spacy.language import Language
from spacy.training import Corpus
from spacy.training.batchers import minibatch_by_words

from spacy_crf_ner import CRF
from spacy_crf_ner.model.devices import use_gpu
from spacy_crf_ner.runtime.errors import InputError

ROOT = HERE.parent
ENTITIES = """
import sys, spacy, srsly
gpu, model, texts = sys.argv[1:]
if int(gpu) >= 0:
    spacy.require_gpu(int(gpu))
docs = spacy.load(model).pipe(srsly.read_json(texts))
entities = [(i, entity) for i, doc in enumerate(docs) for entity in doc.ents]
found = {f"{i} {e.start} {e.end} {e.label_}": e._.crf_confidence for i, e in entities}
print(srsly.json_dumps(found))
"""


def train_and_reload(work: Path, gpu_id: int, steps: int, *options: object) -> None:
    paths = ["--paths.train", work / "train.spacy", "--paths.dev", work / "dev.spacy"]
    settings = ["--gpu-id", gpu_id, "--training.max_steps", steps, *options]
    run_spacy("train", work / "crf_ner.cfg", "--output", work / "run", *paths, *settings)
    model = work / "run" / "model-best"
    there, here = (
        srsly.json_loads(
            subprocess.check_output(
                [sys.executable, "-c", ENTITIES, str(gpu), model, work / "texts.json"]
            )
        )
        for gpu in (gpu_id, -1)
    )
    shared = there.keys() & here.keys()
    agreement = len(shared) / max(1, len(there.keys() | here.keys()))
    row(
        " ".join(map(str, options)) or "defaults",
        100 * srsly.read_json(model / "meta.json")["performance"]["ents_f"],
        f"{agreement:.2%}",
        f"{max((abs(there[key] - here[key]) for key in shared), default=1):.1e}",
    )
    if agreement < 0.98:
        sys.exit("The CPU and the GPU disagree on this model's entities.")


def run_commands(work: Path, gpu_id: int, steps: int) -> None:
    """`train`, and then `annotate` with its model."""
    out, texts, device = work / "trained", work / "texts.jsonl", ("--gpu-id", gpu_id)
    held_out = "--dev", work / "dev.spacy", "--folds", 0, "--preset", "default"
    options = "--lang", "en", "--steps", steps, "--workers", 1, *held_out, *device
    run_spacy("crf-ner", "train", work / "train.spacy", out, *options)
    srsly.write_jsonl(texts, ({"text": text} for text in srsly.read_json(work / "texts.json")))
    annotated = run_spacy("crf-ner", "annotate", out / "model", texts, work / "annotated", *device)
    header("`train`: F1", "`annotate`")
    row(100 * srsly.read_json(out / "scores.json")["ents_f"], annotated.partition(": ")[2].strip())


def compare_pipelines(work: Path, tokens: int, batch_words: int) -> None:
    """Speed hardly depends on what a model has learned, so each trains only while it is timed."""
    run_spacy("init", "config", work / "ner.cfg", "-p", "ner")
    times = []
    for name in ("ner", "crf_ner"):
        config = spacy.util.load_config(work / f"{name}.cfg")
        nlp: Language = spacy.util.load_model_from_config(config, auto_fill=True)
        examples = list(Corpus(work / "train.spacy")(nlp))
        nlp.initialize(lambda examples=examples: examples)
        mean_length = sum(map(len, examples)) / len(examples)
        epoch = (examples * (1 + tokens // len(examples)))[: int(tokens / mean_length)]
        batches, texts = list(minibatch_by_words(epoch, batch_words)), [eg.text for eg in epoch]
        times.append(
            [
                device_seconds(lambda nlp=nlp, b=batches: [nlp.update(x, drop=0.1) for x in b], 1),
                device_seconds(lambda nlp=nlp, texts=texts: list(nlp.pipe(texts)), 1),
            ]
        )
    header("Work", "ner (s)", "crf_ner (s)", "Ratio")
    for title, theirs, ours in zip(("A training epoch", "nlp.pipe"), *times, strict=True):
        row(f"{title}, {tokens:,} tokens", theirs, ours, f"{theirs / ours:.1f}x")


def share_of_a_transformer_step(device: str, layers: int, batch: int, steps: int) -> None:
    encoder = transformers.BertModel(
        transformers.BertConfig(num_hidden_layers=layers, vocab_size=1000)
    )
    head, crf = torch.nn.Linear(768, 9), CRF(9, batch_first=True)
    modules = torch.nn.ModuleList([encoder, head, crf]).to(device)
    optimizer = torch.optim.AdamW(modules.parameters())
    pieces = torch.randint(1000, (batch, steps), device=device)
    emissions = torch.randn(batch, steps, 9, device=device, requires_grad=True)

    def whole_step() -> None:
        optimizer.zero_grad()
        (-crf(head(encoder(pieces).last_hidden_state), pieces % 9)).backward()
        optimizer.step()

    whole = device_seconds(whole_step, 3)
    alone = device_seconds(lambda: crf(emissions, pieces % 9).backward(), 10)
    header("Training step (ms)", "The CRF's loss and backward (ms)", "Share")
    row(1000 * whole, 1000 * alone, f"{alone / whole:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--train", type=Path, default=ROOT / "assets/sample/train.conll")
    parser.add_argument("--dev", type=Path, default=ROOT / "assets/sample/dev.conll")
    args = parser.parse_args()
    quick, gpu_id = args.quick, -1 if args.quick else 0
    try:
        use_gpu(gpu_id)
    except InputError as error:
        parser.error(f"{error} --quick runs on the CPU.")
    print("CPU, quick mode" if quick else torch.cuda.get_device_name(0), flush=True)
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-m", "cuda", "tests/crf", "tests/test_gpu.py"],
        cwd=ROOT,
        check=True,
    )

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for split in ("train", "dev"):
            run_spacy(
                "crf-ner",
                "convert",
                getattr(args, split),
                work / f"{split}.spacy",
                "--lang",
                "en",
                "--by-sentence",
            )
        run_spacy("crf-ner", "init", work / "crf_ner.cfg")
        srsly.write_json(
            work / "texts.json", [eg.text for eg in Corpus(work / "dev.spacy")(spacy.blank("en"))]
        )
        header("Training", "Dev F1", "Same entities on the CPU", "Largest change of confidence")
        train_and_reload(work, gpu_id, 60 if quick else 600)
        if not quick:
            train_and_reload(work, gpu_id, 600, "--initialize.after_init.device", "cpu")
        run_commands(work, gpu_id, 5 if quick else 200)
        compare_pipelines(work, 2000 if quick else 100_000, 1000 if quick else 4000)

    device = "cpu" if quick else "cuda"
    compare_layers(device, [9] if quick else [9, 37, 133], [50] if quick else [50, 512], repeats=1)
    share_of_a_transformer_step(device, *((1, 2, 16) if quick else (12, 32, 256)))


if __name__ == "__main__":
    main()
