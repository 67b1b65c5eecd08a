"""Nothing is skipped in silence: why a query gets no predictions, or only some."""

from collections.abc import Iterator

from qase_grammar.cnf import Atom, is_variable
from qase_sparql.engine.answering.prediction import Prediction
from qase_sparql.engine.planning.plan import Translation
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.store.terms import shorten


def can_predict(translation: Translation, prediction: Prediction) -> bool:
    """Notes all that stands in the way."""
    obstacle = _obstacle(translation, prediction.state, prediction.has_dataset)
    for note in filter(None, [obstacle, *_limitations(translation, prediction.state)]):
        prediction.note(note)
    return obstacle is None


def _obstacle(translation: Translation, state: EngineState, has_dataset: bool) -> str | None:
    """Why nothing can be predicted, if so."""
    if has_dataset:
        return "Predictions are about the default graph, and this query names a dataset, so there are none."
    if not state.model.adapter:
        return state.model.report.notes[0]
    if not translation.graph.atoms:
        return "Nothing is predicted: the main pattern has no link with a constant predicate that the graph uses."
    return None


def _limitations(translation: Translation, state: EngineState) -> Iterator[str]:
    graph = state.graph
    if translation.stored_only:
        yield f"Links match stored data only in: {', '.join(translation.stored_only)}."
    for predicate in translation.predicates:
        if predicate not in graph.predicate_ids:
            yield state.unknown_predicate(predicate)
    for atom in translation.graph.leaves(negated_too=True):
        if not isinstance(atom, Atom):
            continue
        if state.model.adapter and not state.links.can_rank(2 * graph.link_predicate_ids[atom.predicate]):
            yield f"The model does not predict {shorten(atom.predicate, state.prefixes)}."
        for term in (atom.subject, atom.object):
            if not is_variable(term) and term not in graph.term_ids:
                yield f"{state.unknown_entity(term)} Nothing is predicted for it."
