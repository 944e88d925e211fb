"""What the review page and the review workbook call each column of a table's evidence, and how it prints."""

from rateplan.documents.formats import CHANGE, COUNT, FACTOR, WHOLE_MONEY, Format, money, percent

NOT_OFFERED = "Refer"
MOVED = money(0, signed=True)
MEASURES: dict[str, tuple[str, Format | None]] = {  # with no format, it has the decimals of its table
    "exposure": ("Exposure", COUNT),
    "claims": ("Claims", COUNT),
    "one_way": ("One-way", FACTOR),
    "actual_to_expected": ("Actual to expected", percent(0)),
    "current": ("Current", None),
    "indicated": ("Indicated", None),
    "low": ("Low", None),
    "high": ("High", None),
    "selected": ("Selected", None),
    "combined": ("Combined", None),
    "combined_indicated": ("Indicated", None),
    "combined_low": ("Low", None),
    "combined_high": ("High", None),
    "surcharge": ("Credit or surcharge", CHANGE),
    "change": ("Change", CHANGE),
    "premium": ("Premium", WHOLE_MONEY),
    "impact": ("Premium impact", MOVED),
}
MEANINGS = {
    "One-way": "The data's own result against the base, with no allowance for the other variables.",
    "Actual to expected": "The data's result over the model's prediction. Near 100% is a good fit.",
    "Indicated": "The model's factor. Low and High bound its 95% interval.",
    "Combined": "In an interaction, the adjustment times the main factors. It is for reading: premiums use the tables.",
    "Change": "Selected against Current or, where there is no current factor, against Indicated.",
    "Premium impact": "What this table's change alone is worth, through the whole calculation and before any cap.",
}
