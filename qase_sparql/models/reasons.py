"""A link's main reason, as the row of integers that the model file keeps."""

from dataclasses import dataclass

from qase_sparql.arrays import Ints
from qase_sparql.models.paths import LONGEST_PATH

HEAD, SUPPORT, CASES, IS_PATH, VALUE = range(5)
BODY = slice(5, 5 + LONGEST_PATH)
WIDTH = BODY.stop

# In place of a support:
NO_RULE = -1
ACCEPTED = -2  # by a person's verdict


@dataclass(frozen=True)
class Reason:
    """A rule that predicts the `head` relation, and how it has fared on the stored links.

    A path rule has a `body` of relations. A rule with a constant has one relation in its body, and the
    `value` that the source has for it, or -1 for any value.
    """

    head: int
    support: int
    cases: int
    is_path: bool
    value: int
    body: tuple[int, ...]

    @classmethod
    def from_row(cls, row: Ints) -> "Reason":
        head, support, cases, is_path, value, *body = row.tolist()
        return cls(head, support, cases, bool(is_path), value, tuple(step for step in body if step >= 0))
