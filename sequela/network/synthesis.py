"""Pools sites' exports into tables and a page. It needs no database."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from dst.adr.knowledge.formats import read_controls, read_leaflets
from dst.adr.signals.calibration import Z_95
from dst.adr.synthesis.estimates import pool_estimates
from dst.adr.synthesis.fusion import Fusion, fuse
from dst.adr.synthesis.sites import PAIR, Network, Release
from dst.adr.synthesis.terms import DRUG, REACTION, Glossary, SharedTerm, named_pairs
from omop_adapter.errors import InputError
from omop_adapter.files.sources import StrPath
from omop_adapter.scratch import whole_files
from sequela.arguments import Paths, existing_paths
from sequela.network import layout
from sequela.network.reading import Export, read_exports
from sequela.network.sheets import write_sheet
from sequela.outputs import DEFAULT_NETWORK_OUT, make_folder

_EFFECT = ["step_number", "term", "measure"]


@dataclass(repr=False)
class Synthesis:
    """`docs/reference/network.md` describes the tables. Each is also in `report`'s folder, as CSV."""

    study: str
    sites: pd.DataFrame
    notes: list[str]
    """Exports that were passed over, and other things to know."""
    signals: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=[*PAIR, "is_signal"]))
    site_ratios: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=[*PAIR, "site"]))
    effects: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=_EFFECT))
    site_effects: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=[*_EFFECT, "site"]))
    controls: int = 0
    """Negative controls with enough episodes to calibrate on."""
    calibrated: bool = False
    false_discovery_rate: float | None = None
    report: Path | None = None

    def __repr__(self) -> str:
        found = (
            f"Sites: {len(self.sites)}. Signals: {self.signals['is_signal'].sum():,} among "
            f"{len(self.signals):,} pairs. Pooled effects: {len(self.effects):,}."
        )
        warning = ["Uncalibrated: there are too few negative controls."] * (
            len(self.signals) > 0 and not self.calibrated
        )
        return "\n".join([*self.notes, found, *warning, *([f"Report: {self.report}"] if self.report else [])])


def synthesize(
    *exports: Paths,
    out: StrPath | None = DEFAULT_NETWORK_OUT,
    leaflets: Paths = None,
    controls: Paths = None,
) -> Synthesis:
    """Pool the exports of one study, and write tables and report.html to `out`.

    Each is a folder, an archive, or a folder of those. `leaflets` and `controls` replace the sites' own.
    """
    paths, leaflet_files, control_files = (
        existing_paths(*each) for each in (exports, [leaflets], [controls])
    )
    if not paths:
        raise InputError("Give at least one export to pool.")
    sites, notes = read_exports(paths)
    result = Synthesis(sites[0].about["study_name"].removeprefix("study "), _site_rows(sites), notes)
    if any(len(site.tables[layout.PAIR]) for site in sites):
        _pool_reactions(result, sites, leaflet_files, control_files)
    if any(len(site.tables[layout.EFFECT]) for site in sites):
        _pool_effects(result, sites)
    if out is not None:
        _write(result, make_folder(out))
    return result


def _site_rows(sites: Sequence[Export]) -> pd.DataFrame:
    rows = pd.DataFrame(
        {
            "site": site.site,
            "subjects": site.about["subjects"],
            "min_cell_count": site.about["min_cell_count"],
            "pairs": len(site.tables[layout.PAIR]),
            "effects": len(site.tables[layout.EFFECT]),
        }
        for site in sites
    )
    return rows.astype({"subjects": "Int64"})


def _pool_reactions(
    result: Synthesis, sites: Sequence[Export], leaflets: list[Path], controls: list[Path]
) -> None:
    terms = [
        SharedTerm(row.kind, row.code, row.name, None if pd.isna(row.concept_id) else int(row.concept_id))
        for site in sites
        for row in site.tables[layout.TERM].itertuples()
    ]
    glossaries = {kind: Glossary(kind, terms) for kind in (DRUG, REACTION)}
    network = Network.of([_release(site, glossaries) for site in sites])
    network = replace(network, pairs=_with_lists(network.pairs, glossaries, leaflets, controls, result.notes))
    scored = [site.about for site in sites if len(site.tables[layout.PAIR])]
    result.false_discovery_rate = rate = min(about["false_discovery_rate"] for about in scored)
    fusion = fuse(network, int(scored[0]["risk_days"]), rate)
    result.controls, result.calibrated = fusion.bias.controls, fusion.bias.calibrated
    result.signals, result.site_ratios = _named(fusion, glossaries, [site.site for site in sites])


def _release(site: Export, glossaries: dict[str, Glossary]) -> Release:
    """Of a site's two terms that turn out to be one, the one that had the code stays."""
    terms = site.tables[layout.TERM]
    codes = {}
    for kind, glossary in glossaries.items():
        own = set(terms["code"][terms["kind"] == kind])
        codes[f"{kind}_code"] = {
            code: full for code in own if (full := glossary.full_code(code)) == code or full not in own
        }
    codes["other_drug_code"] = codes["drug_code"]

    def recoded(table: str) -> pd.DataFrame:
        rows = site.tables[table]
        columns = {name: rows[name].map(codes[name]).astype(object) for name in codes if name in rows}
        return rows.assign(**columns).dropna(subset=list(columns))

    return Release(
        recoded(layout.PAIR),
        recoded(layout.TALLY),
        recoded(layout.COMPANION),
        int(site.about["min_cell_count"]),
        int(site.about["subjects"] or 0),
    )


def _with_lists(
    pairs: pd.DataFrame,
    glossaries: dict[str, Glossary],
    leaflets: list[Path],
    controls: list[Path],
    notes: list[str],
) -> pd.DataFrame:
    keys = pd.MultiIndex.from_frame(pairs[PAIR])
    for column, files, read in (("listed", leaflets, read_leaflets), ("control", controls, read_controls)):
        if files:
            named, drugs = named_pairs(read(files), glossaries[DRUG], glossaries[REACTION])
            pairs = pairs.assign(**{column: [key in named for key in keys]})
            notes.append(
                f"{pairs[column].sum():,} pairs were found in {', '.join(file.name for file in files)}."
            )
            if column == "listed":
                pairs["has_leaflet"] = pairs["drug_code"].isin(drugs)
    return pairs


def _named(
    fusion: Fusion, glossaries: dict[str, Glossary], sites: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    signals, names = fusion.signals, {}
    for kind, glossary in glossaries.items():
        terms = [glossary.terms[code] for code in signals[f"{kind}_code"]]
        names[f"{kind}_code"] = [term.code for term in terms]
        names[f"{kind}_concept_id"] = pd.array([term.concept_id for term in terms], "Int64")
        names[f"{kind}_name"] = [term.name for term in terms]
    signals = pd.DataFrame(names).join(signals.drop(columns=PAIR)).round(6)
    signals = signals.sort_values(
        ["is_signal", "probability", "log_bayes_factor", "rate_ratio_lower"],
        ascending=False,
        kind="stable",
        ignore_index=True,
    )
    by_site = fusion.by_site.assign(site=np.array(sites)[fusion.by_site["site"]]).round(6)
    return signals, signals[[*PAIR, "drug_name", "reaction_name"]].merge(by_site, on=PAIR)


def _pool_effects(result: Synthesis, sites: Sequence[Export]) -> None:
    rows = pd.concat([site.tables[layout.EFFECT] for site in sites]).rename(columns={"database_id": "site"})
    rows = rows.sort_values(_EFFECT, kind="stable", ignore_index=True)
    pooled = pd.DataFrame(
        dict(zip(_EFFECT, key, strict=True))
        | {"step_title": group["step_title"].iloc[0], "sites": len(group)}
        | pool_estimates(group["estimate"].to_numpy(), group["standard_error"].to_numpy())._asdict()
        for key, group in rows.groupby(_EFFECT)
    )
    reach = Z_95 * rows["standard_error"]
    rows = rows[[*_EFFECT, "site", "estimate", "standard_error"]].assign(
        lower=rows["estimate"] - reach, upper=rows["estimate"] + reach
    )
    result.effects, result.site_effects = _as_ratios(pooled), _as_ratios(rows)


def _as_ratios(effects: pd.DataFrame) -> pd.DataFrame:
    """Ratios are pooled as logs. Their standard error and tau stay on that scale."""
    is_ratio, ends = effects["measure"].str.endswith(" ratio"), ["estimate", "lower", "upper"]
    effects.loc[is_ratio, ends] = np.exp(effects.loc[is_ratio, ends].clip(upper=700))
    return effects


def _write(result: Synthesis, folder: Path) -> None:
    from sequela.network.page import render_synthesis

    result.report = folder / "report.html"
    with whole_files(folder) as drafts:
        for table in ("sites", "signals", "site_ratios", "effects", "site_effects"):
            write_sheet(drafts / f"{table}.csv", getattr(result, table))
        (drafts / result.report.name).write_text(render_synthesis(result), encoding="utf-8")
