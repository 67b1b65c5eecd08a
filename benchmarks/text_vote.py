"""A plain vote of similar texts, on the links that a real release added.

It is scored by `score_release.py`, which comes with the data.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict

import numpy as np
from data import data_file
from sklearn.feature_extraction.text import TfidfVectorizer

VOTERS = 20


def text_vote(release):
    """The entities with the most similar literals, among those that have the predicate, vote for their values."""
    texts, owners = defaultdict(list), defaultdict(set)
    for subject, predicate, value in sorted(release.given):
        if value[0] == '"':
            texts[subject].append(value.rpartition('"')[0])
        elif (subject, predicate, value) in release.old:
            owners[predicate].add(subject)
    names = np.array(list(texts))
    vectors = TfidfVectorizer(sublinear_tf=True).fit_transform(map(" ".join, texts.values()))
    rows = {name: row for row, name in enumerate(texts)}
    has = {predicate: np.array([name in own for name in texts]) for predicate, own in owners.items()}

    def rank(subject, predicate):
        if subject not in rows:
            return []
        similarities = (vectors @ vectors[rows[subject]].T).toarray().ravel() * has[predicate]
        votes = Counter()
        for row in np.argsort(-similarities)[:VOTERS]:
            for value in sorted(release.values[names[row], predicate] - release.values[subject, predicate]):
                votes[value] += similarities[row] ** 2
        return [value for value, _ in votes.most_common(100)]

    return rank


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", default=["uat", "qudt", "edam", "attack", "schemaorg"])
    names, folder = parser.parse_args().graphs, data_file("releases")
    sys.path.append(str(folder.parents[1]))
    from score_release import Release

    for name in names:
        release = Release(folder / name)
        print(name, json.dumps({kind: own["mrr"] for kind, own in release.figures(text_vote(release), {}).items()}))


if __name__ == "__main__":
    main()
