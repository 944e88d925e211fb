"""The demo's experience as a company's systems would hold it: a policy file and a claims file, with some dirt."""

import numpy as np
import pandas as pd

DEVELOPMENT = {2025: 1.04, 2026: 1.11}  # of the amounts, from paid to ultimate
SECOND_PAYMENTS = 0.3  # the share of claims that have one
NIL_CLAIMS = 240
STRAY_CLAIMS = 35


def policy_file(experience: pd.DataFrame, policy_ids: pd.Series) -> pd.DataFrame:
    """A row for each building and calendar year. `policy_ids` has an entry for each building."""
    policies = experience.drop(columns=["earned_years", "claim_count", "claim_amount", "sample"])
    numbers = policy_ids.groupby(policy_ids, sort=False).cumcount() + 1
    policies.insert(0, "policy_id", policy_ids.iloc[experience.index])
    policies.insert(1, "building", numbers.iloc[experience.index])
    new_year = (experience["year"].to_numpy() - 1970).astype("datetime64[Y]")
    ends = (new_year + 1).astype("datetime64[D]")
    days = np.ceil((ends - new_year).astype(int) * experience["earned_years"].to_numpy()).astype(int)
    return policies.assign(start_date=ends - days, end_date=ends).reset_index(drop=True)


def claims_file(
    random: np.random.Generator, experience: pd.DataFrame, policies: pd.DataFrame, shape: float
) -> pd.DataFrame:
    """A line for each payment. Each row's total is split as gamma claims of this shape would share it."""
    paying = np.repeat(np.arange(len(policies)), experience["claim_count"])
    sizes = random.gamma(shape, size=len(paying))
    ultimate = experience["claim_amount"].to_numpy()[paying] * sizes / np.bincount(paying, sizes)[paying]
    others = random.choice(len(policies), NIL_CLAIMS + STRAY_CLAIMS)
    rows = policies.iloc[np.concatenate([paying, others])].reset_index(drop=True)
    amounts = np.concatenate([ultimate, np.zeros(NIL_CLAIMS), random.choice(ultimate, STRAY_CLAIMS)])
    into_term = random.integers(0, (rows["end_date"] - rows["start_date"]).dt.days)
    claims = rows[["policy_id", "building"]].assign(
        loss_date=rows["start_date"] + pd.to_timedelta(into_term, unit="D"),
        paid=amounts / rows["year"].map(DEVELOPMENT).fillna(1),
    )
    claims.loc[claims.index[-STRAY_CLAIMS:], "building"] = 99
    claims = claims.sort_values("loss_date", kind="stable", ignore_index=True)
    claims.insert(0, "claim_id", "CL" + (claims.index + 500_001).astype(str))
    return _in_payments(random, claims)


def _in_payments(random: np.random.Generator, claims: pd.DataFrame) -> pd.DataFrame:
    has_second = (random.random(len(claims)) < SECOND_PAYMENTS) & (claims["paid"] > 0)
    later = claims["paid"] * random.uniform(0.1, 0.6, len(claims)) * has_second
    payments = pd.concat([claims.assign(paid=claims["paid"] - later), claims.assign(paid=later)[has_second]])
    return payments.sort_index(kind="stable").round({"paid": 2})
