"""How often the bound of a review by sample is ever wrong, for a curator who stops at just that moment."""

import numpy as np
from timing import print_header

from qase_sparql.engine.curation.sampling import most_wrong

REVIEWS, LONGEST = 1000, 300


def main():
    dice = np.random.default_rng(0)
    print_header("group", "share right", "reviews with a wrong bound at any time")
    for size in (60, 500, 5000):
        for share in (0.5, 0.8, 0.89, 0.95):
            wrong, failures = round(size * (1 - share)), 0
            for _ in range(REVIEWS):
                seen = np.cumsum(dice.permutation(size)[:LONGEST] < wrong)
                # A bound only falls while the links are right, so it is lowest just before a wrong one.
                ends = np.append(np.flatnonzero(np.diff(seen)), len(seen) - 1)
                failures += any(most_wrong(size, end + 1, seen[end]) < wrong for end in ends)
            print(f"| {size:,} | {share:.0%} | {failures / REVIEWS:.1%} |", flush=True)


if __name__ == "__main__":
    main()
