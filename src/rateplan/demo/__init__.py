"""A complete example: a commercial property book, synthetic and seeded, with its spec and current plan."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.demo.source_files import claims_file, policy_file
from rateplan.errors import InputError, listing
from rateplan.files.outputs import write_folder, writing
from rateplan.files.ownership import refuse_unsafe
from rateplan.files.record import RECORD, is_intact, read_record, record_of_file, write_record
from rateplan.files.writer import write_table
from rateplan.outputs import OF_A_BUILD, choose
from rateplan.parallel import in_parallel

YEARS = range(2022, 2027)
POLICIES = 24_000
SLICE_ROWS = 30_000
CLAIM_SHAPE = 1.4  # of the gamma distribution of amounts
Levels = dict[str, tuple[float, float, float]]  # share of buildings, frequency relativity, severity relativity
OCCUPANCY: Levels = {"1": (0.38, 1.0, 1.0), "2": (0.27, 1.26, 1.05), "3": (0.15, 1.58, 1.25), "4": (0.20, 1.07, 1.3)}
CONSTRUCTION: Levels = {
    "F": (0.34, 1.22, 1.2),
    "JM": (0.36, 1.0, 1.0),
    "MNC": (0.18, 1.0, 1.0),
    "FR": (0.12, 0.86, 0.8),
}
TERRITORY: Levels = {
    "1": (0.14, 1.3, 1),
    "2": (0.17, 1.14, 1),
    "3": (0.27, 1, 1),
    "4": (0.18, 0.92, 1),
    "5": (0.13, 0.84, 1),
    "6": (0.102, 1.1, 1),
    "7": (0.008, 1.45, 1),
}
DEDUCTIBLE: Levels = {"500": (0.2, 1.08, 1), "1000": (0.45, 1, 1), "2500": (0.25, 0.87, 1), "5000": (0.1, 0.78, 1)}
SPRINKLERS_BY_OCCUPANCY = {"1": 0.75, "2": 0.56, "3": 0.66, "4": 0.97}
DRAWN: dict[str, Levels] = {
    "occupancy": OCCUPANCY,
    "construction": CONSTRUCTION,
    "territory": TERRITORY,
    "deductible": DEDUCTIBLE,
}


@contextmanager
def building_demo(folder: Path, output: Path) -> Iterator[Path]:
    """Write the example and give its spec's path, for the block to build into `output`.

    One build replaces another, but the demo must not replace the user's. To tell the two apart next time, it keeps
    a copy of the output folder's record as its own build left it.
    """
    _refuse_other_work(output)
    yield write_demo(folder)
    with writing(output):
        write_record(record_of_file(output), read_record(output / RECORD))


def _refuse_other_work(output: Path) -> None:
    """Refuse if a build would replace or remove any file that is not as the last demo left it."""
    if output.is_file():
        raise InputError(f"{output}: a file is in the way. Move it, or name another folder for the demo.")
    built = [name for name, entry in read_record(output / RECORD).items() if entry.command == "build"]
    at_risk = [name for name in dict.fromkeys([*choose(OF_A_BUILD), *built]) if (output / name).is_file()]
    left_by_demo = read_record(record_of_file(output))
    others = []
    for name in at_risk:
        path = output / name
        refuse_unsafe(path, inputs=())
        is_the_demos = name in left_by_demo and is_intact(path, left_by_demo[name].fingerprint)
        if path.stat().st_size and not is_the_demos:
            others.append(name)
    if others:
        raise InputError(
            f"{output}: the demo would replace work that is not its own: {listing(others, most=3)}. "
            "Name another folder for the demo, or move or delete these outputs."
        )


def write_demo(folder: Path) -> Path:
    """Write the example's files, and return the spec's path."""
    random = np.random.default_rng(2027)
    buildings = _buildings(random)
    experience = pd.concat(_experience(random, buildings, year) for year in YEARS)
    policies = policy_file(experience, buildings["policy_id"])
    claims = claims_file(random, experience, policies, CLAIM_SHAPE)
    tables = {"policies": policies, "experience": experience, "inforce": buildings, "claims": claims}

    def write(stage: Path) -> None:
        for name in ("plan.yaml", "current.yaml"):
            (stage / name).write_bytes((files(__name__) / name).read_bytes())
        in_parallel(lambda name: write_table(stage / f"{name}.csv", _in_slices(tables[name])), list(tables))

    write_folder(folder, write, "demo")
    return folder / "plan.yaml"


def _in_slices(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """A slice is written in a small part of the memory that the whole table would take."""
    return (table.iloc[start : start + SLICE_ROWS] for start in range(0, len(table), SLICE_ROWS))


def _buildings(random: np.random.Generator) -> pd.DataFrame:
    """One row for each building in force. About a policy in five has more than one."""
    policies = np.repeat(np.arange(POLICIES), random.geometric(0.8, POLICIES))
    frame = pd.DataFrame({"policy_id": [f"CP{100001 + policy}" for policy in policies.tolist()]})
    for column, levels in DRAWN.items():
        drawn = random.choice(len(levels), len(frame), p=[share for share, *_ in levels.values()])
        is_shared_by_policy = column in ("territory", "deductible")
        frame[column] = _named(drawn[policies] if is_shared_by_policy else drawn, levels)
    frame["aoi"] = (random.lognormal(12.8, 0.85, len(frame)).clip(50_000, 4_800_000).round(-3)).astype(int)
    frame["building_age"] = random.gamma(2.2, 14, len(frame)).clip(max=120).astype(int)
    sprinklered = random.random(len(frame)) < 0.3 + 0.14 * np.log(frame["aoi"] / 200_000)
    frame["sprinklered"] = _named(sprinklered.to_numpy(), ["No", "Yes"])
    return frame


def _experience(random: np.random.Generator, buildings: pd.DataFrame, year: int) -> pd.DataFrame:
    """One year's claims on the buildings: Poisson counts and gamma amounts, from the relativities above."""
    count = len(buildings)
    size = buildings["aoi"].to_numpy() / 200_000
    codes = {column: buildings[column].cat.codes.to_numpy() for column in (*DRAWN, "sprinklered")}
    frequency = 0.058 * 0.985 ** (year - YEARS[-1]) * size**0.42
    age_band = np.searchsorted([10, 25, 50], buildings["building_age"], "right")
    frequency *= np.array([0.88, 1, 1.12, 1.21])[age_band]
    of_sprinklers = np.array(list(SPRINKLERS_BY_OCCUPANCY.values()))[codes["occupancy"]] * size**-0.11
    frequency *= np.where(codes["sprinklered"], of_sprinklers, 1)
    severity = 7_400 * 1.04 ** (year - YEARS[-1]) * size**0.26
    for column, levels in DRAWN.items():
        _, of_frequency, of_severity = np.array(list(levels.values())).T
        frequency *= of_frequency.take(codes[column])
        severity *= of_severity.take(codes[column])
    earned_years = np.where(random.random(count) < 0.8, 1, random.uniform(0.05, 1, count)).round(3)
    claim_count = random.poisson(frequency * earned_years)
    return buildings.drop(columns="policy_id").assign(
        year=year,
        earned_years=earned_years,
        claim_count=claim_count,
        claim_amount=random.gamma(CLAIM_SHAPE * claim_count, severity / CLAIM_SHAPE).round(2),
        sample=_named(random.random(count) < 0.2, ["train", "test"]),
    )


def _named(codes: Array, levels: Iterable[str]) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(codes.astype(np.int8), pd.Index(list(levels)))
