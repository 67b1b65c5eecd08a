"""A seeded scholarly graph of any size, with skewed degrees and regularities that a model can find.

People belong to labs, labs to institutions, and institutions to cities and countries. A paper is written mostly within
one lab, on that lab's topics, for its field's venues, and cites the well-known papers of its topic. The numbers of
labs, topics and venues grow with the graph. Every regularity has exceptions, and no name gives a link away.
"""

import argparse
from pathlib import Path

import numpy as np

BASE = "http://example.org/"
LINKS_A_PAPER = 18.1
TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"
SYLLABLES = np.array([first + second for first in "bdfgklmnprstvz" for second in ("a", "e", "i", "o", "u", "an", "or")])


class Generator:
    def __init__(self, links: int, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        papers = int(links / LINKS_A_PAPER)
        self.counts = {
            "Paper": papers,
            "Person": papers,
            "Lab": papers // 12,
            "Institution": papers // 60,
            "City": papers // 200 + 5,
            "Country": min(papers // 500 + 3, 150),
            "Topic": papers // 40,
            "Venue": papers // 150 + 5,
            "Field": int(papers**0.5 / 8) + 2,
        }
        self.blocks = []  # each a subject's kind, a predicate, an object's kind, and the pairs of their numbers

    def popular(self, kind, size):
        """A few are drawn often, and most seldom."""
        return (self.counts[kind] * self.random.random(size) ** 2).astype(np.int64)

    def member(self, group_of, groups):
        """For each of these groups one of its members, the earlier ones more often; anyone, if it has none."""
        order = np.argsort(group_of, kind="stable")
        starts, stops = (group_of[order].searchsorted(groups, side) for side in ("left", "right"))
        places = starts + ((stops - starts) * self.random.random(len(groups)) ** 2).astype(np.int64)
        return order[np.minimum(places, len(order) - 1)]

    def mostly(self, usual, share, kind):
        return np.where(self.random.random(len(usual)) < share, usual, self.popular(kind, len(usual)))

    def several(self, kind, mean):
        """Each entity's number, repeated so many times on average."""
        return np.repeat(np.arange(self.counts[kind]), self.random.geometric(1 / mean, self.counts[kind]))

    def add(self, kind, predicate, other, objects, subjects=None):
        subjects = np.arange(len(objects)) if subjects is None else subjects
        self.blocks.append((kind, predicate, other, subjects, objects))
        return objects

    def assign(self, kind, predicate, other):
        return self.add(kind, predicate, other, self.popular(other, self.counts[kind]))

    def build(self):
        add, mostly, member, random = self.add, self.mostly, self.member, self.random
        country, city = self.assign("City", "inCountry", "Country"), self.assign("Institution", "inCity", "City")
        host, field = self.assign("Lab", "partOf", "Institution"), self.assign("Topic", "inField", "Field")
        covers, focus = self.assign("Venue", "covers", "Field"), self.assign("Lab", "studies", "Topic")
        lab = self.assign("Person", "memberOf", "Lab")
        employer = add("Person", "worksAt", "Institution", mostly(host[lab], 0.9, "Institution"))
        home = add("Person", "livesIn", "City", mostly(city[employer], 0.8, "City"))
        add("Person", "citizenOf", "Country", mostly(country[home], 0.7, "Country"))
        people = self.several("Person", 1.5)
        add("Person", "interestedIn", "Topic", mostly(focus[lab[people]], 0.6, "Topic"), people)
        people = np.flatnonzero(random.random(len(lab)) < 0.6)
        known = mostly(member(lab, lab[people]), 0.85, "Person")
        add("Person", "knows", "Person", known, people)
        is_mutual = random.random(len(people)) < 0.9
        add("Person", "knows", "Person", people[is_mutual], known[is_mutual])

        origin = lab[random.integers(len(lab), size=self.counts["Paper"])]
        topic = add("Paper", "about", "Topic", mostly(focus[origin], 0.75, "Topic"))
        add("Paper", "publishedIn", "Venue", mostly(member(covers, field[topic]), 0.85, "Venue"))
        papers = self.several("Paper", 3)
        authors = add("Paper", "author", "Person", mostly(member(lab, origin[papers]), 0.85, "Person"), papers)
        is_listed = random.random(len(papers)) < 0.6
        add("Person", "wrote", "Paper", papers[is_listed], authors[is_listed])
        papers = self.several("Paper", 3.5)
        add("Paper", "cites", "Paper", mostly(member(topic, topic[papers]), 0.8, "Paper"), papers)

    def write(self, graph: Path, hidden: Path, share: float) -> None:
        """N-Triples. This share of the links goes to the second file, and not to the first."""
        self.build()
        numbers = iter(self.random.permutation(sum(self.counts.values())).tolist())
        names = {
            kind: np.array([f"<{BASE}e{next(numbers)}>" for _ in range(count)], object)
            for kind, count in self.counts.items()
        }
        with graph.open("w") as kept, hidden.open("w") as lost:

            def write_links(lines):
                is_hidden = self.random.random(len(lines)) < share
                kept.writelines(lines[~is_hidden])
                lost.writelines(lines[is_hidden])

            for kind, own in names.items():
                write_links(own + f" {TYPE} <{BASE}{kind}> .\n")
                parts = self.random.choice(SYLLABLES, (len(own), 5)).tolist()
                kept.writelines(
                    f'{name} {LABEL} "{a}{b} {c}{d}{e}" .\n' for name, (a, b, c, d, e) in zip(own, parts, strict=True)
                )
            for heading in dict.fromkeys(block[:3] for block in self.blocks):
                kind, predicate, other = heading
                subjects, objects = np.hstack([block[3:] for block in self.blocks if block[:3] == heading])
                keys = np.unique((subjects * len(names[other]) + objects)[(subjects != objects) | (kind != other)])
                subjects, objects = np.divmod(keys, len(names[other]))
                write_links(names[kind][subjects] + f" <{BASE}{predicate}> " + names[other][objects] + " .\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("links", type=int, help="about how many the graph is to keep")
    parser.add_argument("graph", type=Path)
    parser.add_argument("hidden", type=Path, help="gets a tenth of the true links")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    Generator(round(arguments.links / 0.9), arguments.seed).write(arguments.graph, arguments.hidden, 0.1)


if __name__ == "__main__":
    main()
