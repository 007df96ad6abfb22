"""The recipe from start to end: read, train, calibrate and save."""

import gc
import random
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

import torch

from spacy_crf_ner.languages import check_language
from spacy_crf_ner.model.subwords import make_subword_table
from spacy_crf_ner.outputs import check_replaceable, output_folder
from spacy_crf_ner.pipeline.inference import make_example
from spacy_crf_ner.pipeline.loading import load_pipeline
from spacy_crf_ner.runtime.decoding.tags import TagSet
from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.runtime.text.tokenizers import UNSPACED_LANGUAGES
from spacy_crf_ner.workflow.calibration import calibrate

from .augmentation import Augmenter
from .batches import batches
from .corpus import Record, read_documents
from .fitting import fit
from .sources import read_sources
from .student import as_docs, as_pipeline, new_module, save_packed
from .vectors import LearnedTable

STEPS = 6700
SUBWORDS = "google-bert/bert-base-cased"
_BATCH_TOKENS = 3072
_HELD_OUT_EVERY = 50


def build(
    text: Path,
    entities: Path,
    output: Path,
    *,
    teacher: str | None = None,
    lang: str = "en",
    vectors: str | None = None,
    subwords: str = SUBWORDS,
    steps: int = STEPS,
    force: bool = False,
    log: Callable[[str], None] = print,
) -> None:
    """A run that was stopped goes on from its checkpoint, which lies beside `output`."""
    _check(lang, steps)
    check_replaceable(output, force=force)
    torch.manual_seed(0)
    table = _learned_table(subwords, vectors)
    training, held_out = split(read_sources(text, entities, teacher, lang))
    labels = {label for source in training for record in source for *_, label in record.entities}
    if not labels or not any(record.entities for record in held_out):
        raise InputError(
            f"{text}: too few texts have entities. Every {_HELD_OUT_EVERY}th of a file is held "
            "out, and both those and the others need some."
        )
    tags = TagSet(sorted(labels), "BIO")
    sources = [documents for source in training if (documents := read_documents(source, tags))]
    passages = [document.passage for source in sources for document in source]
    log(f"{sum(len(passage.words) for passage in passages):,} tokens, {len(labels)} labels")

    module, rng = new_module(tags, passages, table), random.Random(0)
    stream = batches(sources, Augmenter(passages, tags, rng), _BATCH_TOKENS, rng)
    inputs = sha256(repr((training, vectors, subwords)).encode()).hexdigest()[:12]
    checkpoint = output.absolute().with_name(f"{output.name}-{inputs}.checkpoint")
    gc.freeze()  # Or each collection would walk the whole corpus.
    fit(module, tags, stream, steps=steps, checkpoint=checkpoint, log=log)
    gc.unfreeze()

    nlp = as_pipeline(module, tags, lang, subwords)
    docs = as_docs(nlp, held_out)
    fitted = calibrate(nlp, docs)
    log(f"Temperature {fitted.temperature}, calibration error {fitted.error_after:.3f}")
    scores = nlp.evaluate(make_example(nlp, doc) for doc in docs)
    log(f"Agreement with the teacher on {len(docs):,} held-out texts: {100 * scores['ents_f']:.1f}")
    meta = {
        "name": "crf_web",
        # By default only this minor version, on any other of which spaCy would warn.
        "spacy_version": ">=3.8.2,<4",
        "description": "A general named-entity recogniser, trained on model-labelled text.",
        "performance": {key: scores[key] for key in scores if key.startswith("ents_")},
        "performance_split": "agreement",
    }
    with output_folder(output, force=force) as draft:
        save_packed(nlp, module, draft, meta)
    checkpoint.unlink()
    log(f"Wrote {output}")


def split(sources: list[list[Record]]) -> tuple[list[list[Record]], list[Record]]:
    """Each file's records to train on, and those of all files to calibrate and score on."""
    every = _HELD_OUT_EVERY
    training = [[each for n, each in enumerate(source, 1) if n % every] for source in sources]
    return training, [record for source in sources for record in source[every - 1 :: every]]


def _check(lang: str, steps: int) -> None:
    check_language(lang)
    if lang in UNSPACED_LANGUAGES:
        raise InputError(f"the recipe needs spaces between words. For {lang}, use `distil`.")
    if steps < 1:
        raise InputError(f"`steps=...` must be at least 1, got {steps}.")
    if not hasattr(torch.optim, "Muon"):
        raise InputError(f"the recipe needs torch 2.9 or later, and this is {torch.__version__}.")


def _learned_table(subwords: str, vectors: str | None) -> LearnedTable:
    vocab = None if vectors is None else load_pipeline(vectors).vocab
    if vocab is not None and not vocab.vectors.n_keys > 0:
        raise InputError(f"{vectors}: this pipeline has no table of words with vectors.")
    return LearnedTable(make_subword_table(subwords), vocab)
