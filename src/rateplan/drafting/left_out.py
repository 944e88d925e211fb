"""Why a column should not be rated on."""

from itertools import permutations

import numpy as np

from rateplan.data import column_names as names
from rateplan.data.growth import growth
from rateplan.decimals import Array
from rateplan.drafting.claims import is_frequency, is_named_for_claims
from rateplan.drafting.columns import FEW_VALUES, DataColumn

MAX_LEVELS = 100  # of a plain term
MAX_CREDIBLE_LEVELS = 50_000  # of the code with the most
MAX_FURTHER_LEVELS = 2_000  # of the other long codes together, which a fit holds in a dense matrix
MIN_ROWS_OF_A_LEVEL = 3  # on average. A code with fewer names the risks, and does not class them
COMPARED_ROWS = 10_000  # columns are compared with each other on this many
AN_IDENTIFIER = "an identifier"
_BY_NAME = {
    names.COORDINATE: "a coordinate",
    names.PREDICTION: "another model's result",
    names.AFTER_THE_TERM: "known only after the term",
    names.SPLIT: "a split: see `holdout:` under `data`",
}


def reasons_against(
    columns: list[DataColumn], claimed: Array, exposure: DataColumn | None, *, is_large: bool
) -> dict[str, str]:
    """By column, the end of "NAME is ...". Those that are not listed may be rated on.

    A large table is fitted with smooth and credible terms, which take amounts as they are, and long codes.
    """
    reasons = {each.name: reason for each in columns if (reason := _reason_against(each, claimed, exposure))}
    for code in _too_long([each for each in columns if each.name not in reasons], is_large):
        reasons[code.name] = f"a code with {code.distinct:,} values: group them with `mapping:`"
    some = np.random.default_rng(0).permutation(len(claimed))[:COMPARED_ROWS]
    sample = {each.name: each.take(some) for each in columns if each.name not in reasons}
    for repeated, kept in permutations(reversed(sample.values()), 2):
        if reasons.keys().isdisjoint([repeated.name, kept.name]) and (reason := _repetition(repeated, kept, is_large)):
            reasons[repeated.name] = reason
    rest = [each for each in sample.values() if each.name not in reasons]
    for column in reversed(rest):
        others = [each for each in rest if each is not column and each.name not in reasons]
        others = [each for each in others if each.is_measure or each.distinct <= MAX_LEVELS]
        if _is_priced_from(column, others, exposure.take(some) if exposure else None):
            reasons[column.name] = "worked out from the other columns, as a premium is"
    return {each.name: reasons[each.name] for each in columns if each.name in reasons}


def is_period(column: DataColumn) -> bool:
    """Whether it says when the experience was, as an accident year does and a model year does not."""
    if not 2 <= column.distinct <= 40 or column.is_named(names.YEAR_OF_THE_RISK) or (column.codes < 0).any():
        return False
    return column.is_named(names.PERIOD) or (
        column.holds_years and column.is_named(names.YEAR) and column.distinct <= 15
    )


def _reason_against(column: DataColumn, claimed: Array, exposure: DataColumn | None) -> str | None:
    if column.distinct == 0:
        return "empty"
    if column.distinct == 1 and (column.codes >= 0).all():
        return "the same in every row"
    if _is_identifier(column):
        return AN_IDENTIFIER
    is_rate = column.is_numeric and column.distinct > FEW_VALUES and is_frequency(column)
    if is_rate or _gives_claims_away(column, claimed, exposure):
        return "known only after the claims"
    # Text that varies among the rows without claims is no detail of a claim, whatever its name: `loss_control`.
    if is_named_for_claims(column) and (column.is_numeric or claimed.mean() > 0.5):
        return "known only after the claims, by its name"
    if column.is_named(names.OF_A_CLAIM) and claimed.mean() > 0.95:
        return "a detail of the claim"
    if is_premium(column):
        return "a premium, which follows from the rates"
    if column.is_date or (column.is_named(names.DATE) and column.distinct > FEW_VALUES):
        return "a date: for an age, see `from:`"
    if is_period(column) or column.is_named(names.PERIOD):
        return "a period"
    if column.is_numeric and (column.is_named(names.EXPOSURE) or (exposure and _moves_with(column, exposure))):
        return "a measure of volume, like the exposure"
    return next((reason for pattern, reason in _BY_NAME.items() if column.is_named(pattern)), None)


def _too_long(columns: list[DataColumn], is_large: bool) -> list[DataColumn]:
    """The codes that have more levels than the models can fit."""
    codes = [each for each in columns if not each.is_measure and each.distinct > MAX_LEVELS]
    if not is_large:
        return codes
    classing = [
        each
        for each in codes
        if each.distinct <= min(MAX_CREDIBLE_LEVELS, len(each.codes) / MIN_ROWS_OF_A_LEVEL)
        and not each.is_named(r"\b(household( id)?|(insured|customer|client) name|ref|address|vin|plate)$")
    ]
    classing.sort(key=lambda each: each.distinct)
    totals = np.cumsum([each.distinct for each in classing[:-1]])
    kept = [*classing[: np.count_nonzero(totals <= MAX_FURTHER_LEVELS)], *classing[-1:]]
    return [each for each in codes if each not in kept]


def _is_identifier(column: DataColumn) -> bool:
    rows = len(column.codes)
    if column.is_named(names.IDENTIFIER) and (
        column.distinct > min(FEW_VALUES, rows - 1) or column.is_named(r"(id|num\w*|no)$")
    ):
        return True
    if column.distinct <= 2 * FEW_VALUES:
        return False
    if not column.is_numeric:
        return column.distinct > 0.9 * rows and not column.is_date
    if not column.is_whole or column.is_named(names.SIZE):
        return False
    span = np.ptp(column.values)
    is_row_number = column.distinct == rows and (span < 2 * rows or bool((np.diff(column.codes) > 0).all()))
    is_serial_number = column.values.min() >= 100_000 and span < column.values.min() / 2 and (column.values % 10).any()
    return bool(is_row_number or is_serial_number) and not column.is_named(names.DATE, names.PREMIUM)


def _gives_claims_away(column: DataColumn, claimed: Array, exposure: DataColumn | None) -> bool:
    """Whether the usual value of rows without claims hardly ever comes with one, as with an adjuster's name."""
    if claimed.all():
        return False
    is_usual = column.codes == np.bincount(column.codes[~claimed] + 1).argmax() - 1
    share = is_usual[~claimed].mean()
    actual = np.count_nonzero(is_usual & claimed)
    if share == 1 and actual == 0 and np.count_nonzero(~claimed) >= 3:
        return column.distinct > FEW_VALUES or len(claimed) > 100
    unusual = np.count_nonzero(~is_usual)
    if share > 0.99 and claimed.mean() < 0.5 and unusual >= 20 and claimed[~is_usual].mean() > 0.95:
        return True  # it tells of some of the claims, such as one coverage's
    weights = np.fmax(exposure.numbers, 0) if exposure else None
    expected = np.average(is_usual, weights=weights) * claimed.sum()
    return bool(share > 0.2 and expected >= 15 and actual < expected / 50)


def is_premium(column: DataColumn) -> bool:
    """A premium's class, or how often it is paid, has few values and small ones."""
    if not (column.is_named(names.PREMIUM) and column.is_quantity):
        return False
    is_of_the_risk = column.is_named(r"veh|\bcar\b|purchase|list|catalog|house|home|crime|employ|interest|class|group")
    return not is_of_the_risk and (column.distinct > FEW_VALUES or column.typical > 20)


def _moves_with(column: DataColumn, exposure: DataColumn) -> bool:
    """Whether it is the exposure in other units, its log, or a total that grows with it."""
    if column.distinct <= FEW_VALUES and column.distinct != exposure.distinct:
        return False
    filled = np.flatnonzero((column.codes >= 0) & exposure.positive)
    some = filled[:: 1 + len(filled) // COMPARED_ROWS]
    ranks = column.codes[some]
    exposure_ranks = exposure.codes[some]
    if growth(exposure.values[exposure_ranks], column.values[ranks]).explained > 0.5:
        return True
    if len(ranks) < 5 or not (np.ptp(ranks) and np.ptp(exposure_ranks)):
        return False
    return bool(np.corrcoef(ranks, exposure_ranks)[0, 1] > 0.9)


def _repetition(column: DataColumn, other: DataColumn, is_large: bool) -> str | None:
    """How the column repeats the other, so that a model could not tell their effects apart."""
    if column.is_measure and other.is_measure:
        filled = (column.codes >= 0) & (other.codes >= 0)
        if filled.mean() < 0.5 or not (np.ptp(column.codes[filled]) and np.ptp(other.codes[filled])):
            return None
        correlation = np.corrcoef(column.codes[filled], other.codes[filled])[0, 1]
        return f"nearly the same as {other.name}" if abs(correlation) > 0.98 else None
    if column.is_measure:
        is_banded = not is_large and other.distinct > 2 and _cuts(other, column)
        return f"in bands already, as {other.name}" if is_banded else None
    if other.is_measure:
        is_spare = column.distinct == 2 or (is_large and column.distinct <= MAX_LEVELS)
        return f"a cut of {other.name}" if is_spare and _cuts(column, other) else None
    if column.distinct > other.distinct or len(column.codes) < 2 * other.distinct:
        return None
    if is_large and other.distinct > max(column.distinct, FEW_VALUES):
        return None  # credible levels are shrunk toward their group
    level_of = np.empty(other.distinct + 1, dtype=int)
    level_of[other.codes] = column.codes
    if column.distinct < 2 or not np.array_equal(level_of[other.codes], column.codes):
        return None
    return f"the same as {other.name}" if column.distinct == other.distinct else f"a grouping of {other.name}"


def _cuts(levels: DataColumn, amounts: DataColumn) -> bool:
    """Whether each level holds one stretch of the amounts."""
    if len(levels.codes) < 5 * levels.distinct or (amounts.codes < 0).mean() > 0.5:
        return False
    if np.bincount(levels.codes + 1).max() >= 0.95 * len(levels.codes):
        return False
    in_order = levels.codes[np.lexsort((levels.codes, amounts.codes))]
    changes = np.count_nonzero(np.diff(in_order))
    return bool(changes < 2 * levels.distinct - 2)  # with some slack, for a value that lies on an edge


def _is_priced_from(column: DataColumn, others: list[DataColumn], exposure: DataColumn | None) -> bool:
    """Whether it is money that is very nearly a product of factors for the other columns."""
    if not (column.is_measure and column.positive.all() and column.typical > 20) or column.is_named(names.SIZE):
        return False
    rows = slice(2_000)
    logs = np.log(column.numbers[rows])
    design = [np.ones(len(logs))]
    if exposure:
        design.append(np.log(np.fmax(exposure.numbers[rows], 1e-9)))
    if len(others) > 30 or np.ptp(logs) < np.log(2):
        return False
    for other in others:
        codes = other.codes[rows].astype(int)
        levels = codes * 10 // other.distinct if other.is_measure else codes
        design += [levels == level for level in np.unique(levels)[1:]]
        if other.is_measure:
            if np.ptp(codes) and abs(np.corrcoef(codes, logs)[0, 1]) > 0.9:
                return False  # two measures of one thing, such as weight and power
            design.append(codes / other.distinct)
    if len(others) < 2 or len(design) > len(logs) / 4:
        return False
    matrix = np.column_stack(design)
    residuals = logs - matrix @ np.linalg.lstsq(matrix, logs, rcond=None)[0]
    return bool(residuals.var() < 0.02 * logs.var())
