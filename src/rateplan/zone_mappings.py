"""The mapping of each zoned variable, as a file that a later spec can name as its `mapping`."""

from pathlib import Path

import pandas as pd

from rateplan.diagnosed import Build
from rateplan.files.writer import write_table
from rateplan.tables.joined_keys import split_key


def write_zone_mappings(build: Build, folder: Path) -> None:
    for zoning in build.plan.zonings:
        zone = build.plan.variables[zoning.name]
        headers = zone.key_columns or (build.plan.variables[zoning.variable].column,)
        values = [split_key(value, len(headers)) for value in zone.mapping]
        frame = pd.DataFrame(values, columns=list(headers)).assign(**{zone.name: list(zone.mapping.values())})
        folder.mkdir(exist_ok=True)
        write_table(folder / f"{zone.name}.csv", [frame.astype("str")])
