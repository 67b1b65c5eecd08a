"""Predictions for graphs as published: how many, how far two seeds agree, and a sample to read."""

import argparse
import random

from data import engine_for, triple, whole_graph

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("graphs", nargs="*", default=["music", "ck25", "edam", "aifb", "brick"])
parser.add_argument("--seeds", type=int, default=2)
arguments = parser.parse_args()

for name in arguments.graphs:
    store = whole_graph(name)
    first, *others = (list(engine_for(store, seed=seed).suggest()) for seed in range(arguments.seeds))
    print(f"## {name}: {len(first)} predictions")
    for other in others:
        shared = len(set(map(triple, first)) & set(map(triple, other)))
        print(f"Another seed has {len(other)}, and shares {shared / max(len(first), len(other), 1):.0%} of the larger.")
    for each in random.Random(0).sample(first, min(40, len(first))):
        print(f"{each.score:.2f}", *triple(each), each.reason, sep="\t", flush=True)
