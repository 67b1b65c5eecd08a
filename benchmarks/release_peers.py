"""PyKEEN's ComplEx and a plain vote of similar texts, on the links that real releases added.

It runs in the peers' environment, which `speed.py` makes, and is scored by `score_release.py` from the data's folder.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from pykeen.triples import TriplesFactory
from pykeen_peer import tuned_complex
from sklearn.feature_extraction.text import TfidfVectorizer

VOTERS, EPOCHS = 20, 15
COMPLEX = SimpleNamespace(rank=128, weight=0.05, rate=0.1, batch=1000)  # as on music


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


def pykeen(release):
    """An entity with no link at all, not even a class, has no vector and gets no ranking."""
    links = np.array(sorted(link for link in release.given if link[2][0] != '"'))
    triples = TriplesFactory.from_labeled_triples(links, create_inverse_triples=True)
    model, loop = tuned_complex(triples, COMPLEX)
    loop.train(triples, num_epochs=EPOCHS, batch_size=COMPLEX.batch, use_tqdm=False, pin_memory=False)

    def rank(subject, predicate):
        if subject not in triples.entity_to_id:
            return []
        scores = model.predict_t(torch.tensor([[triples.entity_to_id[subject], triples.relation_to_id[predicate]]]))[0]
        ruled_out = release.values[subject, predicate] | {subject}
        best = scores.topk(min(100 + len(ruled_out), len(scores))).indices.tolist()
        return [value for value in map(triples.entity_id_to_label.get, best) if value not in ruled_out]

    return rank


PEERS = {"text vote": text_vote, "ComplEx": pykeen}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each of one graph, under the data's `releases`")
    folders = parser.parse_args().folders
    sys.path.append(str(folders[0].resolve().parents[2]))
    from score_release import Release

    torch.set_flush_denormal(True)
    for folder in folders:
        release = Release(folder)
        for name, peer in PEERS.items():
            figures = release.figures(peer(release), {})
            print(folder.name, name, json.dumps({kind: own["mrr"] for kind, own in figures.items()}), flush=True)


if __name__ == "__main__":
    main()
