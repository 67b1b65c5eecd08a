"""The sources of evidence. A model uses those that its file lists, so adding one changes no saved model."""

from qase_sparql.models.evidence.protocol import EvidenceSource
from qase_sparql.models.evidence.sources.constant_rules import ConstantRuleSource
from qase_sparql.models.evidence.sources.embedding import EmbeddingSource
from qase_sparql.models.evidence.sources.kind_statistics import KindStatistics
from qase_sparql.models.evidence.sources.name_containment import NameContainment
from qase_sparql.models.evidence.sources.name_overlap import NameOverlap
from qase_sparql.models.evidence.sources.path_rules.source import PathRuleSource
from qase_sparql.models.evidence.sources.sentence_encoder import MeaningRegression, SimilarMeaning
from qase_sparql.models.evidence.sources.similar_entities import SimilarNames, SimilarTraits, SimilarWords
from qase_sparql.models.evidence.sources.slot_statistics import SlotStatistics
from qase_sparql.models.evidence.sources.target_words import TargetWords
from qase_sparql.models.evidence.sources.text_regression import TextRegression

_ALL: list[type[EvidenceSource]] = [
    *(EmbeddingSource, PathRuleSource, ConstantRuleSource, SlotStatistics, NameOverlap),
    *(SimilarWords, SimilarNames, SimilarTraits, SimilarMeaning, NameContainment, KindStatistics, TargetWords),
    *(TextRegression, MeaningRegression),
]
SOURCES = {source.name: source for source in _ALL}
QUICK_SOURCES = {source.name for source in (EmbeddingSource, PathRuleSource, ConstantRuleSource, SlotStatistics)}
