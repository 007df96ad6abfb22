"""The HTML report: one file, with no script and nothing to fetch."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from spacy.language import Language
from spacy.tokens import Span

from ..model.wrapper import has_own_embedder, knows_words
from ..pipeline.loading import find_recogniser
from ..pipeline.recogniser import CrfRecogniser
from ..runtime.errors import InputError
from ..training.calibration import reliability
from . import analysis
from .advice import WITHOUT_GOLD, advise
from .charts import reliability_chart, threshold_chart
from .comparison import Comparison
from .excerpts import Excerpts
from .label_errors import LabelError
from .listings import list_changes, list_label_errors, list_mistakes

# A grid grows with the square of its side. Past these sizes, its largest cells are listed.
_GRID_LABELS = 30
_GRID_TAGS = 81
_CELLS_LISTED = 40


def render_report(
    nlp: Language,
    sample: analysis.Sample,
    *,
    title: str,
    seen: Callable[[Span], bool] | None,
    method: str = "",
    warnings: Sequence[str] = (),
    label_errors: Sequence[tuple[str, LabelError]] = (),
    curve: Sequence[analysis.Row] = (),
    comparison: Comparison | None = None,
    gold_is_predicted: bool = False,
) -> tuple[str, analysis.Row]:
    """The page, and its headline. `title` names the split, and `method` says how it was kept apart.

    `seen` tells whether training had an entity with a span's text. `label_errors` are likely
    label errors, each with its place. `gold_is_predicted` says that a teacher gave the gold.
    """
    predicted, gold = analysis.mentions(sample)
    if not predicted and not gold:
        raise InputError(
            f"{title}: no entity is annotated or predicted, so there is nothing to score."
        )
    errors, total = (
        analysis.mistakes(predicted, gold),
        analysis.score_row("All", predicted, gold, sample),
    )
    by_label = analysis.rows_by_label(predicted, gold, sample)
    labels = [row.name for row in by_label]
    recogniser = own_recogniser(nlp)
    known = seen
    if seen is None and recogniser is not None and has_own_embedder(recogniser.model):
        known = partial(knows_words, recogniser.model)
    by_novelty = analysis.rows_by_novelty(predicted, gold, sample, known) if known else []
    confidence = _confidence_section(predicted, len(gold))
    all_labels = [*labels, *(row.name for row in (comparison.by_label if comparison else ()))]
    excerpts = Excerpts(list(dict.fromkeys(all_labels)), sample.spans_key)
    advice = advise(
        total,
        by_label,
        errors,
        by_novelty=by_novelty,
        curve=curve,
        label_errors=len(label_errors),
        # Only `train` has a method to state, and it has calibrated the model already.
        calibration_error=confidence["bins"].error if confidence and not method else 0.0,
        comparison=comparison,
    )
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    page = environment.get_template("page.html.jinja").render(
        title=title,
        method=method,
        lang=nlp.lang,
        docs=sum(bool(len(example)) for example in sample.examples),
        warnings=warnings,
        advice=[WITHOUT_GOLD] if gold_is_predicted else advice,
        total=total,
        by_label=by_label,
        by_nesting=analysis.recall_by_nesting(gold),
        by_novelty=by_novelty,
        has_training=seen is not None,
        has_recogniser=recogniser is not None,
        curve=curve,
        confusion=_confusion(labels, analysis.confusion(gold, errors)),
        confidence=confidence,
        transitions=_transitions(recogniser),
        mistakes=list_mistakes(errors, sample, excerpts),
        label_error_count=len(label_errors),
        label_errors=list_label_errors(label_errors, excerpts),
        comparison=comparison,
        changes=comparison and list_changes(comparison, sample, excerpts),
    )
    return page, total


def own_recogniser(nlp: Language) -> CrfRecogniser | None:
    """The pipeline's `crf_ner` or `crf_spans`. Without one, some sections are left out."""
    try:
        return find_recogniser(nlp)
    except InputError:
        return None


def _confidence(span: Span) -> float | None:
    return span._.crf_confidence


def _confidence_section(predicted: list[analysis.Mention], gold: int) -> dict[str, Any] | None:
    pairs = [(score, m.matched) for m in predicted if (score := _confidence(m.span)) is not None]
    if not pairs:
        return None
    confidence, right = np.array(pairs).T
    bins = reliability(confidence, right)
    try:
        charts = [reliability_chart(bins), threshold_chart(confidence, right, gold)]
    except ImportError:
        charts = []
    return {"bins": bins, "charts": list(map(Markup, charts))}


def _confusion(labels: list[str], counts: Counter[tuple[str | None, str | None]]) -> dict[str, Any]:
    if len(labels) <= _GRID_LABELS:
        return {"labels": labels, "counts": counts}
    wrong = [(*pair, count) for pair, count in counts.most_common() if pair[0] != pair[1]]
    return {"commonest": wrong[:_CELLS_LISTED], "pairs": len(wrong)}


def _transitions(recogniser: CrfRecogniser | None) -> dict[str, Any] | None:
    """None for `crf_spans` too, whose chains have no transitions from one label to another."""
    if recogniser is None or recogniser.spans_key is not None:
        return None
    prediction = recogniser.predict([])
    scores = prediction.lattice.transitions
    tags = prediction.tags.names
    if len(tags) > _GRID_TAGS:
        legal = np.flatnonzero(np.isfinite(scores))
        strongest = legal[np.argsort(-abs(scores.flat[legal]))[:_CELLS_LISTED]]
        moves = [(tags[i // len(tags)], tags[i % len(tags)], scores.flat[i]) for i in strongest]
        return {"tags": tags, "strongest": sorted(moves, key=lambda move: -move[2])}
    largest = max(1e-9, abs(scores[np.isfinite(scores)]).max())
    rows = [[float(score) if np.isfinite(score) else None for score in row] for row in scores]
    return {"tags": tags, "rows": rows, "largest": largest}
