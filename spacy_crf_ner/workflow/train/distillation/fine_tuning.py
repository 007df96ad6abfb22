"""A teacher that is a plain pretrained encoder, and so must first be trained on the gold."""

from importlib.util import find_spec
from typing import NamedTuple

from ....runtime.errors import InputError
from ....teachers import encoder_revision
from ...config_text import set_text
from ...plan import with_steps
from ...presets import preset_config
from ..gold import Text
from ..job import prepare_job, run_jobs
from ..run_log import RunLog
from ..settings import Settings
from ..steps import Steps


class Encoder(NamedTuple):
    name: str
    revision: str

    def fine_tune(
        self,
        settings: Settings,
        steps: Steps,
        gold: list[Text],
        spans_key: str | None,
        log: RunLog,
    ) -> str:
        """Train the transformer preset on `gold`, and return the path of that pipeline."""
        if not gold:
            raise InputError(
                f"{self.name}: this encoder has no head for token classification, so it labels "
                "nothing yet. Give annotated data to fine-tune it on, as `train=...`."
            )
        log(f"Fine-tuning {self.name} on {len(gold):,} documents")
        config = with_steps(preset_config(settings.lang, "transformer", spans_key), settings.steps)
        set_text(config, config["components"]["transformer"]["model"], "name", self.name)
        step = prepare_job(steps, config, gold, self.revision)
        run_jobs([step], workers=1, gpu_id=settings.gpu_id, log=log)
        log(f"The teacher is kept in {step / 'model'}")
        return str(step / "model")


def find_encoder(name: str) -> Encoder | None:
    """None unless `name` is a Hugging Face model with no head for token classification."""
    if (revision := encoder_revision(name)) is None:
        return None
    if not find_spec("spacy_transformers"):
        raise InputError(f'{name}: fine-tuning it needs: pip install "spacy-transformers".')
    return Encoder(name, revision)
