"""Stored triples that cannot all be right, by the graph's own axioms or by a habit that it otherwise always keeps."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from qase_sparql.arrays import Ints, distinct, matches
from qase_sparql.graph.deprecation import deprecated_terms, deprecating_triples
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.w3c import SAME_AS, SUBCLASS, owl, skos
from qase_sparql.reasoning.axioms import Role, Statement
from qase_sparql.reasoning.cycles import hierarchy_cycles
from qase_sparql.reasoning.declarations import list_items
from qase_sparql.reasoning.domains import literal_values
from qase_sparql.reasoning.entailment import Entailment
from qase_sparql.reasoning.pairs import Pairs
from qase_sparql.reasoning.proofs import Proof, Prover
from qase_sparql.store.terms import RDF_TYPE, local_name

Triple = tuple[int, int, int]
_FEWEST_CASES, _NEARLY_ALWAYS = 10, 0.95
_ABOUT_THE_PAST = re.compile(r"(?i).*(replac|supersed|revok|obsolet|deprecat|former|previous|derived|revision).*")
_CLASS_ROLES = (Role(SUBCLASS), Role(RDF_TYPE))
_SKOS_DISJOINT = tuple(map(skos, ("Concept", "ConceptScheme", "Collection")))


@dataclass(frozen=True)
class Contradiction:
    """The first of its triples is the one to look at first."""

    claim: Statement
    triples: tuple[Triple, ...]
    is_cut: bool = False  # whether more triples are involved

    @property
    def rule(self) -> str:
        """The same for all of one sort."""
        return next(part for part in self.claim if part[0].isalpha())


class Contradictions:
    """Those that an axiom forbids come first."""

    def __init__(self, entailment: Entailment) -> None:
        self._entailment, self._closure, self._graph = entailment, entailment.closure, entailment.graph
        self._prover, self._terms = Prover(entailment.closure), entailment.graph.terms

    def __iter__(self) -> Iterator[Contradiction]:
        yield from self._of_disjoint_classes()
        yield from self._of_functional_properties()
        yield from self._of_different_individuals()
        yield from self._cycles()
        yield from self._related_along_hierarchy()
        yield from _links_to_deprecated(self._graph)
        yield from _unmirrored(self._graph)

    def _proved(self, claim: Statement, *links: tuple[int, Role, int]) -> Contradiction:
        proofs: list[Proof] = [self._prover.proof(*link) for link in links]
        triples = dict.fromkeys(triple for proof in proofs for triple in proof.triples)
        return Contradiction(claim, tuple(triples), any(proof.is_cut for proof in proofs))

    def _disjoint_groups(self) -> Iterator[list[int]]:
        closure = self._closure
        yield from map(list, closure.steps(Role(owl("disjointWith"))).as_list())
        lists = closure.stored(Role(owl("members")))
        cells = lists.targets[np.isin(lists.sources, closure.members(owl("AllDisjointClasses")))]
        for cell in np.append(cells, closure.stored(Role(owl("disjointUnionOf"))).targets).tolist():
            yield list_items(closure, cell)
        yield [self._graph.term_ids[iri] for iri in _SKOS_DISJOINT if iri in self._graph.term_ids]

    def _of_disjoint_classes(self) -> Iterator[Contradiction]:
        closure, seen = self._closure, set[tuple[int, int, int]]()
        for group in self._disjoint_groups():
            kinds = distinct(closure.same_as.representatives(np.array(group, np.int64)))
            subclasses, members = (closure.along(kinds, closure.routes(role.inverse)).reversed for role in _CLASS_ROLES)
            subclasses = Pairs.union([subclasses, Pairs.of(kinds, kinds)])
            empty_classes = _with_several(subclasses)
            for role, pairs in zip(_CLASS_ROLES, (subclasses, members), strict=True):
                # One mistake, high in the hierarchy, is listed once and not for all that lies below it.
                clashing, steps = _with_several(pairs), closure.steps(role)
                parents = Pairs.of(clashing, clashing).then(steps).without(steps.on_cycles)
                for member in np.setdiff1d(clashing, parents.sources[np.isin(parents.targets, empty_classes)]).tolist():
                    for first, second in combinations(pairs.targets_of(member), 2):
                        if (member, first, second) not in seen:
                            seen.add((member, first, second))
                            yield self._in_both(member, role, first, second)

    def _in_both(self, member: int, role: Role, *kinds: int) -> Contradiction:
        # Of the two links, that which fewer others share is likelier to be the slip.
        def holders(kind: int) -> int:
            subject, predicate, value = next(iter(self._prover.proof(member, role, kind).triples))
            return int(self._graph.adjacency.degrees(np.array([value]), 2 * predicate + 1)[0]) * (subject == member)

        own, terms = sorted((kind for kind in kinds if kind != member), key=holders), self._terms
        verb = "is in both" if role.predicate == RDF_TYPE else "has only members of both"
        claim = (terms[member], verb, terms[kinds[0]], "and", terms[kinds[1]], ", which are disjoint")
        return self._proved(claim, *((member, role, kind) for kind in own))

    def _of_functional_properties(self) -> Iterator[Contradiction]:
        closure, terms = self._closure, self._terms
        for kind, is_inverse in (("FunctionalProperty", False), ("InverseFunctionalProperty", True)):
            for number in closure.members(owl(kind)).tolist():
                role = Role(terms[number], is_inverse)
                values = np.concatenate(
                    [self._graph.values[:0], *(own for _, own in literal_values(closure, Role(terms[number])))]
                )
                literals = closure.same_as.merged(Pairs.of(values[:, 0], values[:, 2]))
                literals = literals.reversed if is_inverse else literals
                pairs = Pairs.union([closure.steps(role), literals])
                for row in np.flatnonzero(np.diff(pairs.sources) == 0).tolist():
                    source = int(pairs.sources[row])
                    triples: dict[Triple, None] = {}
                    for target in pairs.targets[[row + 1, row]].tolist():
                        if literals.has(source, target):
                            ends = closure.same_as.representatives(values[:, [2, 0] if is_inverse else [0, 2]])
                            triples[tuple(values[(ends == [source, target]).all(axis=1)][0].tolist())] = None
                        else:
                            triples |= self._prover.proof(source, role, target).triples
                    what = "is the value of two subjects for" if is_inverse else "has two values for"
                    yield Contradiction(
                        (terms[source], what, terms[number], ", which is an", owl(kind)), tuple(triples)
                    )

    def _of_different_individuals(self) -> Iterator[Contradiction]:
        closure, role = self._closure, Role(owl("differentFrom"))
        pairs, representatives = closure.stored(role), closure.same_as.representatives
        for first, second in pairs.only(representatives(pairs.sources) == representatives(pairs.targets)).as_list():
            claim = (self._terms[first], "is both the same as and different from", self._terms[second])
            yield self._proved(claim, (first, role, second), (first, Role(SAME_AS), second))

    def _cycles(self) -> Iterator[Contradiction]:
        for predicate, triples in hierarchy_cycles(self._closure):
            yield Contradiction(("The hierarchy of", predicate, "has a cycle"), triples)

    def _related_along_hierarchy(self) -> Iterator[Contradiction]:
        related, above = Role(skos("related")), Role(skos("broaderTransitive"))
        links = self._closure.steps(related).as_links(self._entailment.predicate_ids[above.predicate])
        is_along = self._entailment.holds(links) | self._closure.stored(above).contains(links[:, 0], links[:, 2])
        for lower, _, upper in links[is_along].tolist():
            claim = (self._terms[lower], "is related to", self._terms[upper], "and also below it, which SKOS forbids")
            yield self._proved(claim, (lower, related, upper), (lower, above, upper))


def _with_several(pairs: Pairs) -> Ints:
    """The sources that have more than one target."""
    return distinct(pairs.sources[1:][np.diff(pairs.sources) == 0])


def _links_to_deprecated(graph: Graph) -> Iterator[Contradiction]:
    is_deprecated, deprecating, links = deprecated_terms(graph), deprecating_triples(graph), graph.links
    is_meant = np.array([bool(_ABOUT_THE_PAST.fullmatch(local_name(iri))) for iri in graph.link_predicate_ids], bool)
    links = links[(links[:, 0] < graph.named_count) & ~is_deprecated[links[:, 0]] & ~is_meant[links[:, 1]]]
    is_stale = is_deprecated[links[:, 2]]
    stale, every = (np.bincount(links[:, 1], weights) for weights in (is_stale, None))
    # A predicate that often leads to deprecated terms is meant to.
    is_habit = (stale >= _FEWEST_CASES) & (stale >= every / 2)
    for subject, predicate, value in links[is_stale & ~is_habit[links[:, 1]]].tolist():
        claim = (graph.terms[subject], "is in use, but links to", graph.terms[value], ", which is deprecated")
        yield Contradiction(
            claim, ((subject, predicate, value), *map(tuple, deprecating[deprecating[:, 0] == value].tolist()))
        )


def _unmirrored(graph: Graph) -> Iterator[Contradiction]:
    """The surest habits come first."""
    links, count = graph.links[graph.links[:, 0] != graph.links[:, 2]], graph.link_predicate_count
    links = links[np.argsort(keys := links[:, 0] * graph.entity_count + links[:, 2])]
    rows, mirrors = matches(np.sort(keys), links[:, 2] * graph.entity_count + links[:, 0])
    pairs, mirrored = np.unique(links[rows, 1] * count + links[mirrors, 1], return_counts=True)
    counts = {divmod(pair, count): shared for pair, shared in zip(pairs.tolist(), mirrored.tolist(), strict=True)}
    sizes = np.bincount(links[:, 1], minlength=count)
    for (own, other), shared in sorted(counts.items(), key=lambda item: -item[1] / sizes[item[0][0]]):
        if shared >= _FEWEST_CASES and shared + 1 >= _NEARLY_ALWAYS * max(sizes[own], sizes[other]):
            is_alone = links[:, 1] == own
            is_alone[rows[links[mirrors, 1] == other]] = False
            # Another predicate may stand in for the mirror, as an editor does for an author.
            stand_ins, cases = np.unique(links[mirrors[is_alone[rows]], 1], return_counts=True)
            usual = stand_ins[(cases >= _FEWEST_CASES) & (cases >= is_alone.sum() / 2)]
            is_alone[rows[np.isin(links[mirrors, 1], usual)]] = False
            record = f"is not stored, though {shared:,} of {sizes[own]:,} such links have theirs"
            for subject, _, value in links[is_alone].tolist():
                mirror = graph.terms[value], graph.predicates[other], graph.terms[subject]
                yield Contradiction(("The mirror link", *mirror, record), ((subject, own, value),))
