"""A CNF graph as the tree that the cones take, where it is one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from qase_grammar.cnf import Atom, Clause, CnfGraph, Lookup, is_variable
from qase_sparql.arrays import Ints
from qase_sparql.engine.state.bindings import Bindings
from qase_sparql.graph.graph import Graph
from qase_sparql.models.cones.queries import ALL_OF, ANCHOR, ANY_OF, SAME, Queries, Shape

_MOST_ALTERNATIVES = 16
_MOST_NODES = 200


class NotATreeError(Exception):
    """Its message says why the cones cannot take the query."""


@dataclass(frozen=True)
class _Node:
    """A node of the query's tree, with all that lies below it."""

    kind: int
    branches: tuple[tuple[int, _Node], ...] = ()  # each with the relation that leads from it to here
    entities: Ints | int = 0  # an anchor's: one for all seeds, or one for each
    used: frozenset[int] = frozenset()  # the ids of the clauses that it accounts for


class TreeBuilder:
    """Turns clauses into the tree that the cones take, or says why it cannot."""

    def __init__(self, graph: Graph, seeds: Bindings, allowed: Callable[[Lookup], Ints]) -> None:
        self._graph, self._seeds, self._allowed = graph, seeds, allowed
        self._size = 0

    def queries(self, target: str, clauses: Sequence[Clause]) -> Queries:
        """One for each seed."""
        root = self._node(target, clauses)
        if root.kind == ANCHOR or root.used != set(map(id, clauses)):
            raise NotATreeError("part of the pattern does not lead to the selected variable")
        nodes = [(-1, SAME, root)]
        for number, (_, _, node) in enumerate(nodes):  # the list grows as it is read
            nodes += [(number, relation, branch) for relation, branch in node.branches]
        shape = Shape(tuple(node.kind for *_, node in nodes), tuple(parent for parent, *_ in nodes))
        entities = np.column_stack([np.broadcast_to(node.entities, len(self._seeds)) for *_, node in nodes])
        return Queries(shape, entities, np.tile([relation for _, relation, _ in nodes], (len(self._seeds), 1)))

    def _node(self, term: str, clauses: Sequence[Clause]) -> _Node:
        self._size += 1
        if self._size > _MOST_NODES:
            raise NotATreeError("it is too large")
        if not is_variable(term):
            return _Node(
                ANCHOR, entities=number if (number := self._graph.term_id(term)) >= 0 else len(self._graph.terms)
            )
        if term in self._seeds.columns:
            return _Node(ANCHOR, entities=self._seeds.columns[term])
        own = [clause for clause in clauses if any(term in member.variables for member in clause)]
        others = [clause for clause in clauses if not any(clause is mine for mine in own)]
        if not own:
            raise NotATreeError("a branch has no anchor, or the pattern has a cycle")
        if any(clause[0].negated or isinstance(clause[0].body, Lookup) for clause in own):
            return self._listed_anchors(own)
        branches = [self._branch(term, clause, others) for clause in own]
        used = [branch.used for _, branch in branches]
        if sum(map(len, used)) > len(frozenset().union(*used)):
            raise NotATreeError("the pattern has a cycle")
        (relation, first), everything = branches[0], frozenset(map(id, own)).union(*used)
        if len(branches) == 1 and relation == SAME:
            return _Node(first.kind, first.branches, used=everything)
        return _Node(ALL_OF, tuple(branches), used=everything)

    def _listed_anchors(self, own: Sequence[Clause]) -> _Node:
        """A variable that only a label or VALUES binds."""
        lookup = own[0][0].body
        if len(own) > 1 or own[0][0].negated or not isinstance(lookup, Lookup):
            raise NotATreeError("a filter or negation uses an intermediate variable, which cones do not bind")
        entities, used = self._allowed(lookup).tolist(), frozenset([id(own[0])])
        if not 0 < len(entities) <= _MOST_ALTERNATIVES:
            raise NotATreeError(f"a label or a list stands for {len(entities)} anchors")
        if len(entities) == 1:
            return _Node(ANCHOR, entities=entities[0], used=used)
        return _Node(ANY_OF, tuple((SAME, _Node(ANCHOR, entities=entity)) for entity in entities), used=used)

    def _branch(self, term: str, clause: Clause, others: Sequence[Clause]) -> tuple[int, _Node]:
        body = clause[0].body
        if isinstance(body, Atom):
            if body.subject == body.object:
                raise NotATreeError("the pattern has a cycle")
            if body.predicate not in self._graph.link_predicate_ids or body.matches != "any":
                raise NotATreeError("it has a restriction, or a predicate with entailed links only")
            relation = 2 * self._graph.link_predicate_ids[body.predicate] + (body.subject == term)
            source = self._node(body.object if body.subject == term else body.subject, others)
            if source.kind == ANY_OF and all(inner == SAME and node.kind == ANCHOR for inner, node in source.branches):
                # The network knows a union of links, not of bare anchors.
                return SAME, _Node(ANY_OF, tuple((relation, node) for _, node in source.branches), used=source.used)
            return relation, source
        arms, outer = list[tuple[int, _Node]](), set[frozenset[int]]()
        for arm in (member.body for member in clause):
            assert isinstance(arm, CnfGraph)
            node = self._node(term, [*arm.clauses, *others])
            if node.kind == ANCHOR or not node.used.issuperset(map(id, arm.clauses)):
                raise NotATreeError("part of a UNION arm does not lead to the selected variable")
            outer.add(node.used.difference(map(id, arm.clauses)))
            arms += node.branches if node.kind == ANY_OF or len(node.branches) == 1 else [(SAME, node)]
        if len(outer) > 1:
            raise NotATreeError("the arms of a UNION join different parts of the pattern")
        return SAME, _Node(ANY_OF if len(arms) > 1 else ALL_OF, tuple(arms), used=outer.pop())
