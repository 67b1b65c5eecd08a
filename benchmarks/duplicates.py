"""Enters 2% of a graph's entities twice, and counts the planted pairs among as many top lines of `duplicates`.

`report` measures, `top` lists an untouched graph's first lines, and `fit` prints the weights for `chance.py`.
"""

import argparse
import random
import re
import string
import time
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote

import numpy as np
import pyoxigraph as ox
from data import GRAPHS, data_file
from scipy.optimize import minimize
from scipy.special import expit

from qase_sparql.graph.deprecation import deprecated_terms
from qase_sparql.graph.labels import Labels
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.duplicates import Duplicates
from qase_sparql.models.duplicates.candidates import Candidates
from qase_sparql.models.duplicates.chance import FITTED_RATE
from qase_sparql.models.duplicates.likeness import Likeness
from qase_sparql.store.sources import load
from qase_sparql.store.terms import RDF_TYPE, local_name

FILES = GRAPHS | {f"{name}-old": [f"releases/{name}/old.nt.gz"] for name in ("uat", "schemaorg", "qudt", "attack")}
FITTED_ON = ("music", "aifb", "uat-old", "ck25", "edam", "schemaorg-old", "qudt-old", "attack-old")
FITTING_SEEDS = range(100, 106)
HAVE_REAL_DUPLICATES = ("music", "aifb", "qudt-old")
# All other features speak against a pair.
SPEAK_FOR = {"any_pair", "gaps_of_one", "gaps_of_both", "near_neighbours"} | {
    f"shared_{each}" for each in ("identifiers", "neighbours")
}
NAMING = ("prefLabel", "name", "title", "label")
BANDS = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 1)


def typo(change):
    """`change` gets two letters of the name and a random one, and gives what to put for the two."""

    def respell(name, dice):
        places = [match.start() for match in re.finditer(r"(?=[^\W\d_]{2})", name)]
        at = dice.choice(places or [len(name)])
        return name[:at] + change(name[at : at + 2], dice.choice(string.ascii_lowercase)) + name[at + 2 :]

    return respell


def punctuation(name, dice):
    return dice.choice([re.sub(r"[^\w\s]", "", name), name.replace("-", " "), name.replace(" ", "-"), name + "."])


def word_order(name, dice):
    *rest, last = name.split()
    inverted = f"{last}, {' '.join(rest)}"
    return dice.choice([inverted, inverted, " ".join(name.split()[::-1])]) if rest else name


def initials(name, dice):
    words = name.split()
    count = dice.choice([1, len(words) - 1]) if 1 < len(words) < 5 else 0
    return " ".join(f"{word[0]}." if at < count and word.isalpha() else word for at, word in enumerate(words))


def abbreviation(name, dice):
    return re.sub(r"([^\W\d_]{4})[^\W\d_]{3,}", r"\1.", name, count=1) if " " in name else name


def plural(name, dice):
    return name[:-1] if name.endswith("s") else re.sub(r"y$", "ie", name) + "s" if name[-1].isalpha() else name


def accents(name, dice):
    plain = "".join(each for each in unicodedata.normalize("NFD", name) if not unicodedata.combining(each))
    return plain if plain != name else name.replace(*dice.choice(["eé", "aá", "oö", "uü"]), 1)


RESPELLINGS = {
    "case": lambda name, dice: dice.choice([name.lower(), name.upper(), name.title()]),
    "letter dropped": typo(lambda two, other: two[:1]),
    "letter added": typo(lambda two, other: two[:1] + other + two[1:]),
    "letter changed": typo(lambda two, other: two[:1] + other),
    "letters swapped": typo(lambda two, other: two[::-1]),
} | {each.__name__: each for each in (punctuation, word_order, initials, abbreviation, plural, accents)}
# Real duplicates differ in more ways, so the weights are fitted with these too.
LOOSE_RESPELLINGS = (
    *[lambda name, dice: name] * 8,
    lambda name, dice: name.removeprefix("The ") if name.startswith("The ") else f"The {name}",
    lambda name, dice: re.sub(r" \(.*\)", "", name) if "(" in name else f"{name} ({dice.choice(['new', 'other'])})",
    lambda name, dice: re.sub(r" \S+ ", " ", name, count=1),
    lambda name, dice: initials(name, dice).replace(".", ""),
    lambda name, dice: RESPELLINGS["letter changed"](RESPELLINGS["letter dropped"](name, dice), dice),
)


@dataclass(frozen=True)
class Source:
    """An untouched graph."""

    quads: list
    names: dict  # the quad with each live entity's name
    named_count: int


@cache
def source(name):
    store = load([data_file(file) for file in FILES[name]])
    graph = read_graph(store)
    retired = {graph.terms[number] for number in np.flatnonzero(deprecated_terms(graph))}
    # Blank nodes have new labels on every load, so they must not decide the order.
    quads = sorted(store.quads.quads_for_pattern(None, None, None, ox.DefaultGraph()), key=without_blank_labels)
    naming = [quad for quad in quads if is_name(quad) and str(quad.subject) not in retired]
    naming.sort(key=lambda q: (NAMING.index(local_name(str(q.predicate))), q.object.language not in (None, "en")))
    return Source(quads, {quad.subject: quad for quad in naming[::-1]}, graph.named_count)


def without_blank_labels(quad):
    return ["" if isinstance(term, ox.BlankNode) else str(term) for term in quad.triple]


def is_name(quad):
    is_text = isinstance(quad.object, ox.Literal) and quad.object.value.strip()
    return is_text and isinstance(quad.subject, ox.NamedNode) and local_name(str(quad.predicate)) in NAMING


def respelled(name, dice):
    """The way, and the new spelling."""
    while True:
        way = dice.choice(list(RESPELLINGS))
        if (spelling := RESPELLINGS[way](name, dice)) != name:
            return way, spelling


def plant(name, seed, loosely=False):
    """The graph, and the way that each planted pair was respelled.

    The copy has the class. Each link goes to one of the two. Other literals are shared out, copied or left.
    With `loosely`, some copies have the same name or no label, other classes, copied links, or values of their own,
    and half keep each link together with its inverse.
    """
    dice, original = random.Random(f"{name} {seed}"), source(name)
    chosen = dice.sample(sorted(original.names, key=str), round(FITTED_RATE * original.named_count))
    store, copies, habits, ways, pools = ox.Store(), {}, {}, {}, defaultdict(list)
    for quad in original.quads:
        pools[quad.predicate].append(quad.object)
    for entity in chosen:
        label, habit = original.names[entity], {dice.choice(["share literals", "copy literals", "leave literals"])}
        way, spelling = respelled(label.object.value, dice)
        if loosely:
            spelling = dice.choice(LOOSE_RESPELLINGS)(label.object.value, dice) if dice.random() < 0.35 else spelling
            odd = {"share classes": 0.12, "copy links": 0.15, "own values": 0.12, "no label": 0.08, "whole links": 0.5}
            habit |= {each for each, share in odd.items() if dice.random() < share}
            habit |= {"only mentioned"} if "no label" in habit and dice.random() < 0.5 else set()
        space = dice.choice([re.sub(r"[^/#]*$", "", entity.value), "http://example.org/imported/"])
        space = re.sub(r"[^/#]*$", "", entity.value) if "no label" in habit and dice.random() < 0.8 else space
        local = quote(spelling.replace(" ", "_"), safe="") if "no label" in habit else f"n{dice.randrange(10**9)}"
        copy = copies[entity] = ox.NamedNode(space + local)
        habits[entity], ways[frozenset((str(entity), str(copy)))] = habit, way
        if "no label" not in habit:
            store.add(ox.Quad(copy, label.predicate, ox.Literal(spelling, language=label.object.language)))

    def holders(entity, quad):
        """Which of the two get this triple."""
        if entity not in copies or quad is original.names[entity]:
            return [entity]
        both, habit = [entity, copies[entity]], habits[entity]
        if "only mentioned" in habit and entity == quad.subject:
            return [entity]
        if isinstance(quad.object, ox.Literal):
            if is_name(quad) or "leave literals" in habit:
                return [entity]
            return both if "copy literals" in habit else [dice.choice(both)]
        if str(quad.predicate) == RDF_TYPE and entity == quad.subject:
            return [dice.choice(both)] if "share classes" in habit else both
        # Drawn by the two ends, a link and its inverse go to the same one.
        ends = sorted(without_blank_labels(quad)[::2])
        lot = random.Random(f"{seed} {entity} {ends}") if "whole links" in habit else dice
        return both if "copy links" in habit and lot.random() < 0.7 else [lot.choice(both)]

    for quad in original.quads:
        subjects, values = holders(quad.subject, quad), holders(quad.object, quad)
        has_own_values = "own values" in habits.get(quad.subject, ()) and str(quad.predicate) != RDF_TYPE
        if has_own_values and not is_name(quad) and dice.random() < 0.3:
            subjects = [quad.subject]
            store.add(ox.Quad(copies[quad.subject], quad.predicate, dice.choice(pools[quad.predicate])))
        store.extend(ox.Quad(subject, quad.predicate, value) for subject in subjects for value in values)
    return read_graph(load(store)), ways


def as_terms(graph, pairs):
    return [frozenset((graph.terms[first], graph.terms[second])) for first, second in pairs.tolist()]


def print_line(graph, found, row, labels):
    first, second = found.pairs[row].tolist()
    print(f"{found.scores[row]:.2f} {labels.say(graph.terms[first])} = {labels.say(graph.terms[second])}")
    print(f"     {found.reason(first, second, labels)}")


def report(options):
    for name in options.graphs:
        shares, seconds, scores, hits, by_way = [], [], [], [], defaultdict(list)
        for seed in options.seeds:
            graph, ways = plant(name, seed)
            start = time.perf_counter()
            found = Duplicates(graph)
            seconds.append(time.perf_counter() - start)
            listed = as_terms(graph, found.pairs)
            is_planted = [pair in ways for pair in listed]
            shares.append(sum(is_planted[: len(ways)]) / len(ways))
            scores += found.scores.tolist()
            hits += is_planted
            for pair, way in ways.items():
                by_way[way].append(pair in listed[: len(ways)])
            if options.others:
                labels = Labels(graph, {})
                for row in np.flatnonzero(~np.array(is_planted[: len(ways)])):
                    print_line(graph, found, row, labels)
        print(
            f"{name}: {np.mean(shares):.1%} of the top {len(ways)} are planted "
            f"({min(shares):.1%} to {max(shares):.1%}), in {np.median(seconds):.2f} s"
        )
        print("  in the top:", ", ".join(f"{way} {np.mean(each):.0%}" for way, each in sorted(by_way.items())))
        bands = np.digitize(scores, BANDS)
        for band in np.unique(bands):
            score, share = (np.mean(each, where=bands == band) for each in (scores, hits))
            lines = (bands == band).sum()
            print(
                f"  {BANDS[band - 1]:.2f} to {BANDS[band]:.2f}: {lines:4} lines, mean {score:.2f}, planted {share:.2f}"
            )


def top(options):
    for name in options.graphs:
        graph = read_graph(load([data_file(file) for file in FILES[name]]))
        found, labels = Duplicates(graph), Labels(graph, {})
        print(f"{name}: {len(found.pairs)} lines, {(found.scores >= 0.5).sum()} at 0.5 or more")
        for row in range(min(options.lines, len(found.pairs))):
            print_line(graph, found, row, labels)


def examples(name, seed):
    graph, ways = plant(name, seed, loosely=True)
    candidates = Candidates(graph)
    features, is_planted = candidates.features(), np.array([pair in ways for pair in as_terms(graph, candidates.pairs)])
    # A graph's own pairs serve as different things, unless it has real duplicates and nothing tells the two apart.
    is_close = (candidates.likeness <= Likeness.MINOR_WORD_ADDED) | features["qualified"]
    may_be_real = is_close & (features["conflicting_values"] == 0) & (features["classes_clash"] < 0.5)
    kept = is_planted | ~(may_be_real & (name in HAVE_REAL_DUPLICATES))
    return list(features), np.column_stack(list(features.values()))[kept], is_planted[kept]


def fit(options):
    """A logistic regression, with a weak pull towards 0. No habit of the planting may turn a weight's sign."""
    names, rows, labels = zip(*(examples(name, seed) for name in FITTED_ON for seed in FITTING_SEEDS), strict=True)
    rows, labels = np.concatenate(rows), np.concatenate(labels)

    def loss(weights):
        odds = rows @ weights
        value = (np.logaddexp(0, odds) - labels * odds).sum() + weights @ weights / 4
        return value, rows.T @ (expit(odds) - labels) + weights / 2

    bounds = [(0, None) if name in SPEAK_FOR else (None, 0) for name in names[0]]
    weights = minimize(loss, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B", bounds=bounds).x
    print("\n".join(f'    "{name}": {weight:.1f},' for name, weight in zip(names[0], weights, strict=True)))


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (report, top, fit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="?", choices=tasks, default="report")
    parser.add_argument("--graphs", nargs="+", choices=FILES, default=["music", "aifb", "uat"])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(1, 11))
    parser.add_argument("--lines", type=int, default=20, help="of an untouched graph")
    parser.add_argument("--others", action="store_true", help="print the top lines that were not planted")
    arguments = parser.parse_args()
    tasks[arguments.task](arguments)
