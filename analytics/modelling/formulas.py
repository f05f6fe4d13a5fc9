"""Model formulas that cannot run code.

patsy and formulaic evaluate the terms of a formula as Python. They never get the user's text: it is parsed,
each term is checked against a short list of what is allowed, and the formula is written anew from the terms.
"""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from formulaic import Formula as ParsedFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser

from omop_adapter.errors import InputError

MATHS = ("log", "log2", "log10", "exp")
_FUNCTIONS = (
    *("C", "I", "Treatment", "bs", "cr", "center", "standardize", *MATHS),
    *(f"np.{name}" for name in (*MATHS, "log1p", "sqrt", "abs", "minimum", "maximum")),
)
_KEYWORDS = ("df", "degree", "knots", "levels", "reference", "constraints", "lower_bound", "upper_bound")
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.BitAnd, ast.BitOr)
_QUOTED = re.compile(r"`([^`]+)`")
_MOST_CHARACTERS, _MOST_TERMS, _MOST_DEGREES, _MOST_NODES = 20_000, 5_000, 30, 200


@dataclass(frozen=True)
class _Factor:
    """One column, or an expression of columns that has passed the check."""

    columns: tuple[str, ...]
    code: str | None = None
    is_condition: bool = False

    def for_patsy(self) -> str:
        return self.code or ast.unparse(_reference(self.columns[0]))

    def for_formulaic(self) -> str:
        return self.code or f"`{self.columns[0]}`"


@dataclass(frozen=True)
class Formula:
    """A checked formula. Make one with `parse_formula` or `Formula.of`."""

    outcome: _Factor | None
    terms: tuple[tuple[_Factor, ...], ...]
    has_intercept: bool = True

    @classmethod
    def of(cls, names: Iterable[str]) -> Formula:
        """The sum of these columns."""
        return cls(None, tuple((_Factor((name,)),) for name in names))

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for each in term for name in each.columns))

    @property
    def outcomes(self) -> list[str]:
        return list(self.outcome.columns) if self.outcome else []

    @property
    def is_plain(self) -> bool:
        """Whether it only adds up columns."""
        return all(len(term) == 1 and term[0].code is None for term in self.terms)

    def without(self, names: Iterable[str]) -> Formula:
        """The formula without the terms that use any of these columns."""
        unwanted = set(names)
        kept = [term for term in self.terms if all(unwanted.isdisjoint(each.columns) for each in term)]
        return Formula(self.outcome, tuple(kept), self.has_intercept)

    def for_patsy(self) -> str:
        assert self.outcome is not None
        # patsy would make two columns of a condition, and statsmodels would model the first: False.
        outcome = f"I({self.outcome.code} * 1)" if self.outcome.is_condition else self.outcome.for_patsy()
        return f"{outcome} ~ {self._covariates_text(_Factor.for_patsy)}"

    def for_formulaic(self) -> str:
        text = self._covariates_text(_Factor.for_formulaic)
        # formulaic pastes the text of a call between double quotes and parses that, so a quote could end it.
        has_quote = any('"' in (each.code or "") for term in self.terms for each in term)
        if has_quote or set(_parse(text).terms) != set(self.terms):
            raise InputError(
                "A name has a backtick, or is inside a function and has a quote or bracket. Rename it."
            )
        return text

    def _covariates_text(self, write: Callable[[_Factor], str]) -> str:
        terms = [":".join(map(write, term)) for term in self.terms]
        return " + ".join((terms or ["1"]) if self.has_intercept else ["0", *terms])


def parse_formula(text: str, *, with_outcome: bool = False) -> Formula:
    """Check a formula such as `y ~ age + C(ward)`, or its right side alone."""
    if not isinstance(text, str) or len(text) > _MOST_CHARACTERS:
        raise InputError(
            f"A formula is a text of up to {_MOST_CHARACTERS:,} characters, as in 'y ~ age + sex'."
        )
    formula = _parse(text)
    if with_outcome and formula.outcome is None:
        raise InputError(f"The formula {text!r} needs an outcome, as in 'y ~ age + sex'.")
    if formula.outcome and not with_outcome:
        raise InputError(
            f"The formula {text!r} must list only covariates, as in 'age + sex', with no outcome."
        )
    return formula


def _parse(text: str) -> Formula:
    if "\\" in text:
        raise InputError("A formula cannot hold a backslash. Rename the column or label that has one.")
    aliases = {name: f"_quoted_{at}_" for at, name in enumerate(dict.fromkeys(_QUOTED.findall(text)))}
    plain, names = (
        _QUOTED.sub(lambda match: aliases[match[1]], text),
        {at: name for name, at in aliases.items()},
    )
    try:
        _require_small(plain)
        parsed: Any = ParsedFormula(plain)
        outcome = None
        if hasattr(parsed, "lhs"):
            ((outcome,),) = ([_check(each, names) for each in term.factors] for term in parsed.lhs)
            parsed = parsed.rhs
        terms = [tuple(_check(each, names) for each in term.factors) for term in parsed if term.degree]
        return Formula(outcome, tuple(terms), len(terms) < len(parsed))
    except (FormulaicError, SyntaxError, ValueError, AttributeError, LookupError, RecursionError) as error:
        reason = str(error).partition("\n")[0] if isinstance(error, FormulaicError) else ""
        raise InputError(
            f"The formula {text[:200]!r} cannot be read. {reason} Write it like 'y ~ age + C(ward)', "
            "with backticks around a name that has spaces or signs."
        ) from error


def _require_small(text: str) -> None:
    """Products and powers of sums multiply out, so their size is bounded before they are."""

    def size(node: Any) -> int:
        if not hasattr(node, "operator"):
            return 1
        sizes, symbol = [size(each) for each in node.args], node.operator.symbol
        if symbol in ("**", "^"):
            total = max(sizes[0], 2) ** min(int(node.args[1].token), _MOST_DEGREES)
        elif symbol in ("*", ":", "/", "in"):
            total = sizes[0] * sizes[1] + sum(sizes) * (symbol != ":")
        else:
            total = sum(sizes)
        if total > _MOST_TERMS:
            raise InputError(f"The formula multiplies out to more than {_MOST_TERMS:,} terms.")
        return total

    if re.search(r"[*^:/%]", text):
        size(DefaultFormulaParser().get_ast(text))


def _check(factor: Any, names: dict[str, str]) -> _Factor:
    if factor.eval_method.value == "lookup":
        return _Factor((names.get(factor.expr, factor.expr),))
    checker = _Checker(factor.expr, names)
    tree = ast.parse(factor.expr, mode="eval")
    if sum(1 for _ in ast.walk(tree)) > _MOST_NODES:
        raise checker.refusal()
    body = checker.value(tree.body)
    if not checker.columns:
        raise checker.refusal()
    if isinstance(body, ast.Name) or (isinstance(body, ast.Call) and ast.unparse(body.func) == "Q"):
        return _Factor((checker.columns[0],))
    code = ast.unparse(body) if isinstance(body, ast.Call) else f"I({ast.unparse(body)})"
    is_condition = any(isinstance(node, ast.Compare) for node in ast.walk(body))
    return _Factor(tuple(dict.fromkeys(checker.columns)), code, is_condition)


def _reference(name: str) -> ast.expr:
    if name.isidentifier() and name.isascii() and not keyword.iskeyword(name):
        return ast.Name(name)
    return ast.Call(ast.Name("Q"), [ast.Constant(name)], [])


class _Checker:
    """Rebuilds an expression from the allowed kinds of node, and notes the columns that it reads."""

    def __init__(self, text: str, quoted_names: dict[str, str]) -> None:
        self.text, self.quoted_names = text, quoted_names
        self.columns: list[str] = []

    def refusal(self) -> InputError:
        return InputError(
            f"The term {self.text[:200]!r} is not allowed in a formula. A term may use columns, arithmetic, "
            f"comparisons and {', '.join(_FUNCTIONS)}, with up to {_MOST_DEGREES} degrees of freedom."
        )

    def value(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Name(name):
                return self._column(self.quoted_names.get(name, name))
            case ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []):
                return self._column(name)
            case ast.Constant(int() | float()):
                return node
            case ast.UnaryOp(ast.USub() | ast.Invert() as operator, operand):
                return ast.UnaryOp(operator, self.value(operand))
            case ast.BinOp(left, operator, right) if isinstance(operator, _ARITHMETIC):
                known = len(self.columns)
                result = ast.BinOp(self.value(left), operator, self.value(right))
                # A power of plain numbers, such as 9**9**9, is exact and may never finish.
                if isinstance(operator, ast.Pow) and len(self.columns) == known:
                    raise self.refusal()
                return result
            case ast.Compare(left, [comparison], [right]):
                return ast.Compare(self.value(left), [comparison], [self._argument(right)])
            case ast.Call(function, arguments, options) if ast.unparse(function) in _FUNCTIONS:
                return self._call(function, arguments, options)
        raise self.refusal()

    def _call(self, function: ast.expr, arguments: list[ast.expr], options: list[ast.keyword]) -> ast.expr:
        name = ast.unparse(function)
        sizes = [each.value for each in options if each.arg in ("df", "degree")]
        sizes += arguments[1:] if name in ("bs", "cr") else []
        if any(each.arg not in _KEYWORDS for each in options) or not all(map(_is_small_count, sizes)):
            raise self.refusal()
        checked = [ast.keyword(each.arg, self._argument(each.value)) for each in options]
        first = self._argument if name == "Treatment" else self.value
        return ast.Call(function, [*map(first, arguments[:1]), *map(self._argument, arguments[1:])], checked)

    def _argument(self, node: ast.expr) -> ast.expr:
        """Labels and lists may be handed to a function, but not multiplied."""
        match node:
            case ast.Constant(str(label)) if "`" not in label:
                return node
            case ast.List(items) | ast.Tuple(items):
                return ast.List([self._argument(each) for each in items])
        return self.value(node)

    def _column(self, name: str) -> ast.expr:
        if "`" in name:
            raise self.refusal()
        self.columns.append(name)
        return _reference(name)


def _is_small_count(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int) and node.value <= _MOST_DEGREES
