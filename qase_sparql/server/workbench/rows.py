"""Terms and links as the page shows them."""

from typing import Any

from qase_sparql.engine.curation.link_list import LinkList
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.models.verdicts.lines import Verdict
from qase_sparql.store.terms import shorten, split_form

Row = dict[str, Any]
_MOST_VALUES = 5


def named(state: EngineState, term: str) -> dict[str, str]:
    """`label` is what to call it, and `name` is for those who know the IRIs."""
    labels, (iri, form) = state.labels, split_form(term)
    name = labels.say(term) if term.startswith('"') else shorten(term, state.prefixes)
    if term in state.entailment.predicate_ids:
        return {"term": iri, "name": name, "label": f"{labels.beside(iri) or labels.in_prose(iri)} {form}".strip()}
    return {"term": term, "name": name, "label": labels.label(term) or labels.in_prose(term)}


def action_of(verdict: Verdict | None) -> str:
    return "" if not verdict or verdict.accepted is None else "accept" if verdict.accepted else "reject"


def rows_of(state: EngineState, found: LinkList) -> list[Row]:
    is_guess = found.kind in ("predicted", "missing") and state.model.adapter
    evidence = state.indexes.verdict_applier.evidence_fields(found.links) if is_guess else [""] * len(found)
    return [
        {
            "key": each.verdict_key,
            "link": [named(state, term) for term in (each.subject, each.predicate_with_form, each.object) if term],
            "kind": each.kind,
            "score": each.score,
            "evidence": field,
            "why": each.reason,
            "has": [named(state, term)["label"] for term in each.stored_values[:_MOST_VALUES]],
            "verdict": action_of(state.judged.by_link.get(tuple(link))),
        }
        for each, link, field in zip(found.first(None), found.links.tolist(), evidence, strict=True)
    ]
