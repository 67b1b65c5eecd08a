"""Nothing is skipped in silence: why a query gets no predictions, or only some."""

from collections.abc import Iterator

from qase_grammar.cnf import Atom, is_variable
from qase_sparql.engine.knowledge import Knowledge
from qase_sparql.engine.plan import Translation
from qase_sparql.engine.prediction import Prediction
from qase_sparql.store.terms import shorten


def can_predict(translation: Translation, prediction: Prediction) -> bool:
    """Notes all that stands in the way."""
    obstacle = _obstacle(translation, prediction.knowledge, prediction.has_dataset)
    for note in filter(None, [obstacle, *_limitations(translation, prediction.knowledge)]):
        prediction.note(note)
    return obstacle is None


def _obstacle(translation: Translation, knowledge: Knowledge, has_dataset: bool) -> str | None:
    """Why nothing can be predicted, if so."""
    if has_dataset:
        return "Predictions are about the default graph, and this query names a dataset, so there are none."
    if not knowledge.model.adapter:
        return knowledge.model.report.notes[0]
    if not translation.graph.atoms:
        return "Nothing is predicted: the main pattern has no link with a constant predicate that the graph uses."
    return None


def _limitations(translation: Translation, knowledge: Knowledge) -> Iterator[str]:
    graph = knowledge.graph
    if translation.stored_only:
        yield f"Links match stored data only in: {', '.join(translation.stored_only)}."
    for predicate in translation.predicates:
        if predicate not in graph.predicate_ids:
            yield knowledge.unknown_predicate(predicate)
    for atom in translation.graph.leaves(negated_too=True):
        if not isinstance(atom, Atom):
            continue
        if knowledge.model.adapter and not knowledge.links.can_rank(2 * graph.link_predicate_ids[atom.predicate]):
            yield f"The model does not predict {shorten(atom.predicate, knowledge.prefixes)}."
        for term in (atom.subject, atom.object):
            if not is_variable(term) and term not in graph.term_ids:
                yield f"{knowledge.unknown_entity(term)} Nothing is predicted for it."
