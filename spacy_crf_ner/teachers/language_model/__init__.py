"""A language model as a teacher, on any server that speaks OpenAI's chat completions API."""

from .component import is_language_model
from .options import LanguageModelOptions
from .teacher import LanguageModel, find_language_model

__all__ = ["LanguageModel", "LanguageModelOptions", "find_language_model", "is_language_model"]
