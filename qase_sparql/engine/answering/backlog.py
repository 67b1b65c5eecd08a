"""Updates that the store has, and that the graph and the predictions have not yet followed."""

from collections.abc import Iterable

from qase_grammar.cnf import Atom
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.planning.plan import Plan
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.graph import HUB_LINKS
from qase_sparql.graph.w3c import SUBCLASS, is_w3c_schema, owl, rdfs
from qase_sparql.store.terms import RDF_TYPE, is_iri
from qase_sparql.store.updating.change import Triple, TripleChange

_ENTAIL_CLASSES = (SUBCLASS, owl("equivalentClass"), rdfs("domain"), rdfs("range"))


class Backlog:
    """It only grows, and may be asked about a query while it does."""

    def __init__(self) -> None:
        self.triples: dict[Triple, bool] = {}  # whether the store now has each
        self.growth = 0  # in triples
        self._terms, self._predicates = set[str](), set[str]()
        self._with_links, self._with_removals = set[str](), set[str]()  # of those predicates
        self._has_schema = False

    def add(self, change: TripleChange) -> None:
        self.growth += len(change.added) - len(change.removed)
        for triples, is_stored in ((change.removed, False), (change.added, True)):
            for triple in triples:
                subject, predicate, value = triple
                self.triples[triple] = is_stored
                self._terms.update((subject, value))
                self._predicates.add(predicate)
                if not is_stored:
                    self._with_removals.add(predicate)
                if is_iri(value) or value.startswith("_:"):
                    self._with_links.add(predicate)
                    self._has_schema |= is_w3c_schema(value if predicate == RDF_TYPE else predicate)

    def touches(self, entities: Iterable[str], state: EngineState) -> bool:
        return any(term in self._terms and not _is_hub(term, state) for term in entities)

    def matters_to(self, plan: Plan, options: Options, state: EngineState) -> bool:
        """Whether the query must wait, for its entailed rows to be right, or its guesses to rest on stored links only.

        Otherwise it can only lack new guesses, or have old scores.
        """
        if options.method == "qase":
            return True
        if not plan.selection:
            return False
        translation = plan.translation(options.is_wide)
        atoms = [leaf.predicate for leaf in translation.graph.leaves(negated_too=True) if isinstance(leaf, Atom)]
        explains = options.explain or plan.selection.wants_explanation
        return (
            any(each in self._with_links and not state.is_link(each) for each in translation.predicates)
            or (explains and bool(self._with_removals))
            or (len(atoms) > 1 and not self._with_removals.isdisjoint(atoms))
            or self._may_change_entailed_rows(atoms, state)
        )

    def _may_change_entailed_rows(self, atoms: list[str], state: EngineState) -> bool:
        entailment, graph = state.entailment, state.graph
        if (
            self._has_schema
            or not self._predicates.isdisjoint(entailment.closure.axioms.predicates)
            or not self._terms.isdisjoint(entailment.predicates)
        ):
            return True
        has_entailed_classes = any(each in graph.predicate_ids for each in _ENTAIL_CLASSES)
        may_have_domain = any(each in graph.term_ids for each in self._predicates.copy())
        is_reasoned = bool(entailment.closure.same_as) or any(
            has_entailed_classes if each == RDF_TYPE else entailment.adds_to(entailment.predicate_ids[each])
            for each in atoms
        )
        return is_reasoned and any(each in self._predicates or (each == RDF_TYPE and may_have_domain) for each in atoms)


def _is_hub(term: str, state: EngineState) -> bool:
    return (entity := state.graph.entity_id(term)) >= 0 and bool(state.graph.degrees[entity] > HUB_LINKS)
