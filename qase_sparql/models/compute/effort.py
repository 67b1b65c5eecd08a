"""How widely the evidence is searched. The adapter learns on one effort, so the model keeps it."""

import math
from dataclasses import dataclass

from qase_sparql.graph.graph import Graph

_LINKS_AT_FULL_EFFORT = 45_000  # a larger graph shows its regularities more often, so a narrower search finds them
_USUAL_DENSITY = 8  # links an entity
_LINKS_A_CORE_SECOND = 300  # at full effort
_CORES_A_GPU = 32  # for dense work; a cautious guess


@dataclass(frozen=True)
class Effort:
    """The sizes that training and scoring work with, all scaled by one number."""

    share: float = 1  # below 1 for a large graph or a short time
    rarest_slot: float = 0.002  # an empty slot is passed over if, by one of its entity's traits, it is rarer than this

    @classmethod
    def affordable(cls, graph: Graph, core_seconds: float = math.inf, on_gpu: bool = False) -> Effort:
        """In steps, so that a run that is started again arrives at the same one.

        A dense graph keeps more: its slots have many fair candidates, and its entities many links to embed.
        """
        links, speed = max(len(graph.links), 1), _CORES_A_GPU if on_gpu else 1
        # The cost falls with about the root of the share.
        in_time = (_LINKS_A_CORE_SECOND * max(speed * core_seconds, 1) / links) ** 2
        smallness, density = _LINKS_AT_FULL_EFFORT / links, links / max(graph.entity_count, 1) / _USUAL_DENSITY
        share = min(speed * max(density, 1) ** 4 * max(smallness**3, smallness / 4), in_time)
        return cls(2 ** (min(round(2 * math.log2(share)), 0) / 2))

    def scaled(self, full: int, least: int) -> int:
        """For a size whose cost and worth both rise with it."""
        return max(round(full * math.sqrt(self.share)), least)

    def for_mining(self, links: int) -> float:
        """The share of the usual samples that rules are found and counted on. For a large graph those cost little."""
        return min(max(self.share, self.share * links / 100_000, 0.03), 1)

    @property
    def pool(self) -> int:
        """The embedding ranks this many targets a slot, the most linked ones. Rules reach the rest."""
        return max(round(8192 * self.share), 256)

    @property
    def candidates_a_slot(self) -> int:
        """From the embedding, and from each kind of rule."""
        return self.scaled(16, 4)

    @property
    def votes_a_slot(self) -> float:
        """For how many targets the rules' votes are kept, the best first."""
        return self.scaled(128, 24) if self.share < 1 else math.inf

    @property
    def paths_a_source(self) -> int:
        """What all of a relation's rules may cost together."""
        return self.scaled(600, 100)

    @property
    def voters(self) -> int:
        """The look-alikes of a slot's entity that vote."""
        return self.scaled(20, 8)

    @property
    def entities_a_feature(self) -> int:
        """The most that a word leads to in the search for look-alikes. A commoner one says little anyway."""
        return max(round(300 * self.share), 30)

    @property
    def least_chance(self) -> float:
        """A candidate with a rough chance below this is not scored."""
        return 0.03 * (1 - math.sqrt(self.share))
