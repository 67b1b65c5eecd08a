"""What a curator meets: noise, whole slots missing, plausible falsehoods, wrong links, verdicts and new entities."""

import argparse
import random
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyoxigraph as ox
from data import data_file, engine_for, hide_links, links_of, triple, whole_graph
from scipy.stats import mannwhitneyu

from qase_sparql import Engine
from qase_sparql.store.sources import load
from qase_sparql.store.terms import RDF_TYPE
from qase_trainer import train

WRITER = ox.NamedNode("http://stardog.com/tutorial/writer")


def noise():
    dice, store = random.Random(1), ox.Store()
    store.extend(
        ox.Quad(*(ox.NamedNode(f"urn:{size}:{dice.randrange(size)}") for size in (2000, 8, 2000)))
        for _ in range(20_000)
    )
    print(f"{len(store):,} uniformly random links: {len(list(engine_for(store).suggest()))} predictions", flush=True)


def slots():
    store = whole_graph("music")
    songs = sorted({quad.subject for quad in store.quads_for_pattern(None, WRITER, None)}, key=str)
    hidden = [
        quad
        for song in random.Random(1).sample(songs, len(songs) // 10)
        for quad in store.quads_for_pattern(song, WRITER, None)
    ]
    for quad in hidden:
        store.remove(quad)
    found = set(map(triple, engine_for(store).suggest(predicate=WRITER)))
    right = len(found.intersection(map(triple, hidden)))
    print(f"Writers of whole songs removed: precision {right / len(found):.2f}, recall {right / len(hidden):.2f}")


def falsehoods():
    train_file, valid, *tests = (
        data_file(f"benchmarks/codex-s/{name}.nt.gz") for name in ("train", "valid", "test", "test-negatives")
    )
    model = train(train_file, method="cqd-a", holdout=valid)
    for title, sources in (("train", [train_file]), ("train and valid", [train_file, valid])):
        engine = Engine(sources, model)
        true, false = ([engine.score(*quad.triple) for quad in load(file).quads] for file in tests)
        area = mannwhitneyu(true, false).statistic / len(true) / len(false)
        print(f"CoDEx-S, true against false, with {title} stored: AUC {area:.3f}")


def rewire(store, share, dice):
    """Gives a share of the links another of the predicate's objects, with the same classes."""
    links, classes, peers = links_of(store), defaultdict(frozenset), defaultdict(set)
    for quad in links:
        classes[quad.subject] |= {quad.object} if str(quad.predicate) == RDF_TYPE else set()
    for quad in links:
        peers[quad.predicate, classes[quad.object]].add(quad.object)
    planted = set()
    for quad in dice.sample(links, len(links)):
        wrong = ox.Quad(
            quad.subject, quad.predicate, dice.choice(sorted(peers[quad.predicate, classes[quad.object]], key=str))
        )
        if wrong not in store:
            store.remove(quad)
            store.add(wrong)
            planted.add(triple(wrong))
        if len(planted) >= share * len(links):
            break
    return planted


def audit():
    for name in ("aifb", "music", "ck25", "edam", "brick"):
        planted = rewire(store := whole_graph(name), 0.01, random.Random(1))
        listed = [triple(line) for line in engine_for(store).audit()]
        right, among_top = (len(planted.intersection(some)) for some in (listed, listed[: len(planted)]))
        print(
            f"Audit of {name}: {len(planted)} planted, {len(listed)} lines, {right} right, {among_top} at the top",
            flush=True,
        )


def verdicts():
    hidden = set(map(triple, hide_links(store := whole_graph("music"), 0.1, 1)))

    def gap(engine, skipped=()):
        found = [each for each in engine.suggest(predicate=WRITER, min_score=0.1) if triple(each) not in skipped]
        scores, true = np.array([each.score for each in found]), np.array([triple(each) in hidden for each in found])
        return np.abs(np.bincount(np.digitize(scores, np.linspace(0.1, 1, 6)), scores - true)).sum() / len(scores)

    for missing in (0.3, 0.02):
        engine, gaps = engine_for(store, missing=missing), []
        listed = list(map(triple, engine.suggest(predicate=WRITER, min_score=0.1)))
        for seed in range(5):
            judged = random.Random(seed).sample(listed, 30)
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder) / "verdicts.txt"
                file.write_text(
                    "".join(f"{'accept' if link in hidden else 'reject'} {' '.join(link)}\n" for link in judged)
                )
                gaps.append(gap(Engine(store, engine.model, verdicts=file), judged))
        print(
            f"--missing {missing} where 0.1 is: score gap {gap(engine):.3f}; with verdicts {np.mean(gaps):.3f}",
            flush=True,
        )


def newcomers():
    store, dice, around = whole_graph("music"), random.Random(1), defaultdict(list)
    for quad in links_of(store):
        around[quad.subject].append(quad)
        around[quad.object].append(quad)
    new = dice.sample([entity for entity, links in around.items() if 3 <= len(links) <= 20], 250)
    wanted = [(entity, dice.choice(around[entity])) for entity in new]
    removed = {
        quad
        for entity in new
        for pattern in ((entity, None, None), (None, None, entity))
        for quad in store.quads_for_pattern(*pattern)
    }
    for quad in removed:
        store.remove(quad)
    engine = engine_for(store)
    store.extend(removed - {quad for _, quad in wanted})
    engine.refresh()
    for title, each in (("with the old model", engine), ("retrained", engine_for(store))):
        ranks = []
        for entity, quad in wanted:
            pattern, answer = (
                (f"{entity} {quad.predicate} ?t", quad.object)
                if quad.subject == entity
                else (f"?t {quad.predicate} {entity}", quad.subject)
            )
            ranked = [str(row.t) for row in each.query(f"SELECT ?t {{ {pattern} }}", mode="predicted", min_score=0)]
            ranks.append(1 / (ranked.index(answer.value) + 1) if answer.value in ranked else 0)
        about = [triple(link) for link in each.suggest() if {link.subject, link.object}.intersection(map(str, new))]
        precision = np.mean([link in {triple(quad) for _, quad in wanted} for link in about])
        print(
            f"New entities, {title}: MRR {np.mean(ranks):.3f}; precision {precision:.2f} of {len(about)} predictions",
            flush=True,
        )


CASES = {case.__name__: case for case in (noise, slots, falsehoods, audit, verdicts, newcomers)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
for chosen in parser.parse_args().cases:
    CASES[chosen]()
