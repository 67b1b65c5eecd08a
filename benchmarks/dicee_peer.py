"""dicee's side of the comparison. It runs in the peers' environment, and writes `dicee.json`.

It trains ComplEx as its README's benchmarks do, and then scores every entity for each query of two or three hops.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import tiktoken
from dicee import KGE
from dicee.config import Namespace
from dicee.executer import Execute

SETTINGS = {"model": "ComplEx", "scoring_technique": "KvsAll", "batch_size": 1024, "lr": 0.1, "optim": "Adam"}
SIZES = [(32, 256), (256, 40)]  # dimensions and epochs; the better on the validation queries is tested
SEARCHES = [{"k": 10, "tnorm": norm, "use_logits": logits} for norm in ("prod", "min") for logits in (True, False)]


def trained(folder, dimensions, epochs):
    run, options = folder / f"dicee-{dimensions}", Namespace()
    vars(options).update(SETTINGS, embedding_dim=dimensions, num_epochs=epochs, eval_model="train")
    vars(options).update(dataset_dir=str(folder / "dicee"), path_to_store_single_run=str(run))
    if not run.exists():
        Execute(options).start()
    return KGE(path=str(run))


def measured(model, search, cases):
    """For each case, its milliseconds and its mean reciprocal rank. Other true answers are no rivals."""
    results, numbers = [], model.entity_to_idx
    for case in cases:
        query, start = (case["anchor"], tuple(case["relations"])), time.perf_counter()
        scores = model.answer_multi_hop_query(case["shape"], query, only_scores=True, **search).detach().numpy()
        elapsed = 1000 * (time.perf_counter() - start)
        rivals = np.sort(-np.delete(scores, [numbers[each] for each in case["easy"] + case["hard"]]))
        own = -scores[[numbers[each] for each in case["hard"]]]
        ranks = 1 + (rivals.searchsorted(own) + rivals.searchsorted(own, "right")) / 2
        results.append((elapsed, float((1 / ranks).mean())))
    return results


def main():
    # dicee would download a tokenizer, which only its byte-pair models use.
    ranks = {bytes([byte]): byte for byte in range(256)}
    tiktoken.get_encoding = lambda name: tiktoken.Encoding(name, pat_str=".", mergeable_ranks=ranks, special_tokens={})
    folder = Path(sys.argv[1])
    cases = json.loads((folder / "cases.json").read_text())
    setups = [(model, search) for model in (trained(folder, *size) for size in SIZES) for search in SEARCHES]
    qualities = [np.mean(measured(*setup, cases["valid"]), axis=0)[1] for setup in setups]
    model, search = setups[int(np.argmax(qualities))]
    found = {"search": search, "qualities": qualities, "test": measured(model, search, cases["test"])}
    (folder / "dicee.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main()
