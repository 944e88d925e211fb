"""Finding a spec's holdout, and its policies, in the data."""

from rateplan.data.holdout import Grouping, why_by_is_needed
from rateplan.decimals import Array
from rateplan.errors import InputError, listing
from rateplan.files.rows import Rows
from rateplan.spec.holdout import HoldoutSpec
from rateplan.spec.schema import Spec


def split_columns(spec: Spec) -> list[str]:
    """The columns that `policy`, `holdout` and `folds` read."""
    holdout = spec.data and spec.data.holdout
    grouping = _stated_grouping(spec)
    return [*(holdout.where.columns if holdout and holdout.where else ()), *(grouping.by if grouping else ())]


def split(spec: Spec, rows: Rows) -> tuple[Array | None, Grouping | None]:
    """The rows of the holdout, and how rows make policies: as `data` says or else, if it can, as in the book."""
    assert spec.data
    holdout = spec.data.holdout
    grouping = _stated_grouping(spec)
    if grouping is None and spec.book and spec.book.policy and rows.has(spec.book.policy):
        grouping = Grouping.of([spec.book.policy])
    if spec.data.folds and not spec.fitted:
        raise InputError(
            f"{spec.place('data', 'folds')}: no model is fitted here, so none can be fitted again. Leave it out."
        )
    if spec.data.folds and grouping is None:
        example = f"`folds: {{count: {spec.data.folds.count}, by: policy_id}}`"
        raise InputError(f"{spec.place('data', 'folds')}: {why_by_is_needed(example)}")
    return (_held_out(holdout, rows, grouping, spec.place("data", "holdout")) if holdout else None), grouping


def _stated_grouping(spec: Spec) -> Grouping | None:
    data = spec.data
    assert data
    named = {"policy": data.policy, "holdout": data.holdout and data.holdout.by, "folds": data.folds and data.folds.by}
    stated = {key: columns for key, columns in named.items() if columns}
    if not stated:
        return None
    first, *others = stated
    for key in (key for key in others if stated[key] != stated[first]):
        raise InputError(
            f"{spec.place('data', key)}: this is by {listing(stated[key])}, and `{first}` names "
            f"{listing(stated[first])}. Leave `by` out here."
        )
    return Grouping.of(stated[first])


def _held_out(holdout: HoldoutSpec, rows: Rows, grouping: Grouping | None, place: str) -> Array:
    if holdout.where:
        met = holdout.where.holds(rows)
        if not met.any():
            raise InputError(f"{place}: no row has {holdout.where.text}. Check its values.")
        return met
    assert holdout.share
    if grouping is None:
        example = f"`holdout: {{share: {holdout.share * 100:g}%, by: policy_id}}`"
        raise InputError(f"{place}: {why_by_is_needed(example)}")
    held = grouping.held_out(rows, holdout.share, holdout.seed)
    if held.all() or not held.any():
        raise InputError(
            f"{place}: a share of {holdout.share * 100:g}% takes {'every' if held.any() else 'no'} row, since the data "
            "has too few policies. Check that `by` identifies a policy, or change the share."
        )
    return held
