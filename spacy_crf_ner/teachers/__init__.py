"""Whatever can label raw text: a spaCy pipeline, a Hugging Face model, a term list or an LLM.

    teacher = find_teacher("terms.csv", lang="en")
    docs = teacher.load().pipe(texts)

Each is a `Teacher`, and loads as a spaCy pipeline, so every command can run any of them.
"""

from .capabilities import declared_labels, finds_only_terms
from .interface import Teacher
from .language_model import LanguageModel, LanguageModelOptions, is_language_model
from .lookup import encoder_revision, find_teacher

__all__ = [
    "LanguageModel",
    "LanguageModelOptions",
    "Teacher",
    "declared_labels",
    "encoder_revision",
    "find_teacher",
    "finds_only_terms",
    "is_language_model",
]
