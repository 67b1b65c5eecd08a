"""Carrying a model's weights over to a graph that has changed."""

from dataclasses import replace

import numpy as np

from qase_sparql.arrays import Floats, Ints
from qase_sparql.graph.delta import Delta, relations_of
from qase_sparql.graph.graph import Graph
from qase_sparql.models.compute.embedding import Embedding
from qase_sparql.models.model import Model
from qase_sparql.models.scoring.adapter import AdapterWeights
from qase_sparql.models.scoring.table import LinkTable


def renumbered(model: Model, graph: Graph) -> Model:
    """The model's weights in this graph's numbers, with an empty table.

    A new entity is placed by its links. A new predicate is not predicted.
    """
    entities = np.full(len(model.embedding.entities), -1)
    entities[: len(model.iris)] = [graph.entity_id(iri) for iri in model.iris]
    predicates = np.array([graph.link_predicate_ids.get(iri, -1) for iri in model.predicates], dtype=np.int64)
    count = graph.link_predicate_count

    subjects, used, objects = model.fitted_links.T
    fitted = np.column_stack([entities[subjects], predicates[used], entities[objects]])
    ends = fitted[:, [0, 2]]
    known = np.bincount(ends[ends >= 0], minlength=graph.entity_count) > 0
    fitted = fitted[(fitted >= 0).all(axis=1)]
    fitted = fitted[graph.has_links(fitted)]

    def by_relation(rows: Floats) -> Floats:
        return _moved(rows.reshape(len(predicates), 2, -1), predicates, count).reshape(2 * count, rows.shape[1])

    def carried(old: Embedding) -> Embedding:
        moved = Embedding(_moved(old.entities, entities, graph.entity_count), by_relation(old.relations))
        return moved.with_newcomers(known, graph.links)

    embedding, cones = carried(model.embedding), model.cones
    if cones:
        tables = carried(Embedding(cones.weights["entities"], cones.weights["relations"])).tables
        weights = cones.weights | tables | {"biases": _moved(cones.weights["biases"], entities, graph.entity_count)}
        moved = {name: by_relation(rows) for name, rows in cones.apertures.items() if name.endswith("relations")}
        cones = replace(cones, weights=weights, apertures=cones.apertures | moved)

    def with_biases_moved(weights: AdapterWeights | None, places: Ints, length: int) -> AdapterWeights | None:
        if not weights or weights.kind != "widened":
            return weights
        biases = _moved(weights.arrays["predicates"].swapaxes(0, 1), places, length).swapaxes(0, 1)
        return replace(weights, arrays=weights.arrays | {"predicates": biases})

    ratios, trusted = (
        _moved(old, predicates, count) for old in (model.calibration.ratios, model.calibration.trusted_ratios)
    )
    calibration = replace(model.calibration, ratios=ratios, trusted_ratios=trusted)
    return replace(
        model,
        fingerprint=graph.fingerprint,
        iris=graph.terms[: graph.named_count],
        predicates=graph.predicates[:count],
        fitted_links=fitted,
        embedding=embedding,
        adapter=with_biases_moved(model.adapter, predicates, count),
        newcomer_adapter=with_biases_moved(model.newcomer_adapter, relations_of(predicates)[:-1], 2 * count),
        cones=cones,
        calibration=calibration,
        table=LinkTable.empty(count),
    )


def with_same_numbers(model: Model, delta: Delta) -> Model | None:
    """A shortcut for `renumbered` after links between trained entities came, when no vector changes."""
    ends, fitted = delta.changed_iris, model.fitted_links
    near = np.flatnonzero(np.isin(fitted[:, 0], ends) | np.isin(fitted[:, 2], ends))
    if delta.keeps_numbers and np.isin(ends, fitted[near][:, [0, 2]]).all() and delta.new.has_links(fitted[near]).all():
        return replace(model, fingerprint=delta.new.fingerprint)
    return None


def _moved(rows: Floats, places: Ints, length: int) -> Floats:
    """Each row at its new place, or left out where that is -1. The other rows are zero."""
    moved = np.zeros((length, *rows.shape[1:]), dtype=rows.dtype)
    moved[places[places >= 0]] = rows[places >= 0]
    return moved
