"""Groups of terms that owl:sameAs joins. The reasoner works on one term of each, so a large group costs no more."""

import numpy as np

from qase_sparql.arrays import Ints
from qase_sparql.reasoning.pairs import NO_LIMIT, Pairs


class SameAs:
    """A group's *representative* is its first term."""

    def __init__(self, stated: Pairs, term_count: int) -> None:
        self.stated, self._firsts = Pairs.union([stated, stated.reversed]), None
        if len(stated):
            self._firsts, groups = np.arange(term_count), self.stated.components
            self._firsts[: len(groups)] = np.unique(groups, return_index=True)[1][groups]
            self._members = Pairs.of(self._firsts, np.arange(term_count))

    def __bool__(self) -> bool:
        return self._firsts is not None

    def representatives(self, terms: Ints) -> Ints:
        return terms if self._firsts is None else self._firsts[terms]

    def merged(self, pairs: Pairs) -> Pairs:
        """Between representatives."""
        return Pairs.of(self.representatives(pairs.sources), self.representatives(pairs.targets)) if self else pairs

    def with_members(self, pairs: Pairs, most: int = NO_LIMIT) -> Pairs:
        """With each member of a target's group in place of the target."""
        return pairs.then(self._members, most) if self else pairs

    def members_of(self, representatives: Ints, most: int = NO_LIMIT) -> Ints:
        return self.with_members(Pairs.of(representatives, representatives), most).targets

    def pair_between(self, pairs: Pairs, first: int, second: int) -> tuple[int, int] | None:
        """One of the pairs that leads from the group of one representative to that of another."""
        if pairs.has(first, second):
            return first, second
        if not self:
            return None
        found = self.members_of(np.array([first]))
        own = Pairs.of(found, found).then(pairs)
        return next(iter(own.only(self.representatives(own.targets) == second).as_list()), None)
