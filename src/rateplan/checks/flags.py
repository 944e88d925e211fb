"""Run every check, make one flag of the findings that share a cause, and rank the flags by the premium at stake."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from rateplan.checks.acceptances import Acceptance, read_acceptances
from rateplan.checks.actual_to_expected import far_from_expected
from rateplan.checks.cap import hidden_by_the_cap
from rateplan.checks.checked_table import CheckedTable
from rateplan.checks.estimates import thin_cells, unestimated_cells
from rateplan.checks.finding import Finding, book_premium
from rateplan.checks.interpolation import off_the_model
from rateplan.checks.jumps import jumps
from rateplan.checks.loss_ratios import far_loss_ratios
from rateplan.checks.marginal_charges import rising_marginal_charges
from rateplan.checks.misfit import MISFIT, misfits
from rateplan.checks.ranking import worse_ranking
from rateplan.checks.reversals import reversals
from rateplan.checks.selections import selections_outside
from rateplan.checks.typing_slips import alike_levels, bases_off_one
from rateplan.errors import counted
from rateplan.evidence.diagnosis import CellNotes, Diagnosis
from rateplan.plan.plan import Plan
from rateplan.spec.checks import CheckName

PLAN_CHECKS: dict[CheckName, Callable[[Diagnosis], Iterable[Finding]]] = {
    "misfit": misfits,
    "ranking": worse_ranking,
    "loss ratio": far_loss_ratios,
    "cap": hidden_by_the_cap,
    "actual to expected": far_from_expected,
}
TABLE_CHECKS: dict[CheckName, Callable[[CheckedTable], Iterable[Finding]]] = {
    "reversal": reversals,
    "rising marginal charge": rising_marginal_charges,
    "jump": jumps,
    "thin": thin_cells,
    "not estimated": unestimated_cells,
    "outside current to indicated": selections_outside,
    "off the model": off_the_model,
    "alike levels": alike_levels,
    "base": bases_off_one,
}
QUESTIONS: dict[CheckName, str] = {
    "misfit": "Trust an imported model that the data contradicts?",
    "ranking": "File a plan that sorts risks worse than the current one?",
    "loss ratio": "Accept this loss ratio?",
    "cap": "Charge new business what the cap spares renewals?",
    "actual to expected": "Leave a segment whose claims are far from expected?",
    "reversal": "Accept a factor that runs against its trend?",
    "rising marginal charge": "Accept that more cover costs more for each unit?",
    "jump": "Soften a jump between bands?",
    "thin": "Trust a factor that rests on few claims?",
    "not estimated": "Select a factor that the model could not estimate?",
    "outside current to indicated": "Defend a selection beyond both the current factor and the indicated?",
    "off the model": "Print more points, to follow the model?",
    "alike levels": "Are these two levels one?",
    "base": "Keep a base that is not 1.000?",
}
MAX_FLAGS = 3  # of one check in one table; the last then stands for the rest
MAX_NAMED = 2  # of a flag's other places
NO_CELL = -1
COLUMNS = ["coverage", "table", "cell", "position", "check", "message"]
COLUMNS += ["question", "premium", "coverages", "positions", "accepted", "reason"]


@dataclass(frozen=True)
class Flag:
    check: CheckName
    findings: list[Finding]  # the one with the most at stake first
    reason: str  # for which it is accepted, if it is
    lesser: tuple[Finding, ...] = ()  # on other topics, in a table that has too many to report one by one

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def stake(self) -> float:
        return sum(each.stake for each in (*self.findings, *self.lesser))

    @property
    def positions(self) -> dict[str, list[int]]:
        """By coverage, every cell that it stands for."""
        cells: dict[str, set[int]] = {}
        for each in (*self.findings, *self.lesser):
            cells.setdefault(each.coverage or "", set()).update(each.positions)
        return {coverage: sorted(own) for coverage, own in cells.items() if own}

    def message(self, plan: Plan) -> str:
        """The first finding's, and where else the same is found."""
        sentences = [self.first.message]
        same = [each for each in self.findings[1:] if each.coverage == self.first.coverage]
        if same:
            places = "; ".join(each.aside for each in same[:MAX_NAMED])
            more = f"; and in {counted(len(same) - MAX_NAMED, 'more place')}" if len(same) > MAX_NAMED else ""
            sentences.append(f"Likewise {places}{more}.")
        others = dict.fromkeys(each.coverage for each in self.findings if each.coverage != self.first.coverage)
        if others:
            titles = "; ".join(plan.coverage(name).title or str(name) for name in others)
            sentences.append(f"Also flagged for: {titles}.")
        if self.lesser:
            kinds = len({each.topic for each in self.lesser})
            sentences.append(f"The check found {counted(kinds, 'lesser place')} besides.")
        return " ".join(sentences)


@dataclass(frozen=True, eq=False)
class PlanChecks:
    diagnosis: Diagnosis

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each flag. docs/checks.md describes the columns."""
        build = self.diagnosis.build
        premium = book_premium(build) or float("nan")
        rows = [
            {
                "coverage": flag.first.coverage or "",
                "table": flag.first.table,
                "cell": flag.first.cell,
                "position": next(iter(flag.first.positions), NO_CELL),
                "check": flag.check,
                "message": flag.message(build.plan),
                "question": QUESTIONS[flag.check],
                "premium": round(flag.stake * premium, 2),
                "coverages": list(dict.fromkeys(each.coverage for each in flag.findings if each.coverage)),
                "positions": flag.positions,
                "accepted": bool(flag.reason),
                "reason": flag.reason,
            }
            for flag in self._flags
        ]
        return pd.DataFrame(rows, columns=COLUMNS).astype({"accepted": bool, "premium": float})

    @cached_property
    def cell_notes(self) -> CellNotes:
        """Each finding in full at its first cell, and a pointer to that from the rest of its run."""
        notes: CellNotes = {}
        for check, finding, acceptance in self._findings:
            own = notes.setdefault((finding.coverage, finding.table), {})
            accepted = f" Accepted: {acceptance.reason}" if acceptance else ""
            for cell in finding.positions:
                text = (
                    finding.message + accepted
                    if cell == finding.positions[0]
                    else f"{check.capitalize()}: see {finding.cell}."
                )
                own[cell] = f"{own.get(cell, '')} {text}".strip()
        return notes

    @property
    def unused_acceptances(self) -> list[str]:
        """A sentence for each acceptance that matches no flag."""
        used = {acceptance for _, _, acceptance in self._findings}
        return [each.unused_note for each in self._acceptances if each not in used]

    @cached_property
    def _acceptances(self) -> list[Acceptance]:
        return read_acceptances(self.diagnosis.build.spec, self.diagnosis.plan)

    @cached_property
    def _findings(self) -> list[tuple[CheckName, Finding, Acceptance | None]]:
        found = [(name, each) for name, check in PLAN_CHECKS.items() for each in check(self.diagnosis)]
        misfitted = {each.coverage for name, each in found if name == MISFIT}
        found = [(name, each) for name, each in found if name != "actual to expected" or each.coverage not in misfitted]
        for page in self.diagnosis.plan.pages:
            for owner, table in page.tables.items():
                checked = CheckedTable(self.diagnosis.build, owner, table)
                found += [(name, each) for name, check in TABLE_CHECKS.items() for each in check(checked)]
        return [
            (name, each, next((one for one in self._acceptances if one.covers(name, each)), None))
            for name, each in found
        ]

    @cached_property
    def _flags(self) -> list[Flag]:
        """Those that need a decision come first, headed by any misfit, since that puts all else in doubt."""
        groups: dict[tuple[CheckName, str, str], list[Finding]] = {}
        for check, finding, acceptance in self._findings:
            groups.setdefault((check, finding.table, acceptance.reason if acceptance else ""), []).append(finding)
        flags = [flag for (check, _, reason), found in groups.items() for flag in _flags_of(check, found, reason)]
        return sorted(flags, key=lambda flag: (bool(flag.reason), flag.check != MISFIT, -flag.stake))


def _flags_of(check: CheckName, findings: list[Finding], reason: str) -> Iterator[Flag]:
    by_topic: dict[Hashable, list[Finding]] = {}
    for finding in sorted(findings, key=lambda each: -each.stake):
        by_topic.setdefault(finding.topic, []).append(finding)
    flags = sorted((Flag(check, each, reason) for each in by_topic.values()), key=lambda flag: -flag.stake)
    *leading, last = flags[: MAX_FLAGS if check in TABLE_CHECKS else None]
    yield from leading
    yield replace(last, lesser=tuple(each for flag in flags[len(leading) + 1 :] for each in flag.findings))
