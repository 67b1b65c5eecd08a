"""Nothing is skipped in silence: why a query gets no predictions, or only some."""

from collections.abc import Iterator

from qase_grammar.cnf import Atom, is_variable
from qase_sparql.engine.answering.prediction import Prediction
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.planning.plan import Translation
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.w3c import is_w3c_schema
from qase_sparql.store.terms import shorten


def can_predict(translation: Translation, prediction: Prediction, options: Options) -> bool:
    """Notes all that stands in the way of predicted rows, or of entailed ones."""
    state, has_dataset = prediction.state, prediction.has_dataset
    obstacle = _obstacle(translation, state, has_dataset) if options.may_guess or has_dataset else None
    for note in filter(None, [obstacle, *_limitations(translation, state, options.may_guess)]):
        prediction.note(note)
    return options.may_guess and obstacle is None


def _obstacle(translation: Translation, state: EngineState, has_dataset: bool) -> str | None:
    """Why nothing can be predicted, if so."""
    if has_dataset:
        return "Entailed and predicted rows are about the default graph. This query names a dataset, so has none."
    if not state.model.adapter:
        return state.model.report.notes[0]
    if not translation.graph.atoms:
        return "Nothing is predicted: the main pattern has no link with a constant predicate that the graph uses."
    return None


def _limitations(translation: Translation, state: EngineState, may_guess: bool) -> Iterator[str]:
    graph, ids = state.graph, state.entailment.predicate_ids
    if translation.stored_only:
        yield f"Links match stored data only in: {', '.join(translation.stored_only)}."
    for predicate in translation.predicates:
        if predicate not in graph.predicate_ids and not state.is_link(predicate):
            yield state.unknown_predicate(predicate)
    atoms = [leaf for leaf in translation.graph.leaves(negated_too=True) if isinstance(leaf, Atom)]
    has_restriction = any(atom.matches == "predicted" for atom in atoms)
    for atom in atoms:
        is_asked = may_guess and not (has_restriction and is_w3c_schema(atom.predicate))
        if is_asked and state.model.adapter and not state.links.can_rank(2 * ids[atom.predicate]):
            yield f"The model does not predict {shorten(atom.predicate, state.prefixes)}."
        for term in (atom.subject, atom.object):
            if not is_variable(term) and graph.term_id(term) < 0:
                yield state.unknown_entity(term) + " Nothing is predicted for it." * may_guess
    yield from state.notes_on_chains() if atoms else ()
