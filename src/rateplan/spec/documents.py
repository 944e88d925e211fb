"""The `documents` section: branding, the company's own words and numbers, and what to leave out."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from rateplan.errors import InputError, listing, suggest
from rateplan.spec.fields import File, Several, SpecSection, Text, text

# Each section that a spec may omit or number: its name, and its other titles and names.
SECTIONS: dict[str, tuple[str, ...]] = {
    "definitions": (),
    "rules": (),
    "order_of_calculation": (),
    "rate_tables": ("rate_pages", "tables"),
    "base_rates": (),
    "worked_examples": ("examples",),
    "dislocation_summary": (),
    "actuarial_memorandum": ("memorandum",),
    "still_to_be_written": (),
    "rate_information": (),
    "dislocation": ("full_dislocation",),
    "segments_that_move_most": ("segments",),
    "percent_change": (),
    "change_in_amount": (),
    "roll_up_by_element": ("roll_up", "rollup"),
    "change_by_coverage": (),
    "change_by_level": (),
    "run_off_of_the_cap": ("run_off",),
    "largest_movers": ("movers",),
    "position_against_competitors": ("competitors",),
    "premium_profiles": ("profiles", "modelled_rate_profiles"),
    "sources_and_selections": ("selections",),
    "factors": (
        "current_indicated_and_selected_factors",
        "indicated_and_selected_factors",
        "current_and_proposed_factors",
        "selected_factors",
    ),
    "marginal_premium": ("marginal_modelled_rate",),
    "minimum_premium": ("minimum_premiums",),
    "grouping_into_zones": ("zones",),
    "from_the_source_files_to_the_fits": ("data", "data_exhibit"),
    "model_support": ("models",),
    "credibility_and_smoothing": ("credibility",),
    "significance": ("significance_and_stability",),
    "validation": ("fit_to_the_data",),
    "from_coefficients_to_tables": ("derivation",),
    "reconciliation": (),
    "off_balance": (),
    "expected_loss_ratios": ("loss_ratios",),
    "plan_checks": ("checks",),
    "redline": (),
    "record_of_inputs": (),
}


def snake_case(title: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", title.casefold()))


def section_named(text: str) -> str | None:
    """The name of the section that a title or a name stands for."""
    spelling = snake_case(text)
    return next((name for name, others in SECTIONS.items() if spelling in (name, *others)), None)


def _section(text: str) -> str:
    if name := section_named(text):
        return name
    hint = suggest(snake_case(text), SECTIONS)
    near = f"{hint} " if hint.endswith("?") else ""
    raise InputError(f'"{text}" is not a section. {near}The sections are {listing(SECTIONS, len(SECTIONS))}.')


class RuleSpec(SpecSection):
    """One of the company's own rules, in words."""

    title: Text = ""
    text: Text
    number: Text | None = None


def _rule(entry: Any) -> Any:
    """A rule may be its bare text, or `{Title: text}`."""
    if not isinstance(entry, dict):
        return {"text": entry}
    if len(entry) == 1 and entry.keys().isdisjoint(RuleSpec.model_fields):
        ((title, rule),) = entry.items()
        return {"title": title} | (rule if isinstance(rule, dict) else {"text": rule})
    return entry


def _rules(stated: Any) -> Any:
    if isinstance(stated, dict) and "text" not in stated:
        return [{title: rule} for title, rule in stated.items()]
    return stated if isinstance(stated, list | tuple) else [stated]


def _numbered_apart(rules: list[RuleSpec]) -> list[RuleSpec]:
    """Rules with one title are printed as one, and may share its number."""
    first: dict[str, RuleSpec] = {}
    for rule in rules:
        other = first.setdefault(rule.number, rule) if rule.number else rule
        if other is not rule and not (rule.title and rule.title.casefold() == other.title.casefold()):
            raise InputError(f"two rules have the number {rule.number}. Tell them apart, as in {rule.number}a.")
    return rules


OwnRules = Annotated[
    list[Annotated[RuleSpec, BeforeValidator(_rule)]],
    BeforeValidator(_rules),
    AfterValidator(_numbered_apart),
    WithJsonSchema({"type": ["object", "array", "string"]}),
]


def _varied(stated: Any) -> Any:
    """A name alone takes values that we choose. A list may mix names with `{name: values}`."""
    entries = stated if isinstance(stated, list | tuple) else [stated]
    varied: dict[Any, Any] = {}
    for entry in entries:
        varied |= entry if isinstance(entry, dict) else {text(entry): []}
    return {name: [] if values in (None, "") else values for name, values in varied.items()}


class ProfileSpec(SpecSection):
    """A grid of premiums: one risk, at each combination of some values."""

    title: Text = ""
    risk: dict[Text, Text] = {}  # by column, variable or input; the rest is as for the usual risk
    by: Annotated[
        dict[Text, Several[Text]], BeforeValidator(_varied), WithJsonSchema({"type": ["object", "array", "string"]})
    ] = {}


class DocumentsSpec(SpecSection):
    templates: File | None = None
    logo: File | None = None
    currency: Text = "$"
    footer: Text = ""
    examples: Several[dict[Text, Text]] = []  # risks to work through, by column; the rest is at its base
    profiles: Several[ProfileSpec] = []
    omit: Several[Annotated[Text, AfterValidator(_section)]] = []
    confidential: Several[Text] = []  # tables, lookups and variables
    rules: OwnRules = []
    numbers: dict[Text, Text] = {}  # the company's own, for a table, a lookup or a section
