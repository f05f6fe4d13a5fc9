"""What a file as a whole shows about how its ambiguous values are meant."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from omop_adapter.files import spellings
from omop_adapter.files.columns import Kind

SECONDS_PER_DAY = 86_400

# Reads the file again from its start, and gives each block's text cells from the columns of these kinds.
Scan = Callable[[Iterable[Kind]], Iterator[pa.Array]]


class FileHabits:
    """Each habit is looked for only when a value needs it, so clean files are read once."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self.neighbours: list[FileHabits] = []

    @cached_property
    def day_first(self) -> bool | None:
        """The order that this file proves, or else the one that its neighbours agree on."""
        orders = self._date_orders or {order for other in self.neighbours for order in other._date_orders}
        return next(iter(orders)) if len(orders) == 1 else None

    @cached_property
    def _date_orders(self) -> set[bool]:
        orders = set()
        for cells in self._scan([Kind.DATE, Kind.DATETIME]):
            pairs = pc.extract_regex(cells, rf"^\s*{spellings.DAY_AND_MONTH}").drop_null()
            for pair in pc.unique(pc.binary_join_element_wise(*pairs.flatten(), " ")).to_pylist():
                first, second = map(int, pair.split())
                if 1 <= min(first, second) <= 12 < max(first, second) <= 31:
                    orders.add(first > second)
        return orders

    @cached_property
    def decimal_comma(self) -> bool | None:
        for cells in self._scan([Kind.NUMBER, Kind.INTEGER]):
            commas = _count(cells, spellings.PROVES_DECIMAL_COMMA)
            points = _count(cells, spellings.PROVES_DECIMAL_POINT)
            if commas != points:
                return commas > points
        return None

    @cached_property
    def dates_in_seconds(self) -> bool:
        """Whether dates are seconds since 1970, as SQLite holds them: numbers that fall on midnights."""
        for cells in self._scan([Kind.DATE]):
            if len(cells):
                numbers = cells.filter(pc.match_substring_regex(cells, r"^-?\d{5,10}(\.0+)?$"))
                on_midnight = numbers.cast(pa.float64()).to_numpy() % SECONDS_PER_DAY == 0
                return bool(on_midnight.sum() > len(cells) / 2)
        return False

    @cached_property
    def na_is_missing(self) -> bool:
        """Whether `NA` in a text column is R's missing value. Elsewhere it may be sodium."""
        numbers_and_dates = next(self._scan([Kind.INTEGER, Kind.NUMBER, Kind.DATE, Kind.DATETIME]))
        return _count(numbers_and_dates, "^NA$") > 0


def _count(cells: pa.Array, pattern: str) -> int:
    return pc.match_substring_regex(cells, pattern).true_count
