"""After a change, links are scored anew only once something reads them."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Needed:
    """The scores that a request reads."""

    predicates: Collection[str] | None = None  # None for all
    entities: Collection[str] = ()  # those that it names, which are scored anew however large the change
    others_too: bool = True
