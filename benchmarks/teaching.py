"""How far 100 verdicts improve the next 100 suggestions, with a graph's next release answering as the curator.

Make every choice with --dev, where `earlier` and `old` stand in for `old` and `new`.
"""

import argparse
import time

import numpy as np
from data import data_file, engine_for
from timing import print_header

from qase_sparql.engine.curation.suggest import PredictedLinks
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.reading import read_graph
from qase_sparql.graph.views import viewed
from qase_sparql.models.verdicts.lines import Verdict
from qase_sparql.store.sources import load
from qase_trainer.evaluation.backtest import add_newcomers

HISTORIES, COUNT = ("uat", "schemaorg", "edam", "attack", "qudt"), 100


def working_copy(name, is_dev):
    """Its state, and the links of the next release."""
    old, new = (
        load(data_file(f"releases/{name}/{each}.nt.gz")) for each in ("earlier", "old", "new")[not is_dev :][:2]
    )
    add_newcomers(old, read_graph(old), new)
    state = EngineState(old, read_graph(old), engine_for(old.quads).model)
    return state, state.graph.links_from(viewed(read_graph(new), state.graph.views))


def best_unjudged(state, count=COUNT):
    found = PredictedLinks(state).matching([], 0.01)
    return found.only(~found.are_judged()).only(slice(count))


def judged(state, found, truth):
    """The state after the release has judged these links."""
    links = [(state.graph.terms[s], state.graph.predicates[p], state.graph.terms[o]) for s, p, o in found.links]
    more = {link: Verdict(link, bool(is_true), {}) for link, is_true in zip(links, found.are_among(truth), strict=True)}
    return state.with_verdicts(state.verdicts | more)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", action="store_true")
    is_dev, ratios = parser.parse_args().dev, []
    print_header("graph", "confirmed without", "promised", "confirmed with", "promised", "ratio", "seconds to learn")
    for name in HISTORIES:
        state, truth = working_copy(name, is_dev)
        first = best_unjudged(state, 2 * COUNT)
        start = time.perf_counter()
        taught = judged(state, first.only(slice(COUNT)), truth)
        seconds = time.perf_counter() - start
        without, with_them = first.only(slice(COUNT, None)), best_unjudged(taught)
        counts = [(each.are_among(truth).sum(), each.scores.sum()) for each in (without, with_them)]
        ratios.append(counts[1][0] / counts[0][0])
        cells = " | ".join(f"{figure:.0f}" for own in counts for figure in own)
        print(f"| {name} | {cells} | {ratios[-1]:.2f} | {seconds:.2f} |", flush=True)
    print(f"Mean ratio: {np.mean(ratios):.2f}")


if __name__ == "__main__":
    main()
