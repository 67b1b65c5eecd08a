"""What has been judged so far, and what is to be written back."""

from collections import Counter
from typing import Annotated, Literal

from msgspec import Meta, Struct

from qase_sparql.engine.curation.suggest import AcceptedLinks
from qase_sparql.engine.curation.triples import as_turtle, as_update
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.engine.state.scores import decimal
from qase_sparql.models.verdicts.judged import Judged
from qase_sparql.models.verdicts.lines import Verdict, parse_line
from qase_sparql.server.workbench.rows import action_of


class Export(Struct):
    """Which accepted links to write, and how."""

    format: Literal["ttl", "patch"]
    limit: Annotated[int, Meta(ge=0)] | None = None


def verdicts_on(state: EngineState, keys: list[str]) -> object:
    """The counts of all verdicts, and the verdict and the present score of each of these links that the graph knows."""
    asked = {key: verdict for key in keys if (verdict := parse_line(f"accept {key}"))}
    known = Judged.of({each.link: each for each in asked.values()}, state.entailment)
    numbers = {verdict.link: link for link, verdict in known.by_link.items()}
    links = {
        key: {
            "verdict": action_of(state.judged.by_link.get(link)),
            "score": float(decimal(state.links.score(*link))) if link[2] >= 0 else 0,
        }
        for key, each in asked.items()
        if (link := numbers.get(each.link))
    }
    actions = Counter(map(action_of, state.verdicts.values()))
    batches = Counter(each.batch for each in state.verdicts.values() if each.batch and each.accepted)
    counts = {"accepted": actions["accept"], "rejected": actions["reject"], "unstored": len(AcceptedLinks(state))}
    return {"links": links, "counts": counts, "batches": batches}


def lines_undoing(state: EngineState, batch: str) -> str:
    """A link that has been judged on its own since is left as it is."""
    own = (each for each in state.verdicts.values() if each.accepted and batch and each.batch == batch)
    return "".join(f"{Verdict(each.link, None, {'batch': batch})}\n" for each in own)


def accepted_links(state: EngineState, export: Export) -> str:
    links = AcceptedLinks(state).matching([], 0).first(export.limit)
    return "".join(as_turtle(links, state.prefixes) if export.format == "ttl" else as_update(links))
