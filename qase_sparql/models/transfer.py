"""Carrying a model over to a graph that has changed, without training."""

from dataclasses import replace

import numpy as np

from qase_sparql.arrays import Floats, Ints
from qase_sparql.deadline import Deadline
from qase_sparql.models.adapter import Adapter
from qase_sparql.models.device import choose_device
from qase_sparql.models.embedding import Embedding
from qase_sparql.models.evidence import Evidence
from qase_sparql.models.model import Model
from qase_sparql.models.report import recounted
from qase_sparql.models.scoring import score_candidates
from qase_sparql.models.text import read_text_evidence
from qase_sparql.store.graph import Graph


def transfer(model: Model, graph: Graph, device_name: str) -> Model:
    """Rules are found anew in the graph. A new entity is placed by its links; a new predicate is not predicted."""
    device, graph = choose_device(device_name), graph.without(model.left_out)
    entities = np.full(len(model.embedding.entities), -1)
    entities[: len(model.iris)] = [graph.term_ids.get(iri, -1) for iri in model.iris]
    predicates = np.array([graph.link_predicate_ids.get(iri, -1) for iri in model.predicates], dtype=np.int64)
    count = graph.link_predicate_count

    subjects, used, objects = model.fitted_links.T
    fitted = np.column_stack([entities[subjects], predicates[used], entities[objects]])
    fitted = fitted[(fitted >= 0).all(axis=1)]
    known = np.bincount(fitted[:, [0, 2]].ravel(), minlength=graph.entity_count) > 0
    fitted = fitted[graph.has_links(fitted)]

    def by_relation(rows: Floats) -> Floats:
        return _moved(rows.reshape(len(predicates), 2, -1), predicates, count).reshape(2 * count, rows.shape[1])

    def carried(old: Embedding) -> Embedding:
        moved = Embedding(_moved(old.entities, entities, graph.entity_count), by_relation(old.relations))
        return moved.with_newcomers(known, graph.links)

    embedding, cones = carried(model.embedding), model.cones
    if cones:
        tables = vars(carried(Embedding(cones.weights["entities"], cones.weights["relations"])))
        weights = cones.weights | tables | {"biases": _moved(cones.weights["biases"], entities, graph.entity_count)}
        cones = replace(
            cones, weights=weights, apertures=cones.apertures | {"relations": by_relation(cones.apertures["relations"])}
        )
    adapter = dict(model.adapter)
    if "predicates" in adapter:
        adapter["predicates"] = _moved(adapter["predicates"].swapaxes(0, 1), predicates, count).swapaxes(0, 1)
    ratios, trusted = (
        _moved(old, predicates, count) for old in (model.calibration.ratios, model.calibration.trusted_ratios)
    )
    calibration = replace(model.calibration, ratios=ratios, trusted_ratios=trusted)
    evidence = Evidence(
        graph,
        read_text_evidence(graph),
        embedding,
        device,
        graph.links,
        embedded_links=fitted,
        thinning=calibration.thinning[0],
    )
    table = score_candidates(evidence, Adapter(adapter, embedding, device), calibration, Deadline(), lambda: None)
    return replace(
        model,
        fingerprint=graph.fingerprint,
        iris=graph.terms[: graph.iri_count],
        predicates=graph.predicates[:count],
        fitted_links=fitted,
        embedding=embedding,
        adapter=adapter,
        cones=cones,
        calibration=calibration,
        table=table,
        report=recounted(model.report, graph, table),
    )


def _moved(rows: Floats, places: Ints, length: int) -> Floats:
    """Each row at its new place, or left out where that is -1. The other rows are zero."""
    moved = np.zeros((length, *rows.shape[1:]), dtype=rows.dtype)
    moved[places[places >= 0]] = rows[places >= 0]
    return moved
