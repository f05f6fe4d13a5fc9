"""Fills the report's template."""

from __future__ import annotations

import json

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from omop_adapter.database import Database
from omop_adapter.progress import step
from omop_adapter.runs import published_run
from omop_adapter.write_back.findings import LEAST_PROBABILITY
from sequela.report import figures, formats, queries
from sequela.report.study import gather_study


def load_templates(*packages: str) -> Environment:
    """The templates of some packages, which may use the report's sections, figures and filters."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "sequela.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= formats.FILTERS
    templates.tests["with_own_ratio"] = formats.has_own_ratio
    templates.globals |= {
        "figures": figures,
        "least_written": LEAST_PROBABILITY,
        "likely": formats.LIKELY,
        "most_findings": queries.MOST_FINDINGS,
    }
    return templates


def render_report(db: Database, name: str, identifiers: bool) -> str:
    """The page. It loads nothing else, and without `identifiers` names no patient or date of care."""
    with step("Writing the report"):
        study = published_run(db, "analysis", name)
        content = gather_study(db, study) if study else queries.gather(db, name)
        templates = load_templates()
        if study and published_run(db, "adr", name) == study:
            section = templates.get_template("reactions.html")
            content["reactions"] = Markup(section.render(queries.gather(db, name), identifiers=identifiers))
        template = templates.get_template("study.html" if study else "report.html")
        versions = json.loads(content["run"]["versions"])
        return template.render(content, versions=versions, identifiers=identifiers)
