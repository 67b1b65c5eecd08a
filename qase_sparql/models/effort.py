"""How widely the evidence is searched. The adapter learns on one effort, so the model keeps it."""

import math
from dataclasses import dataclass

_LINKS_AT_FULL_EFFORT = 300_000
_LINKS_A_CORE_SECOND = 700  # at full effort


@dataclass(frozen=True)
class Effort:
    share: float = 1  # below 1 for a large graph or a short time

    @classmethod
    def affordable(cls, links: int, core_seconds: float = math.inf) -> "Effort":
        """In steps, so that a run that is started again arrives at the same one."""
        share = min(_LINKS_AT_FULL_EFFORT, _LINKS_A_CORE_SECOND * max(core_seconds, 1)) / max(links, 1)
        return cls(2 ** (min(round(2 * math.log2(share)), 0) / 2))

    def scaled(self, full: int, least: int) -> int:
        """For a size whose cost and worth both rise with it."""
        return max(round(full * math.sqrt(self.share)), least)

    @property
    def pool(self) -> int:
        """The embedding ranks this many targets a slot, the most linked ones. Rules reach the rest."""
        return max(round(8192 * self.share), 256)

    @property
    def candidates_a_slot(self) -> int:
        """From the embedding, and from each kind of rule."""
        return self.scaled(16, 4)

    @property
    def paths_a_source(self) -> int:
        """What all of a relation's rules may cost together."""
        return self.scaled(600, 100)

    @property
    def least_promise(self) -> float:
        """A candidate with a rough chance below this is not scored."""
        return 0.03 * (1 - math.sqrt(self.share))
