"""The states that a store goes through. Each worker has its own copy of the data, and is moved to the one asked for."""

from collections.abc import Iterator

from qase_sparql.store.updating.change import Change


class Version:
    """It refers only to the next one, so the past is freed once nothing needs it."""

    def __init__(self, change: Change | None = None, position: int = 0) -> None:
        self.change, self.position = change or Change(), position  # the position is the size of all changes so far
        self.next: Version | None = None

    def followed_by(self, change: Change) -> Version:
        self.next = Version(change, self.position + change.size)
        return self.next

    def changes_to(self, other: Version) -> list[Change]:
        """The other may be earlier or later."""
        if other.position < self.position:
            return [change.inverse for change in reversed(other.changes_to(self))]
        return [each.change for each in self.up_to(other)]

    def up_to(self, later: Version) -> Iterator[Version]:
        """Those after this one."""
        version = self
        while version is not later:
            assert version.next
            yield (version := version.next)
