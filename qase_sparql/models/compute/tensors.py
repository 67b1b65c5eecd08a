"""Looking rows up in a tensor."""

from torch import Tensor


def rows_at(table: Tensor, places: Tensor) -> Tensor:
    """As `table[places]`, several times faster."""
    return table.index_select(0, places.ravel()).view(*places.shape, *table.shape[1:])
