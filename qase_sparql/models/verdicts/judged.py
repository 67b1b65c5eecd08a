"""The verdicts that stand, in the numbers of one state of the graph."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from qase_sparql.arrays import Bools, Ints
from qase_sparql.models.verdicts.lines import ANY_VALUE, Verdict, Verdicts
from qase_sparql.reasoning.entailment import Entailment

NO_GUESS = -1  # in place of an object


@dataclass(frozen=True)
class Judged:
    """Links with their verdicts, oldest first. Predicates are numbered as the entailment numbers them."""

    links: Ints
    verdicts: list[Verdict]

    @classmethod
    def of(cls, verdicts: Verdicts, entailment: Entailment) -> Judged:
        """Less those that were undone, and those with a term that the graph lacks."""
        graph, predicates = entailment.graph, entailment.predicate_ids
        meant = {iri: predicates.get(graph.meant_predicate(iri), -1) for iri in {link[1] for link in verdicts}}
        latest: dict[tuple[int, int, int], Verdict] = {}
        for (subject, predicate, value), verdict in verdicts.items():
            link = graph.entity_id(subject), meant[predicate], graph.term_ids.get(value, NO_GUESS)
            latest.pop(link, None)
            if verdict.accepted is not None and min(link[:2]) >= 0 and (link[2] != NO_GUESS or value == ANY_VALUE):
                latest[link] = verdict
        return cls(np.array(list(latest), np.int64).reshape(-1, 3), list(latest.values()))

    def __len__(self) -> int:
        return len(self.verdicts)

    def only(self, rows: Bools) -> Judged:
        return Judged(self.links[rows], list(compress(self.verdicts, rows.tolist())))

    @cached_property
    def accepted(self) -> Bools:
        return np.array([each.accepted for each in self.verdicts], bool)

    @cached_property
    def teaches(self) -> Bools:
        return np.array([each.teaches for each in self.verdicts], bool)

    @cached_property
    def by_link(self) -> dict[tuple[int, ...], Verdict]:
        return dict(zip(map(tuple, self.links.tolist()), self.verdicts, strict=True))
