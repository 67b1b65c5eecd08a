"""Evidence from look-alikes in meaning, as a pretrained sentence encoder sees it. `train --text-model` adds it."""

from typing import Self

from qase_sparql.models.evidence.protocol import EvidenceSource, FitContext, SourceState
from qase_sparql.models.evidence.sources.similar_entities import LookAlikeSource
from qase_sparql.models.evidence.sources.text_regression import RegressionSource
from qase_sparql.models.evidence.view import GraphView
from qase_sparql.models.text.vectors import Vectors


class _EncodedText(EvidenceSource):
    """The model file names the encoder, and holds neither it nor its vectors."""

    def __init__(self, view: GraphView, text_model: str) -> None:
        super().__init__(view)
        self._text_model = text_model
        self._vectors = view.text.encoded(text_model, view.device)

    @classmethod
    def is_usable(cls, context: FitContext) -> bool:
        return bool(context.text_model)

    @classmethod
    def fit(cls, view: GraphView, context: FitContext) -> Self:
        return cls(view, context.text_model)

    def save(self) -> SourceState:
        return SourceState(self.version, {"text_model": self._text_model})

    @classmethod
    def load(cls, state: SourceState, view: GraphView, context: FitContext) -> Self:
        return cls(view, state.settings["text_model"])

    @property
    def vectors(self) -> Vectors:
        return self._vectors


class SimilarMeaning(_EncodedText, LookAlikeSource):
    """The plain votes."""

    name, likeness = "similar_meaning", "is close in meaning to"


class MeaningRegression(_EncodedText, RegressionSource):
    """The fitted votes."""

    name = "meaning_regression"
