"""What the translation needs to know of a graph's predicates."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Vocabulary:
    """By default, every predicate links entities."""

    is_link: Callable[[str], bool] = lambda _: True
    categories: Collection[str] = ()  # the predicates whose literals a predicted link may have
    # By owl:someValuesFrom or owl:hasValue, and then by property: the predicate that stands for such restrictions.
    restrictions: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
