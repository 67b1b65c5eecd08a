"""Why an entailed link holds: the axioms, and the stored triples to which they are applied."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from qase_sparql.graph.w3c import SAME_AS
from qase_sparql.reasoning.axioms import Role, Statement
from qase_sparql.reasoning.closure import Basis, Closure, Derivation, Route, Segment
from qase_sparql.reasoning.domains import literal_values
from qase_sparql.reasoning.pairs import Pairs, path_to

_MOST_TRIPLES = 20  # nobody reads more, and a path may have thousands
_Step = tuple[int, Role, int]


@dataclass
class Proof:
    """Each in the order of its use."""

    axioms: dict[Statement, None] = field(default_factory=dict)
    triples: dict[tuple[int, int, int], None] = field(default_factory=dict)
    is_cut: bool = False  # whether there are more triples than these


class Prover:
    """Finds a short proof. A derived link is proved from what was known before it, so no proof goes in a circle."""

    def __init__(self, closure: Closure) -> None:
        self._closure, self._graph = closure, closure.graph
        self._earlier: dict[Basis, Prover] = {}
        self._last_reach: tuple[Pairs, int, dict[int, int]] | None = None

    def proof(self, source: int, role: Role, target: int) -> Proof:
        """Of a link that is stored or entailed."""
        proof = Proof()
        if role.predicate == SAME_AS:
            self._prove_same(source, target, proof)
        else:
            self._prove(source, self._closure.routes(role), target, proof)
        return proof

    def _representative(self, term: int) -> int:
        return int(self._closure.same_as.representatives(np.array([term]))[0])

    def _reach(self, steps: Pairs, start: int) -> dict[int, int]:
        """The rows of one answer mostly share their start."""
        if (last := self._last_reach) is None or last[0] is not steps or last[1] != start:
            last = self._last_reach = steps, start, steps.reach(start)
        return last[2]

    def _path(self, start: int, segments: Sequence[Segment], goal: int) -> list[_Step] | None:
        if not segments:
            return [] if start == goal else None
        segment, *rest = segments
        if segment.repeat == "star" and (path := self._path(start, rest, goal)) is not None:
            return path
        steps, is_repeated = self._closure.steps_of(segment), segment.repeat != "once"
        before = self._reach(steps, start) if is_repeated else dict.fromkeys(steps.successors.get(start, ()), start)
        for node in before if rest else before.keys() & {goal}:
            if (path := self._path(node, rest, goal)) is not None:
                nodes = path_to(node, start, before)
                if segment.repeat == "cycle" and node != start:  # the way back is part of the proof
                    nodes += path_to(start, node, steps.reach(node))[1:] + nodes[1:]
                return [(first, segment.role, second) for first, second in pairwise(nodes)] + path
        return None

    def _prove(self, source: int, routes: Sequence[Route], target: int, proof: Proof) -> None:
        start, goal = self._representative(source), self._representative(target)
        paths = ((route, self._path(start, route.segments, goal)) for route in routes)
        route, path = next((route, path) for route, path in paths if path is not None)
        for step in path:
            if proof.is_cut:
                break
            source = self._prove_step(source, step, proof)
        self._prove_same(source, target, proof)
        proof.axioms.update(dict.fromkeys(route.statements))

    def _prove_step(self, source: int, step: _Step, proof: Proof) -> int:
        """Gives the term at which it arrives, which may be any of its representative's group."""
        same_as, (first, role, second) = self._closure.same_as, step
        for lower, pairs, derivation in self._closure.held(role):
            if (found := same_as.pair_between(pairs, first, second)) is not None:
                self._prove_same(source, found[0], proof)
                self._cite(found, lower, derivation, proof)
                proof.axioms.update(dict.fromkeys(self._closure.axioms.statements_between(lower, role)))
                return found[1]
        raise AssertionError("every step is held by some role")

    def _prove_same(self, source: int, target: int, proof: Proof) -> None:
        if source == target:
            return
        closure, role = self._closure, Role(SAME_AS)
        for pair in pairwise(path_to(target, source, self._reach(closure.same_as.stated, source))):
            if proof.is_cut:
                break
            lower, _, derivation = next(held for held in closure.held(role) if held[1].has(*pair))
            self._cite(pair, lower, derivation, proof)
            if lower.predicate != SAME_AS:
                proof.axioms.update(dict.fromkeys(closure.axioms.statements_between(lower, role)))
        proof.axioms["the meaning of", SAME_AS] = None

    def _cite(self, pair: tuple[int, int], role: Role, derivation: Derivation | None, proof: Proof) -> None:
        subject, value = pair[::-1] if role.is_inverse else pair
        if len(proof.triples) >= _MOST_TRIPLES:
            proof.is_cut = True
        elif derivation is None:
            proof.triples[subject, self._graph.predicate_ids[role.predicate], value] = None
        else:
            if derivation.basis not in self._earlier:
                self._earlier[derivation.basis] = Prover(Closure(self._graph, derivation.basis))
            earlier = self._earlier[derivation.basis]
            if derivation.ends_at_target:
                earlier._prove(subject, [derivation.route], value, proof)
            else:
                earlier._prove_holder(subject, derivation.route, proof)

    def _prove_holder(self, holder: int, route: Route, proof: Proof) -> None:
        """That it has the role of a domain or a range, with any value."""
        closure, role = self._closure, route.segments[0].role
        if values := closure.steps(role).successors.get(holder):
            return self._prove(holder, [route], values[0], proof)
        for lower, triples in literal_values(closure, role):
            for subject, predicate, value in triples[closure.same_as.representatives(triples[:, 0]) == holder].tolist():
                self._prove_same(holder, subject, proof)
                proof.triples[subject, predicate, value] = None
                proof.axioms.update(dict.fromkeys([*closure.axioms.statements_between(lower, role), *route.statements]))
                return None
        return None
