"""On a GPU: the CUDA tests, then training time and link MRR beside plain 1-vs-all ComplEx-N3 (Lacroix et al. 2018).

`--device cpu umls` tries the script without a GPU.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch
from ranking import link_mrr, split
from timing import print_header
from torch.nn import functional

from qase_sparql.errors import OptionError
from qase_sparql.graph.adjacency import Adjacency, both_ways
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.compute.device import choose_device
from qase_sparql.store.sources import load
from qase_trainer import train

TESTS = "tests/trainer/test_training.py", "tests/models/test_device_vectors.py"
RANK, BATCH, WEIGHT, RATE = 1000, 1000, 0.05, 0.1
LEAST_GAIN, PATIENCE = 0.001, 5


class PlainComplEx(torch.nn.Module):
    def __init__(self, graph):
        super().__init__()
        self.entities, self.relations = (
            torch.nn.Parameter(1e-3 * torch.randn(rows, RANK, 2))
            for rows in (graph.entity_count, 2 * graph.link_predicate_count)
        )

    def forward(self, examples):
        """The score of every target, and the N3 penalty."""
        factors = self.entities[examples[:, 0]], self.relations[examples[:, 1]], self.entities[examples[:, 2]]
        queries = torch.view_as_real(torch.view_as_complex(factors[0]) * torch.view_as_complex(factors[1]))
        penalty = sum(factor.square().sum(2).pow(1.5).sum() for factor in factors) / len(examples)
        return queries.flatten(1) @ self.entities.flatten(1).T, penalty

    @torch.no_grad()
    def mrr(self, links, known):
        ranks = []
        for part in np.array_split(both_ways(links), len(links) // 500 + 1):
            scores, _ = self(torch.from_numpy(part).to(self.entities.device))
            own = scores[np.arange(len(part)), part[:, 2]]
            scores[known.follow(part[:, 0], part[:, 1])] = -torch.inf
            ranks.append(1 + (scores >= own[:, None]).sum(1))
        return float((1 / torch.cat(ranks)).mean())


def plain_complex(name, device):
    """The seconds of training up to its best epoch on the validation links, and its test MRR there."""
    graph = read_graph(load(split(name, "train")))
    valid, test = (graph.links_from(read_graph(load(split(name, part)))) for part in ("valid", "test"))
    known_before, known = (
        Adjacency(np.concatenate([graph.links, *more]), graph.entity_count, graph.link_predicate_count)
        for more in ([valid], [valid, test])
    )
    model, examples = PlainComplEx(graph).to(device), torch.from_numpy(both_ways(graph.links)).to(device)
    optimiser, seconds, best, waited = torch.optim.Adagrad(model.parameters(), RATE), 0, 0, 0
    while waited < PATIENCE:
        start = time.perf_counter()
        for batch in examples[torch.randperm(len(examples))].split(BATCH):
            scores, penalty = model(batch)
            optimiser.zero_grad()
            (loss := functional.cross_entropy(scores, batch[:, 2]) + WEIGHT * penalty).backward()
            optimiser.step()
        loss.item()  # waits for the device
        seconds, waited = seconds + time.perf_counter() - start, waited + 1
        if (quality := model.mrr(valid, known_before)) > best + LEAST_GAIN:
            best, waited, result = quality, 0, (seconds, model.mrr(test, known))
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="fb15k237")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--limits", type=float, nargs="+", default=[30, 60, 115], help="seconds to train for")
    arguments = parser.parse_args()
    try:
        device = choose_device(arguments.device)
    except OptionError as error:
        sys.exit(str(error))
    if device.type == "cuda":
        print(torch.cuda.get_device_name())
        tests = [sys.executable, "-m", "pytest", *TESTS, "-k", "gpu or cuda"]
        subprocess.run(tests, cwd=Path(__file__).parents[1], check=True)
    print_header("training", "seconds", "MRR")
    print("| plain ComplEx-N3 | {:.0f} | {:.3f} |".format(*plain_complex(arguments.name, device)), flush=True)
    stored, valid, test = (split(arguments.name, part) for part in ("train", "valid", "test"))
    for limit in arguments.limits:
        start = time.perf_counter()
        model = train(stored, method="cqd-a", holdout=valid, time_limit=limit, device=device.type)
        seconds = time.perf_counter() - start
        print(f"| limit {limit:g} s | {seconds:.0f} | {link_mrr(model, stored, valid, test, 5000):.3f} |", flush=True)


if __name__ == "__main__":
    main()
