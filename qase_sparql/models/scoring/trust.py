"""The benefit of the doubt. A graph that shows no loss still has gaps, but not where its own text says otherwise."""

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints
from qase_sparql.models.evidence.view import GraphView

_MOST_OF_A_NAME = 0.7  # enough of a name to count as a mention
_PRIOR_LINKS = 30  # an object with fewer links than this goes mostly by its predicate's habit
_STEEPNESS = 4  # so that little trust is left once the text names half of a predicate's stored links


def trust(view: GraphView, predicate: int, links: Ints) -> Floats:
    """1 for each link, unless the text would very likely have confirmed it and does not."""
    stored, size = view.graph.links_of(predicate), view.graph.entity_count
    in_text = _is_in_text(view, stored)
    # Some objects, such as most classes, are seldom named even where the link holds.
    named, linked = (np.bincount(stored[:, 2], weights, size)[links[:, 2]] for weights in (in_text, None))
    usually = (named + _PRIOR_LINKS * in_text.sum() / max(len(stored), 1)) / (linked + _PRIOR_LINKS)
    return np.where(_is_in_text(view, links), 1, (1 - usually) ** _STEEPNESS)


def _is_in_text(view: GraphView, links: Ints) -> Bools:
    (subjects, _, objects), overlap = links.T, view.text.name_overlap
    return np.maximum(overlap(subjects, objects), overlap(objects, subjects)) >= _MOST_OF_A_NAME
