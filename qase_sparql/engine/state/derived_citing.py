"""Citing links that are not stored as such, by the axioms and the stored triples behind them."""

import numpy as np

from qase_sparql.graph.graph import Graph
from qase_sparql.graph.labels import Labels
from qase_sparql.graph.views.qualified import steps_of
from qase_sparql.models.evidence.citing import Citer, Explanation
from qase_sparql.reasoning.entailment import Entailment
from qase_sparql.reasoning.proofs import Prover
from qase_sparql.store.terms import in_full


class DerivedLinkCiter(Citer):
    """Cites the graph that the model saw, which has entailed and qualified links too."""

    def __init__(self, evidence: Graph, labels: Labels, entailment: Entailment) -> None:
        super().__init__(evidence, labels)
        self._entailment, self._prover = entailment, Prover(entailment.closure)

    def said(self, subject: int, predicate: int, value: int) -> str:
        terms = self.graph.terms[subject], self._entailment.predicates[predicate], self.graph.terms[value]
        return " ".join(map(self.labels.in_prose, terms))

    def proof(self, subject: int, predicate: int, value: int) -> Explanation:
        """Of a link that is entailed or stored."""
        proof, graph = self._prover.proof(subject, self._entailment.role(2 * predicate), value), self.graph
        facts = "; ".join([self.said(*triple) for triple in proof.triples] + ["and so on"] * proof.is_cut)
        axioms = (" ".join(self.labels.in_prose(part) for part in axiom) for axiom in proof.axioms)
        triples = tuple((graph.terms[s], graph.predicates[p], in_full(graph.terms[o])) for s, p, o in proof.triples)
        return Explanation(f"Stored: {facts}." + f" Axioms: {'; '.join(axioms)}." * bool(proof.axioms), triples)

    def step(self, source: int, relation: int, target: int) -> Explanation:
        cited, graph = super().step(source, relation, target), self.graph
        subject, value = (target, source) if relation % 2 else (source, target)
        link, predicate = np.array([[subject, relation // 2, value]]), graph.predicates[relation // 2]
        if predicate in graph.views.qualified and (steps := steps_of(graph, predicate)):
            nodes = graph.adjacency.follow(link[:, 0], steps[0])[1]
            for node in nodes[graph.adjacency.contains(nodes, steps[1], np.full(len(nodes), value))].tolist():
                halves = self.step(subject, steps[0], node), self.step(node, steps[1], value)
                return Explanation(cited.text, halves[0].triples + halves[1].triples)
        if predicate in graph.views.entailed and self._entailment.holds(link)[0]:
            return Explanation(f"{cited.text} (entailed)", self.proof(*link[0].tolist()).triples)
        return cited
