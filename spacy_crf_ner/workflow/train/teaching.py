"""`--text` and `--teacher`: fine-tuning a plain encoder on the gold, and distilling the teacher."""

import json
import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import spacy
from spacy.language import Language

from ...data.raw.parts import input_digest, plan_parts
from ...data.raw.texts import find_files
from ...pipeline.loading import find_recogniser
from ...runtime.errors import InputError
from ...teachers import find_teacher
from ...teachers.saved_pipeline import folder_digest
from ..config_text import set_text
from ..distil import distil
from ..distil.labels import silence_other_labels
from ..distil.student import Student
from ..distil.trial import sample_texts
from ..presets import preset_config
from .folder import Folder, docbin_bytes, training_bytes
from .gold import Text, labels_of
from .job import prepare_job
from .recipe import fitted
from .splits import Splits
from .workers import run_jobs

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".json")


class Lesson:
    def __init__(
        self, teacher: str, text: Path, folder: Folder, *, lang: str, preset: str, gpu_id: int
    ) -> None:
        """It checks all that it can now, since fine-tuning may take an hour."""
        self._teacher, self._text, self._folder = teacher, text, folder
        self._lang, self._preset, self._gpu_id = lang, preset, gpu_id
        parts = plan_parts(text, find_files(text, outside=folder.path)[0], 1000)
        sample_texts(text, parts, "text")
        self._text_digest = input_digest(parts)
        self._encoder_revision = _encoder_revision(teacher)
        self.fine_tunes = self._encoder_revision is not None
        if not self.fine_tunes:
            find_teacher(teacher, lang, gpu_id)
        elif not find_spec("spacy_transformers"):
            raise InputError(f'{teacher}: fine-tuning it needs: pip install "spacy-transformers".')
        Student(lang, preset, gpu_id)

    def fine_tune(
        self,
        splits: Splits,
        texts: list[Text],
        spans_key: str | None,
        steps: int | None,
        log: Callable[[str], None],
    ) -> str:
        """Returns the teacher for a student of `texts`. Only an encoder needs training."""
        if not self.fine_tunes:
            return self._teacher
        log(f"  Fine-tuning {self._teacher} on {len(texts):,} documents")
        config = fitted(preset_config(self._lang, "transformer", spans_key), splits, steps)
        set_text(config, config["components"]["transformer"]["model"], "name", self._teacher)
        step = prepare_job(self._folder, config, texts, self._encoder_revision)
        run_jobs([step], workers=1, gpu_id=self._gpu_id, log=log)
        log(f"  The teacher is kept in {step / 'model'}")
        return str(step / "model")

    def teach(
        self,
        teacher: str,
        gold: list[Text],
        dev: list[Text],
        test: list[Text],
        steps: int | None,
        log: Callable[[str], None],
    ) -> Path:
        """Returns the student's step. No test text is taught, even if the raw text has it."""
        unseen = [text.doc.text for text in test]
        step = self._folder.step(
            {"train.spacy": training_bytes(gold), "dev.spacy": docbin_bytes(dev)},
            find_teacher(teacher, self._lang, self._gpu_id).digest,
            *(self._text_digest, self._lang, self._preset, steps, unseen),
        )
        if (step / "model").exists():
            log("  The student is kept from an earlier run.")
            return step
        result = distil(
            teacher,
            self._text,
            step,
            lang=self._lang,
            train=step / "train.spacy",
            dev=step / "dev.spacy" if dev else None,
            exclude=unseen,
            preset=self._preset,
            steps=steps,
            answers=self._folder.answers,
            gpu_id=self._gpu_id,
            log=lambda line: log(f"  {line}"),
        )
        for summary in result.passes:
            if summary.failures:
                log(f"  Warning: the teacher missed {summary.failures}: {summary.failures_path}")
            if summary.other_files:
                log(
                    f"  Warning: {len(summary.other_files)} files are not .jsonl or .txt: not read."
                )
        if result.teacher_score:
            log(
                f"  F1 on the dev split: teacher {100 * result.teacher_score.f1:.1f}, "
                f"student {100 * result.student_score.f1:.1f}"
            )
        return step


def silence_unlabelled(
    student: Language, splits: Splits, add_caveat: Callable[[str], None]
) -> None:
    """The gold cannot judge a label that only the teacher has."""
    recogniser, texts = find_recogniser(student), splits.train + splits.dev + splits.test
    labelled = labels_of(texts, recogniser.spans_key)
    if others := sorted(set(recogniser.labels) - labelled):
        silence_other_labels((text.doc for text in splits.dev + splits.test), labelled)
        add_caveat(
            f"Not scored, since only the teacher has them: {', '.join(others)}. To rename or "
            "drop a teacher's labels, use `spacy crf-ner distil` with --map or --drop."
        )


def _may_be_on_hub(name: str) -> bool:
    """A slip in a local path should not be sent there."""
    path = Path(name)
    is_local = (
        path.exists() or spacy.util.is_package(name) or ("/" in name and path.parent.exists())
    )
    return not (is_local or path.suffix in _FILE_SUFFIXES) and bool(_HUB_NAME.fullmatch(name))


def _encoder_revision(name: str) -> str | None:
    """For a Hugging Face model that has no head for token classification. Otherwise None."""
    path = Path(name)
    if (path / "config.json").is_file() and not (path / "config.cfg").is_file():
        file, revision = path / "config.json", folder_digest(name)
    elif not _may_be_on_hub(name):
        return None
    else:
        from huggingface_hub import hf_hub_download

        try:
            file = Path(hf_hub_download(name, "config.json"))
        except Exception as error:  # The hub's client and its HTTP library each have their own.
            raise InputError(
                f"{name}: no such pipeline, folder or term list, and no such model could be had "
                f"from the Hugging Face hub or its cache ({type(error).__name__})."
            ) from None
        revision = file.parent.name
    try:
        heads = json.loads(file.read_bytes()).get("architectures") or ()
    except (ValueError, AttributeError):
        raise InputError(f"{file}: this is not a model's config.") from None
    return None if any(head.endswith("ForTokenClassification") for head in heads) else revision
