"""Counts and examples, as notes and errors give them."""

from collections.abc import Iterable

_MOST_EXAMPLES = 3
_LONGEST_EXAMPLE = 200


def counted(count: int, one: str, many: str = "") -> str:
    """As "1 link" or "2 links". `many` is the plural, where an s does not make it."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def some_of(examples: Iterable[str]) -> str:
    """The first few distinct ones, and how many more there are."""
    distinct = list(dict.fromkeys(examples))
    shown = [each[:_LONGEST_EXAMPLE] + "…" * (len(each) > _LONGEST_EXAMPLE) for each in distinct[:_MOST_EXAMPLES]]
    return "; ".join(shown) + f"; and {len(distinct) - len(shown):,} more" * (len(distinct) > len(shown))
