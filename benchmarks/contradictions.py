"""Plants contradictions of each sort in public graphs, and counts those that `audit` lists."""

import random

import pyoxigraph as ox
from data import links_of, whole_graph
from rdflib import OWL, RDF, RDFS, SKOS

from qase_sparql import Engine

PLANTED = 10
MUSIC, SWRC = "http://stardog.com/tutorial/", "http://swrc.ontoware.org/ontology#"


def quad(*terms):
    return ox.Quad(*(term if isinstance(term, ox.NamedNode) else ox.NamedNode(str(term)) for term in terms))


def pairs(store, predicate):
    return [(each.subject, each.object) for each in links_of(store) if each.predicate.value == str(predicate)]


def grandparents(store, predicate, dice):
    parents = dict(pairs(store, predicate))
    return dice.sample([(node, parents[up]) for node, up in parents.items() if up in parents], PLANTED)


def disjoint(store, dice):
    store.add(quad(MUSIC + "Song", OWL.disjointWith, MUSIC + "Person"))
    store.add(quad(MUSIC + "Producer", RDFS.subClassOf, MUSIC + "Person"))
    songs = [song for song, kind in pairs(store, RDF.type) if kind.value == MUSIC + "Song"]
    return [quad(song, RDF.type, MUSIC + "Producer") for song in dice.sample(songs, PLANTED)]


def second_value(store, dice):
    store.add(quad(predicate := "http://ld.company.org/prod-vocab/hasSupplier", RDF.type, OWL.FunctionalProperty))
    own = pairs(store, predicate)
    chosen = dice.sample(own, PLANTED)
    return [quad(each, predicate, dice.choice([other for _, other in own if other != value])) for each, value in chosen]


def class_cycle(store, dice):
    return [quad(above, RDFS.subClassOf, node) for node, above in grandparents(store, RDFS.subClassOf, dice)]


def concept_cycle(store, dice):
    return [quad(above, SKOS.broader, node) for node, above in grandparents(store, SKOS.broader, dice)]


def related(store, dice):
    return [quad(node, SKOS.related, above) for node, above in grandparents(store, SKOS.broader, dice)]


def deprecated(store, dice):
    old = sorted((each.subject for each in store if each.predicate.value == str(OWL.deprecated)), key=str)
    live = sorted({node for node, _ in pairs(store, SKOS.broader)}.difference(old), key=str)
    return [quad(node, SKOS.broader, dice.choice(old)) for node in dice.sample(live, PLANTED)]


def lost_mirror(store, dice):
    both = [pair for pair in pairs(store, SWRC + "author") if quad(pair[1], SWRC + "publication", pair[0]) in store]
    chosen = dice.sample(both, PLANTED)
    for paper, author in chosen:
        store.remove(quad(author, SWRC + "publication", paper))
    return [quad(paper, SWRC + "author", author) for paper, author in chosen]


CASES = {disjoint: "music", second_value: "ck25", class_cycle: "edam", lost_mirror: "aifb"}
for plant, name in (CASES | dict.fromkeys((concept_cycle, related, deprecated), "uat")).items():
    cited = shown = 0
    for seed in range(5):
        planted = plant(store := whole_graph(name), random.Random(seed))
        store.extend(planted)
        engine = Engine(store)
        lines, say = list(engine.audit()), engine._answerer.state.labels.in_prose
        links = {(line.subject, line.predicate, line.object) for line in lines}
        shown += sum(tuple(map(str, each.triple)) in links for each in planted)
        said = (" ".join(say(str(term)) for term in each.triple) for each in planted)
        cited += sum(any(each in line.reason for line in lines) for each in said)
    print(f"{plant.__name__} in {name}: of {5 * PLANTED}, {cited} are cited, {shown} as a line's own link", flush=True)
