"""A limit on texts for spaCy's rule-based tokenizer, which takes quadratic time on punctuation."""

import re

from spacy.tokenizer import Tokenizer

MAX_MARKS = 1000
_LONG_RUN = re.compile(rf"(?<!\S)\S{{{MAX_MARKS + 1},}}")
_MARK = re.compile(r"[\W_]")


def stall_cause(tokenizer: object, text: str) -> str | None:
    """Why the text must not be given to this tokenizer, if there is a reason."""
    for run in _LONG_RUN.finditer(text) if isinstance(tokenizer, Tokenizer) else ():
        marks = len(_MARK.findall(run[0]))
        # Chinese, URLs and base64 have long runs too, but mostly of letters.
        if marks > max(MAX_MARKS, len(run[0]) / 3):
            return (
                f"this text would stall spaCy's tokenizer: from offset {run.start():,} "
                f"it has {marks:,} punctuation marks with no space between "
                f"them, and the limit is {MAX_MARKS:,}. Remove or break up such runs."
            )
    return None
