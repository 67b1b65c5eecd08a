"""The adapter as a model keeps it. It turns a candidate link's features into logits."""

from dataclasses import dataclass
from typing import Literal

from qase_sparql.arrays import Floats

AdapterKind = Literal["widened", "affine"]


@dataclass(frozen=True)
class AdapterWeights:
    """The widened adapter is a few small networks over all the evidence. The affine one is CQD-A's as published."""

    kind: AdapterKind
    columns: tuple[str, ...]  # the features that it reads, in order
    outputs: tuple[str, ...]  # what its logits are the log odds of: each way of hiding a link, or the link itself
    arrays: dict[str, Floats]
    # Links fall into as many shares as there are members, and this many members never saw each share. They alone
    # score it, since the others learned that a missing link in it is "not held out". With 0, all members score all.
    unseeing_members: int = 0
