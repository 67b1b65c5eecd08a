"""How far a server's first model has come."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingStatus:
    """Its stage, and the share of that which is done."""

    stage: str = "Starting"
    done: float = 0
    failure: str = ""  # why it has stopped

    def note(self, can_predict: bool) -> str:
        if self.failure:
            return f"Training has failed. {self.failure}"
        meanwhile = "Guesses come from an early one" if can_predict else "Nothing is predicted yet"
        return f"A model is being trained ({self.stage.lower()}, {self.done:.0%}). {meanwhile}."
