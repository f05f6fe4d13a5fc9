"""Causal graphs, and dowhy's reading of what they require of an analysis."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import networkx as nx

from analytics.data import unknown_name
from analytics.data.checks import listed
from omop_adapter.errors import InputError

_MOST_CHARACTERS = 100_000


class Identified(NamedTuple):
    """What to adjust for (None if no set of measured variables would do), and the valid instruments."""

    adjustment: list[str] | None
    instruments: list[str]


def read_graph(graph: Any, measured: Iterable[str], unobserved: Iterable[str]) -> nx.DiGraph:
    """A networkx graph, (cause, effect) pairs, or DOT text such as "age -> drug; drug -> stay"."""
    try:
        edges = _dot_edges(graph) if isinstance(graph, str) else graph
        read = nx.DiGraph(list(edges.edges() if isinstance(edges, nx.DiGraph) else map(_pair, edges)))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            'The graph must be a DiGraph, (cause, effect) pairs, or arrows as in "age -> drug; drug -> stay".'
        ) from error
    known = {*measured, *unobserved}
    # Taking an unknown name for an unmeasured variable would let a typing slip change the analysis.
    for name in read:
        if name not in known:
            raise InputError(
                f"{unknown_name('column', name, known)} If it was not measured, list it in unobserved=."
            )
    if not nx.is_directed_acyclic_graph(read):
        raise InputError(f"The graph has a cycle through {listed(edge[0] for edge in nx.find_cycle(read))}.")
    return read


def _pair(edge: Any) -> tuple[str, str]:
    if isinstance(edge, str):
        raise TypeError
    cause, effect = edge
    return cause, effect


def _dot_edges(text: str) -> nx.DiGraph:
    from pydot.dot_parser import graphparser
    from pyparsing import ParseException

    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"The text of a graph may have up to {_MOST_CHARACTERS:,} characters.")
    whole = text if text.lstrip().startswith(("digraph", "strict digraph")) else f"digraph {{\n{text}\n}}"
    try:
        (parsed,) = graphparser.parse_string(whole, parse_all=True)
    except ParseException as error:
        raise ValueError from error
    if "--" in re.sub(r'"[^"]*"', "", text) or parsed.get_subgraphs():
        raise ValueError
    return nx.DiGraph(nx.nx_pydot.from_pydot(parsed))


def require_path(graph: nx.DiGraph, measured: list[str], treatment: str, outcome: str) -> None:
    for name in (treatment, outcome):
        if name not in measured:
            raise unknown_name("measured node of the graph", name, measured)
    if not nx.has_path(graph, treatment, outcome):
        raise InputError(
            f"The graph has no path from {treatment!r} to {outcome!r}, so it rules out any effect."
        )


def identify(graph: nx.DiGraph, measured: list[str], treatment: str, outcome: str) -> Identified:
    """dowhy's complete adjustment criterion. Its default search tries every subset, and is slow."""
    from dowhy.causal_identifier.auto_identifier import identify_generalized_adjustment_set
    from dowhy.graph import get_instruments

    question = graph, [treatment], [outcome]
    sets = identify_generalized_adjustment_set(*question, measured)
    adjustment = sorted(sets[0].get_adjustment_variables()) if sets else None
    return Identified(adjustment, sorted(set(get_instruments(*question)) & set(measured)))
