"""Making newcomers to learn from: whole entities are hidden, singly and in clusters, and keep their text."""

import numpy as np

from qase_sparql.arrays import Bools, Ints
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.text_nodes import leads_to_text
from qase_sparql.graph.views.categories import has_categories
from qase_sparql.models.evidence.view import GraphView
from qase_sparql.reasoning.derived_links import with_derived_links
from qase_sparql.store.terms import RDF_TYPE

_HIDDEN_SHARE = 0.12  # of the entities, in one round
_CLUSTER_SIZES = (1, 5, 25)  # real additions come singly and in bursts; each size gets a third of the hidden entities
_MOST_ASKED = 1200  # of a round's hidden entities; on a large graph, more would teach little
_LARGEST_NEWCOMER = 150  # links; a hub does not arrive all at once
_WITHOUT_CLASS, _WITH_BOOKKEEPING = 0.12, 0.2  # shares that lose class and categories, and keep all such links


def hide_entities(view: GraphView, number: int, seed: int) -> tuple[Ints, Graph]:
    """For one round: the entities that become newcomers, and the graph without their links."""
    graph, kinds, random = view.graph.stated, view.kinds, np.random.default_rng([seed, number])
    subjects, predicates, objects = graph.links.T
    is_type = predicates == graph.link_predicate_ids.get(RDF_TYPE, -1)
    is_label = leads_to_text(graph)[predicates]
    has_text = np.bincount(np.append(graph.values[:, 0], subjects[is_label]), minlength=graph.entity_count) > 0
    is_value = np.bincount(objects[kinds.is_bookkeeping[predicates]], minlength=graph.entity_count) > 0
    is_eligible = kinds.is_placed & ~is_value & (kinds.placing_links <= _LARGEST_NEWCOMER)
    is_eligible &= has_text | (np.bincount(subjects[is_type], minlength=graph.entity_count) > 0)
    is_hidden = _clusters(view, np.flatnonzero(is_eligible), random)
    # A value that mostly these use would have arrived with them.
    users = np.bincount(objects, is_hidden[subjects], graph.entity_count)
    is_hidden |= is_eligible & (users >= 2) & (users > 0.8 * np.bincount(objects, minlength=graph.entity_count))
    lots = random.random(graph.entity_count)
    keeps_class, keeps_all = (lots >= _WITHOUT_CLASS) | ~has_text, lots >= 1 - _WITH_BOOKKEEPING
    stays = (
        is_label
        | ((is_type | has_categories(graph)[predicates]) & keeps_class[subjects])
        | (kinds.is_bookkeeping[predicates] & keeps_all[subjects])
    )
    is_kept = ~is_hidden[objects] & (stays | ~is_hidden[subjects])
    asked = np.sort(random.permutation(np.flatnonzero(is_hidden))[:_MOST_ASKED])
    return asked, with_derived_links(graph.with_links(graph.links[is_kept]))


def _clusters(view: GraphView, eligible: Ints, random: np.random.Generator) -> Bools:
    is_hidden = np.zeros(view.graph.entity_count, dtype=bool)
    wanted = _HIDDEN_SHARE * len(eligible) / len(_CLUSTER_SIZES)
    for size in _CLUSTER_SIZES:
        centres = np.sort(random.permutation(eligible)[: int(wanted / size + random.random())])
        is_hidden[centres] = True
        if size > 1:
            is_hidden[view.text.documents.word_vectors.nearest(centres, eligible, size - 1, view.effort).others] = True
    return is_hidden
