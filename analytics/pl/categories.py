"""A number against one or two categories, by seaborn."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from matplotlib import rc_context

from analytics.data import frame, require_among
from analytics.pl.canvas import STYLE, Save, finish

if TYPE_CHECKING:
    from anndata import AnnData

_KINDS = ("strip", "swarm", "box", "violin", "boxen", "point", "bar", "count")


def catplot(
    adata: AnnData,
    x: str | None = None,
    y: str | None = None,
    hue: str | None = None,
    kind: str = "strip",
    *,
    row: str | None = None,
    col: str | None = None,
    layer: str | None = None,
    show: bool | None = None,
    save: Save = None,
    **options: Any,
) -> Any:
    """`seaborn.catplot` of features or columns of `obs`. Its intervals take rows to be independent."""
    import seaborn

    require_among("kind", kind, _KINDS)
    roles = {"x": x, "y": y, "hue": hue, "row": row, "col": col}
    table = frame(adata, [name for name in roles.values() if name], layer).reset_index(drop=True)
    with rc_context(STYLE):
        grid = seaborn.catplot(table, kind=kind, **roles, **{"seed": 0, **options})
        finish(grid.figure, show, save)
    return grid
