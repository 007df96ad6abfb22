"""Which pipelines a component is in. `add_pipe(source=...)` puts the same object in a second."""

import sys
from typing import Any

from spacy.language import Language


class PipelineMember:
    """A component that keeps track of its pipelines, for the methods that start from a string."""

    name: str
    pipelines: tuple[Language, ...] = ()  # in the order in which it joined them

    def __setattr__(self, attribute: str, value: Any) -> None:
        super().__setattr__(attribute, value)
        # spaCy has no hook for a sourced component. All that the new pipeline does is to name it.
        if attribute == "name":
            caller = sys._getframe(1).f_locals.get("self")
            if isinstance(caller, Language) and caller not in self.pipelines:
                self.pipelines += (caller,)

    def choose_pipeline(self, nlp: Language | None) -> Language:
        """`nlp` if it is given, or else the pipeline that the component joined last."""
        if nlp is None:
            return next(filter(self._is_in, reversed(self.pipelines)), self.pipelines[0])
        if not self._is_in(nlp):
            raise ValueError(f"'{self.name}' is not in the pipeline that `nlp=...` gives.")
        return nlp

    def components_elsewhere(self, nlp: Language) -> list[str]:
        """The names of the components that run in one of its other pipelines, and not in this."""
        running = {id(pipe) for _, pipe in nlp.pipeline}
        others = (pair for other in filter(self._is_in, self.pipelines) for pair in other.pipeline)
        return sorted({name for name, pipe in others if id(pipe) not in running})

    def _is_in(self, nlp: Language) -> bool:
        return any(pipe is self for _, pipe in nlp.components)
