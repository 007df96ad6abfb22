"""`spacy crf-ner label`"""

import shlex
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from ..runtime.errors import InputError
from ..wording import counted
from ._app import command, echo
from ._shared import (
    TEACHER_HELP,
    BaseUrl,
    Concurrency,
    DocumentPer,
    Encoder,
    TextKey,
    parse_label_map,
    parse_labels,
    shell_word,
)

if TYPE_CHECKING:
    from ..labelling.session import Session

# Bad input is reported instead of the address, if it shows within this time.
_SECONDS_TO_FAIL = 3.0


@command
def label(
    texts: Annotated[
        Path,
        Argument(
            metavar="TEXTS",
            help="The text to label: a folder of documents, or a text, JSONL or CSV file. "
            "Give annotated data instead to correct its labels.",
        ),
    ],
    output: Annotated[
        Path,
        Argument(
            metavar="OUT", help="The .jsonl file to save your answers in. A later run adds to it."
        ),
    ],
    lang: Annotated[str, Option("--lang", "-l", help="The language's code, or xx for any other.")],
    labels: Annotated[
        list[str] | None,
        Option(
            metavar="A,B",
            help="The labels to start with, such as PER,ORG. You can add more on the page. To "
            'describe one to a language model, write "DRUG=a medicine". You can repeat this.',
            show_default="those of OUT, or of the model",
        ),
    ] = None,
    model: Annotated[
        str | None,
        Option(help=f"A model that suggests entities until yours is better. {TEACHER_HELP}"),
    ] = None,
    renamed: Annotated[
        list[str] | None,
        Option(
            "--map", metavar="FROM=TO", help="Rename a label of that model. You can repeat this."
        ),
    ] = None,
    port: Annotated[
        int, Option(min=0, max=65535, help="The page's port.", show_default="any free one")
    ] = 0,
    mode: Annotated[
        Literal["auto", "label", "correct"],
        Option(help="Whether to label TEXTS or to correct it. auto decides from its content."),
    ] = "auto",
    preset: Annotated[
        Literal["default", "en_crf_web", "encoder"] | None,
        Option(
            help="The kind of model that learns from your answers.",
            show_default="encoder where it is installed, or else en_crf_web for English",
        ),
    ] = None,
    encoder: Encoder = None,
    text_key: TextKey = "text",
    document_per: DocumentPer = None,
    base_url: BaseUrl = None,
    concurrency: Concurrency = None,
) -> None:
    """Label text in your browser, while a model learns from your answers.

    Each answer is saved at once. To go on later, run the same command again.

    Example: python -m spacy crf-ner label documents/ answers.jsonl --lang en --labels PER,ORG
    """
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise InputError("`label` needs a web server: pip install starlette uvicorn")
    from ..labelling.server import serve
    from ..labelling.settings import Settings
    from ..labelling.start import make_session
    from ..teachers import LanguageModelOptions, find_teacher
    from ..teachers.saved_pipeline import protect_model

    if encoder is not None and preset not in (None, "encoder"):
        raise InputError('`encoder=...` is for `preset="encoder"`.')
    described, teacher = parse_labels(labels), None
    if model is not None:
        protect_model(output, model)
        # Only a language model is told the labels. Any other teacher has its own.
        asked = described if model.startswith("openai:") else None
        options = LanguageModelOptions(base_url, asked, concurrency)
        teacher = find_teacher(model, lang, language_model=options)
    elif renamed or base_url or concurrency:
        raise InputError("`map=...`, `base_url=...` and `concurrency=...` need `model=...`.")
    settings = Settings(
        texts,
        output,
        lang,
        labels=list(described or ()),
        teacher=teacher,
        renamed=parse_label_map(renamed),
        mode=mode,
        preset=preset,
        encoder=encoder,
        text_key=text_key,
        document_per=document_per,
    )
    session = make_session(settings, partial(echo, err=True))
    train_command = partial(_train_command, session)
    with session, serve(session, port, train_command) as address, suppress(KeyboardInterrupt):
        session.wait_until_ready(_SECONDS_TO_FAIL)
        doing = "Correcting" if session.mode == "correct" else "Labelling"
        echo(f"{doing} {texts}. Open this address, and press Ctrl-C here to stop:\n\n{address}\n")
        # With a timeout, or Windows would not deliver Ctrl-C.
        while not session.finished.wait(0.5):
            pass
    if session.error:
        raise session.error
    state = session.state()
    if "changed" in state:
        saved = f"the whole corpus, with {counted(state['changed'], 'corrected passage')}"
    elif state.get("accepted"):
        saved = counted(state["accepted"], "accepted passage")
    else:
        return
    echo(f"\n{output} holds {saved}. To train a model:\n\n{train_command()}")


def _train_command(session: "Session") -> str:
    settings, words = session.settings, ["python -m spacy crf-ner train"]
    folder = settings.output.with_name(f"{settings.output.stem}-model")
    words += [shell_word(settings.output), shell_word(folder), "--lang", shlex.quote(settings.lang)]
    if session.state().get("nested"):
        words.append("--preset spans")
    elif session.preset == "encoder":
        words.append("--preset encoder")
        words += ["--encoder", shlex.quote(settings.encoder)] if settings.encoder else []
    return " ".join(words)
