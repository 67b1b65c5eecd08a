"""Hide a fifth of EDAM's restrictions, or a tenth of ATT&CK's platforms, and count how many are suggested."""

import argparse
import random

import pyoxigraph as ox
from data import data_file, engine_for

from qase_sparql.store.sources import load

RESTRICTIONS = """
    PREFIX owl: <http://www.w3.org/2002/07/owl#>
    SELECT ?c ?p ?d ?r {
      ?c <http://www.w3.org/2000/01/rdf-schema#subClassOf> ?r . ?r owl:onProperty ?p ; owl:someValuesFrom ?d
    }"""


def hide_restrictions(store, dice):
    found = sorted((tuple(row) for row in store.query(RESTRICTIONS)), key=lambda row: list(map(str, row[:3])))
    hidden = dice.sample(found, len(found) // 5)
    for *_, node in hidden:
        for quad in [*store.quads_for_pattern(node, None, None), *store.quads_for_pattern(None, None, node)]:
            store.remove(quad)
    return {tuple(map(str, row[:3])) for row in hidden}, lambda link: link.form


def hide_platforms(store, dice):
    found = sorted((quad for quad in store if quad.predicate.value.endswith("platform")), key=str)
    hidden = dice.sample(found, len(found) // 10)
    for quad in hidden:
        store.remove(quad)
    return {tuple(map(str, quad.triple)) for quad in hidden}, lambda link: link.predicate.endswith("platform>")


CASES = {"edam": hide_restrictions, "attack": hide_platforms}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
parser.add_argument("--release", default="new", help="make choices on old")
parser.add_argument("--seeds", type=int, nargs="*", default=[1, 2, 3])
parser.add_argument("--show", type=int, default=0, help="print so many suggestions")
given = parser.parse_args()
for name in given.cases:
    for seed in given.seeds:
        store = ox.Store()
        store.extend(load(data_file(f"releases/{name}/{given.release}.nt.gz")).quads)
        hidden, is_wanted = CASES[name](store, random.Random(seed))
        links = list(filter(is_wanted, engine_for(store).suggest(min_score=0.05)))
        for lowest in (0.5, 0.3, 0.1):
            own = [link for link in links if link.score >= lowest]
            right = sum((link.subject, link.predicate, link.object) in hidden for link in own)
            promised = sum(link.score for link in own)
            figures = f"precision {right / max(len(own), 1):.2f}, recall {right / len(hidden):.2f}"
            print(
                f"{name}, seed {seed}, from {lowest}: {right} of {len(own)} ({promised:.0f} promised): {figures}",
                flush=True,
            )
        for link in links[: given.show]:
            print(
                (link.subject, link.predicate, link.object) in hidden,
                f"{link.score:.2f}",
                link.subject,
                link.predicate,
                link.object,
                link.reason,
            )
