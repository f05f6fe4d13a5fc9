"""Fills the report's template."""

from __future__ import annotations

import json
import re
from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from omop_adapter.database import Database
from omop_adapter.progress import step
from omop_adapter.runs import published_run
from omop_adapter.write_back.findings import LEAST_PROBABILITY
from sequela.report import figures, queries
from sequela.report.study import gather_study


def render_report(db: Database, name: str, identifiers: bool) -> str:
    """The page. It loads nothing else, and without `identifiers` names no patient or date of care."""
    with step("Writing the report"):
        templates = Environment(
            loader=PackageLoader("sequela.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters |= {"count": "{:,}".format, "number": _number, "percent": _percent, "image": _image}
        templates.filters["remarks"] = _remarks
        study = published_run(db, "analysis", name)
        content = gather_study(db, study) if study else queries.gather(db, name)
        return templates.get_template("study.html" if study else "report.html").render(
            content,
            versions=json.loads(content["run"]["versions"]),
            figures=figures,
            identifiers=identifiers,
            least_written=LEAST_PROBABILITY,
            most_findings=queries.MOST_FINDINGS,
        )


def _number(value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def _percent(share: float) -> str:
    """Rounding never turns nearly all into all, or few into none."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _remarks(pairs: list[queries.Row]) -> tuple[str, list[str]]:
    """The sentences of `reason` that all the pairs share, and each pair's others."""
    sentences = [re.findall(r"\S.*?(?:\.(?= |$)|$)", pair["reason"] or "") for pair in pairs]
    shared = [each for each in sentences[0] if len(pairs) > 2 and all(each in own for own in sentences)]
    return " ".join(shared), [" ".join(each for each in own if each not in shared) for own in sentences]


def _image(svg: str) -> str:
    # As an image, a plot can run no script and its ids cannot clash with another's.
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
