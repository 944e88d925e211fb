"""Whatever the spec and the edits, the live figures are those of a build from the saved file."""

import random

import pandas as pd
import pytest
from live_projects import SPEC, built_from_saved, write_project

from rateplan.documents.view import FactorCell
from rateplan.errors import InputError
from rateplan.live.editing import whole_factor
from rateplan.live.panel import changed_factors, effect_groups
from rateplan.live.pricing import priced
from rateplan.live.session import Session

BOOK = SPEC["book"]
OURS = {"review": "plan.review.yaml"}
ZONING = {"table": "zone", "zones": 3, "reason": "Fewer"}
LIMIT = {"table": "age", "limit_change": {"up": "9%"}, "reason": "Gentle"}
SET = {"table": "alarm", "set": {"Yes": 0.9}, "reason": "Judgment"}
MONOTONE = {"table": "amount", "monotone": "increasing", "reason": "Logic"}
NO_CHANGE = {"target": {"average_premium": 900}}
# Each seed takes one choice from each list, and between them the seeds take every choice.
FEATURES = [
    [{}, {"rounding": {"factors": 2, "base_rates": 0}}, {"steps": None}],
    [{}, {"data": SPEC["data"] | {"final_fit": "all"}}],
    [{}, {"coverages": {"fire": {"base_rate": 300}, "theft": {"when": {"paid": "yearly"}}}}],
    [
        {},
        {"target": {"change": "4%", "after_cap": True}},
        {"target": {"change": "3%", "coverages": {"theft": "-2%"}}},
        {"target": {"change": "40%", "hold": ["theft"]}},
        {"target": {"loss_ratio": "120%"}},
        {"target": "none"},
        {"cap": {"up": "10%", "line": "fire"}, "book": BOOK | {"expiring": "charged_fire"}},
        {"book": BOOK | {"weight": "count", "expiring": "charged"}},
        {"current": {"premium": "charged"}},
        {"current": None, "cap": {"up": "10%", "line": "fire"}, "book": BOOK | {"expiring": "charged_fire"}}
        | NO_CHANGE,
        {"current": None, "cap": None} | NO_CHANGE,
        {"book": None, "target": "none"},
        {"book": None, "current": None, "target": None, "cap": None},
    ],
    [
        {},
        {"selections": [SET, ZONING]},
        {"selections": [OURS, ZONING]},
        {"selections": [OURS | {"refit": True, "reason": "Committee"}, MONOTONE]},
        {"selections": [SET, OURS]},
    ],
]
LIMITED = [{"selections": [LIMIT]}, {"selections": [OURS, LIMIT], "rounding": {"factors": 2}}]
RISK = {"zone": "A", "alarm": "Yes", "age": "35", "amount": "61234", "paid": "yearly"}


def features(seed):
    chosen = [choices[seed % len(choices)] for choices in FEATURES[:2] + FEATURES[3:]]
    chosen.append(FEATURES[2][seed // 2 % 2])
    return {key: value for each in chosen for key, value in each.items()}


def edit_at_random(session, choose):
    """Returns whether the edit was taken. A base cell, for one, is refused."""
    now = session.latest
    coverage = choose.choice(now.filed.plan.coverages)
    table = choose.choice(coverage.tables)
    cell = FactorCell(table.name, coverage.name, choose.randrange(len(table.factors)))
    factor = f"{whole_factor(now.filed.plan, cell) * choose.uniform(0.85, 1.15):.4f}"
    try:
        session.edit(now.revision, cell, factor, "Judgment", everywhere=choose.random() < 0.5)
    except InputError:
        assert session.refresh() is now
        return False
    return True


@pytest.mark.parametrize(("seed", "changes"), list(enumerate([*map(features, range(13)), *LIMITED])))
def test_live_figures_equal_a_build_from_the_saved_file(tmp_path, seed, changes):
    (tmp_path / "plan.review.yaml").touch()
    spec = write_project(tmp_path, **changes)
    session = Session(spec)
    choose = random.Random(seed)
    taken = 0
    for _ in range(60):
        taken += taken < 4 and edit_at_random(session, choose)
    assert taken == 4
    live = session.undo(session.latest.revision)
    assert live.filed.plan.coverages != session.sent.filed.plan.coverages

    build = built_from_saved(spec)
    effect = live.effect
    assert effect.base_rates == build.plan.base_rates
    for ours, theirs in zip(live.filed.plan.coverages, build.plan.coverages, strict=True):
        assert ours.tables == theirs.tables
    assert live.filed.plan.trail == build.plan.trail
    assert effect.shifts.keys() == (build.tally.shifts.keys() if build.tally else set())
    for name, shift in effect.shifts.items():
        assert shift.summary() == build.tally.shifts[name].summary()
        pd.testing.assert_frame_equal(shift.by_percent, build.tally.shifts[name].by_percent, check_exact=True)
    cap_path = build.dislocation.cap_path if build.dislocation else None
    assert effect.policies_capped == (None if cap_path is None else cap_path["policies_capped"][1])
    assert effect.validations
    for name, validation in effect.validations.items():
        assert validation.on_holdout
        assert validation.gini.equals(build.diagnosis.validations[name].gini)
        assert validation.quantiles.equals(build.diagnosis.validations[name].quantiles)
    shown = {each.label: each.now for each in effect_groups(session.sent, live)[0].figures}
    assert float(shown["Base rate, Theft"].strip("$").replace(",", "")) == build.plan.base_rates["theft"]
    assert len(list(changed_factors(live.editor))) == len(live.editor.saved.edits)
    premium, _ = priced(RISK, live.filed, session.sent.filed).blocks[0].items["Proposed"]
    assert premium == build.plan.rate(pd.DataFrame([RISK]))["premium"][0]
