"""One range for a segment that names the same amount twice, once in each plan's bands."""

from dataclasses import replace
from itertools import combinations

from rateplan.formulas.parser import parse
from rateplan.formulas.tree import names_in
from rateplan.plan.plan import Plan
from rateplan.segments.criteria import Criterion, Segment
from rateplan.tables.variables import Banded, Categorical, Continuous, Variable, Variables


def with_ranges_joined(segment: Segment, variables: Variables, plans: list[Plan]) -> tuple[Segment, Variables]:
    """The segment, and variables that label it. Ages 16 to 79, and 75 and over in the current bands, are 75 to 79."""
    for first, second in combinations(segment, 2):
        pair = (variables[first.variable], variables[second.variable])
        if not _are_one_amount(*pair, plans):
            continue
        ranges = [_range(first, pair[0]), _range(second, pair[1])]
        low = max(each[0] for each in ranges)
        high = min(each[1] for each in ranges)
        if low >= high:
            continue
        variable = _with_the_edges_of_both(*pair)
        if isinstance(variable, Banded):
            low = variable.edges.index(low)
            high = variable.tops.index(high) + 1
        joined = tuple(Criterion(first.variable, low, high) if each == first else each for each in segment)
        rest = tuple(each for each in joined if each != second)
        return with_ranges_joined(rest, {**variables, first.variable: variable}, plans)
    return segment, variables


def _are_one_amount(first: Variable, second: Variable, plans: list[Plan]) -> bool:
    """Whether both cut the same amount in the same way. A formula that reads a lookup may give each plan its own."""
    if isinstance(first, Categorical) or isinstance(second, Categorical):
        return False
    if getattr(first, "closed", "left") != getattr(second, "closed", "left"):
        return False
    if any(getattr(first, fact) != getattr(second, fact) for fact in ("columns", "formula", "mapping", "missing")):
        return False
    names = names_in(parse(first.formula)) if first.formula else ()
    return all(_is_read_alike(name, plans) for name in names)


def _is_read_alike(name: str, plans: list[Plan]) -> bool:
    """Whether it is an input that every plan takes from the same column."""
    inputs = [plan.inputs.get(name) for plan in plans]
    return None not in inputs and len({(each.column, each.missing) for each in inputs if each}) == 1


def _range(criterion: Criterion, variable: Variable) -> tuple[float, float]:
    """In amounts. That of a named level, such as N/A, is empty."""
    if not isinstance(variable, Banded):
        return criterion.low, criterion.high
    if criterion.high > len(variable.bands):
        return 0, 0
    return variable.edges[int(criterion.low)], variable.tops[int(criterion.high) - 1]


def _with_the_edges_of_both(first: Variable, second: Variable) -> Variable:
    """Under the first one's title. An amount that is not banded can be cut at any edge already."""
    if not (isinstance(first, Banded) and isinstance(second, Banded)):
        return first if isinstance(first, Continuous) else replace(second, title=first.title)
    ending = min(first, second, key=lambda each: each.tops[-1])
    by_edge = dict(zip((*second.edges, *first.edges), (*second.bands, *first.bands), strict=True))
    bands = tuple(by_edge[edge] for edge in sorted(by_edge) if edge < ending.tops[-1])
    whole = first.counts_whole and second.counts_whole
    return replace(ending, title=first.title, levels=bands, named=(), labels={}, whole=whole)
