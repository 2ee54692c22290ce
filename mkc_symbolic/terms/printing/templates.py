"""The printed form of each kind of term and proposition: a LaTeX template, and one for text."""

import re
from functools import singledispatch

from sympy import Basic, Expr, Mod
from sympy.core.function import AppliedUndef

from ..binder import Binder, free
from ..conversion import unfold
from ..nodes import Coord, Delta, Deriv, Int, Lim, Named
from ..propositions import (
    AlmostAll,
    Dominated,
    In,
    Integrable,
    NonNegative,
    NonZero,
    Positive,
    Quantifier,
    Relation,
    Smooth,
    Splits,
)
from ..spaces import Axis, Between, BothSides, Euclidean, Line, Points, Space, Steps
from .brackets import with_brackets
from .orientation import as_written
from .printers import Style, Text, bound_by, bracketed, is_tall, listed, mentioned, snug, visible


@singledispatch
def form(term: Basic, style: Style) -> str:
    return style.name(type(term).__name__) + style.bracket(listed(style, term.args))


_COORDINATE = "{#1}_{#2}", "#1[#2]"
_TEMPLATES = {
    Euclidean: (r"\mathbb{R}^{#1}", "ℝ^#1"),
    In: (r"#1 \in #2", "#1 ∈ #2"),
    Positive: ("#1 > 0", "#1 > 0"),
    NonNegative: (r"#1 \ge 0", "#1 ≥ 0"),
    NonZero: (r"#1 \ne 0", "#1 ≠ 0"),
    Smooth: (r"#1 \text{ exists}", "#1 exists"),
    Dominated: (r"#1 \text{ is dominated under its integral}", "#1 is dominated under its integral"),
}
for _kind in _TEMPLATES:
    form.register(_kind, lambda term, style, kind=_kind: style.fill(*_TEMPLATES[kind], *term.args))


@form.register
def _(delta: Delta, style: Style) -> str:
    return snug(style.fill(r"\mathbf{1}\left[#1 = #2\right]", "1[#1 = #2]", *delta.args))


@form.register
def _(coordinate: Coord, style: Style) -> str:
    point, index = coordinate.args
    is_compound = point.is_Add or point.is_Mul or point.is_Pow or isinstance(point, Binder)
    return style.fill(*_COORDINATE, style.bracket(style._print(point)) if is_compound else point, index)


@form.register
def _(space: Space, style: Style) -> str:
    name = style.name(space.name)
    return style.fill("{#1}_{#2}", "#1(#2)", name, listed(style, space.indices)) if space.indices else name


@form.register
def _(space: Between, style: Style) -> str:
    return style.pick(r"\mathbb{R}", "ℝ") if space == Line else style.bracket(listed(style, space.args))


@form.register
def _(space: Steps, style: Style) -> str:
    dots, (lo, hi) = style.pick(r"\dots", "…"), space.args
    if lo.is_infinite and hi.is_infinite:
        return style.pick(r"\mathbb{Z}", "ℤ")
    if hi - lo in (0, 1, 2):
        return form(Points(*(lo + step for step in range(hi - lo + 1))), style)
    parts = (lo, lo + 1, dots) if hi.is_infinite else (dots, hi - 1, hi) if lo.is_infinite else (lo, dots, hi)
    return style.fill(r"\{#1, #2, #3\}", "{#1, #2, #3}", *parts)


@form.register
def _(space: Points, style: Style) -> str:
    return style.fill(r"\{#1\}", "{#1}", listed(style, space.args))


@form.register
def _(integral: Int, style: Style) -> str:
    space = integral.space
    has_ends = isinstance(space, Steps | Between) and space != Line
    ends = [style._print(end) for end in (space.args if has_ends else [space])]
    with style.binding(integral) as var:
        body = style.operand(integral.body)
    if isinstance(space, Steps):
        return style.fill(r"\sum_{#2=#3}^{#4} #1", "Σ_{#2=#3..#4} #1", body, var, *ends)
    if space.is_counting:
        return style.fill(r"\sum_{#2 \in #3} #1", "Σ_{#2 ∈ #3} #1", body, var, *ends)
    if has_ends:
        return style.fill(r"\int_{#3}^{#4} #1 \,d#2", "∫_{#3..#4} #1 d#2", body, var, *ends)
    return style.fill(r"\int_{#3} #1 \,d#2", "∫_#3 #1 d#2", body, var, *ends)


def _side(term: Deriv | Lim, style: Style) -> str:
    side = 0 if term.point.is_infinite else getattr(term.direction, "side", 0)
    return style.pick(*{0: ("", ""), 1: ("^{+}", "⁺"), -1: ("^{-}", "⁻")}[side])


@form.register
def _(slope: Deriv, style: Style) -> str:
    body, point, side, order = slope.body, slope.point, _side(slope, style), 1
    while isinstance(body, Deriv) and body.direction == slope.direction and body.point == slope.var:
        if body.var != slope.var and slope.var in free(body.body):
            break
        body, order = body.at(slope.var), order + 1
    in_place = point.is_Symbol and point not in style.hidden and point not in visible(body) - {slope.var}
    at = style._print(point)
    is_plain = isinstance(body, AppliedUndef) and body.args == (slope.var,) and slope.direction == BothSides
    if is_plain and not in_place and (name := style.primed(body.name, order)):
        return style.name(name) + style.bracket(at)
    with style.binding(slope, style.name_of(point) if in_place else None) as var:
        is_product = body.is_Mul or isinstance(body, Mod) or (body.is_Pow and body.exp.is_Rational and body.exp < 0)
        operand = style.bracket(style._print(body)) if is_product else style.operand(body)
    power = "" if order == 1 else style.pick(f"^{{{order}}}", "²" if order == 2 else f"^{order}")
    if isinstance(slope.direction, Axis):
        axis = style._print(slope.direction.index)
        if len({part.args[0] for part in unfold(body).atoms(Coord)} & visible(body)) > 1:
            axis = style.fill(*_COORDINATE, var, axis)
        printed = style.fill(r"\partial_{#2}#3 #1", "∂#3_#2 #1", operand, axis, power)
    elif visible(body) <= {slope.var} and not style.hidden:
        printed = style.fill(r"\frac{d#3}{d{#2}#3} #1", "d#3/d#2#3 #1", operand, var, power)
    else:
        printed = style.fill(r"\partial_{#2}#3 #1", "∂#3_#2 #1", operand, var, power)
    if in_place and not side:
        return printed
    return style.fill(r"\left.#1\right\vert_{#2={#3}#4}", "[#1]_{#2=#3#4}", printed, var, at, side)


@form.register
def _(limit: Lim, style: Style) -> str:
    point, side = style._print(limit.point), _side(limit, style)
    with style.binding(limit) as var:
        return style.fill(r"\lim_{#2 \to {#3}#4} #1", "lim_{#2→#3#4} #1", style.operand(limit.body), var, point, side)


@form.register
def _(named: Named, style: Style) -> str:
    bound, before, printed = bound_by(named), style.hidden, []
    if bound and style.renamed.keys() & visible(named.body).difference(*map(visible, named.shown)):
        return style.operand(named.body)  # the notation would hide that its range depends on a bound variable
    taken, style.taken = style.taken, style.taken | {symbol.name for symbol in bound}
    for slot, part in enumerate(named.shown, 1):
        # KL(p ‖ q) and E_p leave out the variable that they bind; an integrand in square brackets keeps it.
        is_integrand = f"[#{slot}]" in named.text_template
        style.hidden = before | bound if not is_integrand and _can_hide(part, bound) else before - bound
        printed.append(style._print(part))
    style.hidden, style.taken = before, taken
    sized = with_brackets(named.latex_template, named.shown, printed, r"\left(%s\right)")
    if any(map(is_tall, printed)):
        sized = re.sub(r"(?<!\\left)\((#\d[^()]*)(?<!\\right)\)$", r"\\left(\1\\right)", sized)
    filled = style.fill(sized, with_brackets(named.text_template, named.shown, printed, "(%s)"), *printed)
    filled = re.sub(r"^E_\{(\w)\}", r"E_\1", filled)
    return re.sub(r"(\\left)?\((\\cdot|·)(, ?(\\cdot|·))*(\\right)?\)$", "", snug(filled))


def _can_hide(term: Basic, bound: frozenset[Expr]) -> bool:
    """Whether the bound variables occur only as arguments, and a dot could stand for them without ambiguity."""
    if mentioned(term).isdisjoint(bound):
        return True
    if not isinstance(term, AppliedUndef | Named):
        return (term.is_Add or term.is_Mul or term.is_Pow) and all(_can_hide(part, bound) for part in term.args)
    parts = term.shown if isinstance(term, Named) else term.args
    slots = [slot for slot, part in enumerate(parts, 1) if not mentioned(part).isdisjoint(bound)]
    if not bound.issuperset(parts[slot - 1] for slot in slots):
        return False
    if isinstance(term, AppliedUndef):
        is_whole = len(slots) == len(bracketed(term)) and not getattr(term, "given", 0)
        return slots[-1] <= len(bracketed(term)) and (len(slots) == 1 or is_whole)
    template, whole = term.text_template, f"({', '.join(f'#{slot}' for slot in slots)})"
    if template.endswith(whole):  # without its argument, the marginal p(a) would read as p itself
        inner = {Text(call).doprint(call).partition("(")[0] for call in term.body.atoms(AppliedUndef)}
        return template.removesuffix(whole) not in inner
    return len(slots) == 1 and f"(#{slots[0]}" in template


RELATIONS = {"=": ("=", "="), ">=": (r"\ge", "≥"), ">": (">", ">"), "<=": (r"\le", "≤"), "<": ("<", "<")}


@form.register
def _(relation: Relation, style: Style) -> str:
    lhs, symbol, rhs = as_written(relation)
    return style.fill("#1 #2 #3", "#1 #2 #3", lhs, style.pick(*RELATIONS[symbol]), rhs)


def lead_in(statement: Quantifier, outer: Quantifier | None) -> str:
    """The words before a quantifier's range: for all x ∈ X, y ∈ Y and almost all z ∈ Z."""
    if type(statement) is type(outer) and not isinstance(statement, AlmostAll):
        return ", "
    return (" and " if outer is not None else " for ") + ("almost all " if isinstance(statement, AlmostAll) else "all ")


@form.register
def _(statement: Quantifier, style: Style, outer: Quantifier | None = None, ranges: str = "") -> str:
    space = style._print(statement.space)
    with style.binding(statement) as var:
        ranges += style.words(lead_in(statement, outer)) + style.fill(r"#1 \in #2", "#1 ∈ #2", var, space)
        if isinstance(statement.body, Quantifier):
            return form(statement.body, style, statement, ranges)  # type: ignore[call-arg]
        return style.fill(r"#1 \quad #2", "#1#2", statement.body, ranges)


@form.register
def _(statement: Integrable, style: Style) -> str:
    is_series = isinstance(statement.term, Int) and statement.term.space.is_counting
    return style._print(statement.term) + style.words(" converges absolutely" if is_series else " is finite")


@form.register
def _(statement: Splits, style: Style) -> str:
    outer, inner = statement.frame, statement.frame.body
    parts = statement.whole, inner.body, outer.var, outer.space, inner.var, inner.space
    if inner.body == inner.var:
        words = "#1{ is the disjoint union of }#6{ over }#3 ∈ #4"
    else:
        words = "{each point of }#1{ is }#2{ for just one }#3 ∈ #4{ and }#5 ∈ #6"
    return style.fill(words.replace("{", r"\text{").replace("∈", r"\in"), re.sub("[{}]", "", words), *parts)
