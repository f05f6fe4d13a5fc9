"""Read OnSIDES: the per-ingredient files of version 2, and the linked tables of version 3.

A combination's label does not say which ingredient is to blame, so its pairs are left out.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from dst.adr.knowledge.pairs import PairList, Term
from omop_adapter.errors import InputError
from omop_adapter.files.sources import Source
from omop_adapter.files.tabular import Column, Kind, read_table

_V2_COLUMNS = [
    Column("rxcui", aliases=("ingredients_rxcuis",), required=True),
    Column("drug", aliases=("ingredients_names",)),
    Column("meddra_id", Kind.INTEGER, aliases=("pt_meddra_id",), required=True),
    Column("reaction", aliases=("pt_meddra_term",)),
]
# Each table's columns, under names that join them up.
_V3_TABLES = {
    "product_adverse_effect.csv": {"label": "product_label_id", "meddra_id": "effect_meddra_id"},
    "product_to_rxnorm.csv": {"label": "label_id", "product": "rxnorm_product_id"},
    "vocab_rxnorm_ingredient_to_product.csv": {"product": "product_id", "rxcui": "ingredient_id"},
    "vocab_rxnorm_ingredient.csv": {"rxcui": "rxnorm_id", "drug": "rxnorm_name"},
    "vocab_meddra_adverse_effect.csv": {"meddra_id": "meddra_id", "reaction": "meddra_name"},
}


def is_onsides(source: Source) -> bool:
    return source.filename in _V3_TABLES or b"ingredients_rxcuis" in source.head


def read_onsides(sources: Sequence[Source]) -> PairList:
    tables = {source.filename: source for source in sources if source.filename in _V3_TABLES}
    pairs = PairList(sources[0].filename, "OnSIDES")
    for rows in _linked_rows(tables) if tables else _flat_rows(sources):
        for row in rows.to_pylist():
            if row["rxcui"] is None or "," in row["rxcui"]:
                pairs.left_out.add((row["rxcui"], row["meddra_id"]))
                continue
            drug = Term.of(("RxNorm", row["rxcui"]), row["drug"])
            reaction = Term.of(("MedDRA", str(row["meddra_id"])), row["reaction"])
            assert drug and reaction
            pairs.add(drug, reaction)
    return pairs


def _flat_rows(sources: Sequence[Source]) -> Iterator[pa.Table]:
    for source in sources:
        yield _distinct_rows(source, _V2_COLUMNS)


def _linked_rows(sources: dict[str, Source]) -> Iterator[pa.Table]:
    if absent := [name for name in _V3_TABLES if name not in sources]:
        given = next(iter(sources.values()))
        raise InputError(
            f"{given.name}: OnSIDES 3 also needs {', '.join(absent)}; give its whole folder or zip"
        )
    effects, products, ingredients, drug_names, reaction_names = (
        _distinct_rows(sources[filename], [Column(name, aliases=(own,)) for name, own in columns.items()])
        for filename, columns in _V3_TABLES.items()
    )
    labels = products.join(ingredients, "product", join_type="inner").group_by("label")
    labels = labels.aggregate([("rxcui", "min"), ("rxcui", "max")])
    is_single = pc.equal(labels["rxcui_min"], labels["rxcui_max"])
    combination = pc.binary_join_element_wise(labels["rxcui_min"], labels["rxcui_max"], ",")
    drugs = pa.table(
        {"label": labels["label"], "rxcui": pc.if_else(is_single, labels["rxcui_min"], combination)}
    )
    listed = effects.drop_null().join(drugs, "label").group_by(["rxcui", "meddra_id"]).aggregate([])
    yield listed.join(drug_names, "rxcui").join(reaction_names, "meddra_id")


def _distinct_rows(source: Source, columns: list[Column]) -> pa.Table:
    rows = read_table(source, columns)
    return rows.group_by(rows.column_names).aggregate([])
