"""Each of the curator's lists by its name, for every interface."""

from typing import Literal

from qase_sparql.deadline import Deadline
from qase_sparql.engine.curation.audit import Audit, Stage
from qase_sparql.engine.curation.contradictions import ContradictoryTriples
from qase_sparql.engine.curation.duplicates import DuplicatePairs
from qase_sparql.engine.curation.link_list import LinkList
from qase_sparql.engine.curation.suggest import AcceptedLinks, EntailedLinks, PredictedLinks
from qase_sparql.engine.curation.wanted import Wanted, own_entities
from qase_sparql.engine.planning.options import MinScore
from qase_sparql.engine.state.engine_state import EngineState
lazy from qase_sparql.engine.curation.gaps import Gaps  # it needs scipy

ListName = Literal["suggest", "entailed", "accepted", "gaps", "duplicates", "contradictions", "audit"]
_PLAIN = {
    "suggest": PredictedLinks,
    "accepted": AcceptedLinks,
    "duplicates": DuplicatePairs,
    "contradictions": ContradictoryTriples,
}


def listed(
    state: EngineState,
    name: ListName,
    wanted: Wanted,
    min_score: MinScore,
    deadline: Deadline | None = None,
    stage: Stage = lambda *_: lambda: None,
) -> LinkList:
    """In order. Only the audit has a deadline and stages."""
    pattern = wanted.pattern(state, links_only=name in ("suggest", "entailed"))
    is_own = own_entities(state, wanted.within)
    found: LinkList
    if name == "gaps":
        found = Gaps(state)
    elif name == "audit":
        found = Audit(state, deadline or Deadline(), stage)
    else:
        found = EntailedLinks(state, pattern) if name == "entailed" else _PLAIN[name](state)
    return found.within(is_own).matching(pattern, min_score)
