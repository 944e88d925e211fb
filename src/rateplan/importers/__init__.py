"""Models that were fitted elsewhere. Start at `importing.py`.

    file ─ formats/ ─┐            ┌───────── resolving ─────────┐
                     ├─► Export ─► names/ ─► contrasts ─► effects ─► Imported ─► checking ─► Model
    object ─ live/ ──┘

A reading that may be wrong raises a Doubt, which stops the build unless the tool's own predictions settle it.
`drafting/` writes the first spec for `rateplan init`.
"""
