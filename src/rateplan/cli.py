"""The command line. Exit 0 is success, 1 a problem in the input, and 2 wrong usage."""

import atexit
import gc
import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

import rateplan
from rateplan.errors import InputError, counted
from rateplan.progress import say, shown

if TYPE_CHECKING:
    import pandas as pd

    from rateplan.diagnosed import Build

OBJECTS_BETWEEN_COLLECTIONS = 1_000_000  # imports make half as many, and a search among those for garbage finds none
OBJECTS_WHILE_SERVING = 5000  # each edit leaves a build behind, which only a collection frees

app = typer.Typer(
    help="Compile GLMs into rating plans: factor tables, manuals and dislocation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="The spec, in YAML.")]
PLAN_HELP = "A plan.json, an engine.xlsx or a spec."
Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")]
TableFile = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A .csv, .xlsx or .parquet file.")]
Only = Annotated[
    list[str] | None, typer.Option(metavar="NAMES", help="Outputs to write, such as plan,manual or manual.pdf.")
]
Policy = Annotated[str | None, typer.Option(metavar="COLUMN", help="Rows that share it are one policy; or none.")]
Expiring = Annotated[str | None, typer.Option(metavar="COLUMN", help="What each row paid, for the cap.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet to read, in a workbook.")]
Movers = Annotated[Path | None, typer.Option(metavar="FILE", help="Also list the policies that move, by name.")]
Columns = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column of the book. May be repeated.")]


def _version(asked: bool) -> None:
    if asked:
        say(f"rateplan {rateplan.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None: ...


@app.command()
def demo(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("demo")) -> None:
    """Write a complete example, and build it."""
    from rateplan.demo import building_demo

    with building_demo(folder, folder / "out") as spec:
        build(spec, folder / "out")


@app.command()
def init(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Data, coefficients or rate tables.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="SPEC", help="A new file.")] = None,
    sheet: Sheet = None,
    claims: Annotated[Path | None, typer.Option(metavar="FILE", help="The claims, if FILE holds policies.")] = None,
    claims_sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of the claims.")] = None,
) -> None:
    """Draft a commented spec. It is printed, unless -o names a file."""
    from rateplan.drafting import draft_spec
    from rateplan.files.outputs import write_new_file

    text = draft_spec(file, output.parent if output else Path(), sheet, claims=claims, claims_sheet=claims_sheet)
    if output is None:
        say(text.rstrip())
        return
    write_new_file(output, text.encode())
    say(f"Wrote {output}. Read its comments, then run: rateplan build {output} -o out")


@app.command()
def build(
    spec: SpecFile,
    output: Folder = Path("out"),
    only: Only = None,
    movers: Movers = None,
    verify: Annotated[bool, typer.Option("--verify", help="Fit each model with statsmodels too, and compare.")] = False,
) -> None:
    """Compile and verify a spec, and write the plan, the documents and the workbooks."""
    from rateplan.outputs import OF_A_BUILD

    names = _outputs(only) or OF_A_BUILD
    _deliver(rateplan.build(spec, verify=verify), output, names, movers, "build")


@app.command()
def review(
    spec: SpecFile,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="By default, any free one.")] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address, and open no browser.")] = False,
) -> None:
    """Serve the review page on this machine, to price risks and try factors. Edits are saved beside the spec."""
    from rateplan.live.server import serve

    gc.set_threshold(OBJECTS_WHILE_SERVING)
    serve(spec, port, open_browser=not no_open)


@app.command()
def rate(
    plan: Annotated[Path, typer.Argument(metavar="PLAN", help=PLAN_HELP)],
    risks: Annotated[Path, typer.Argument(metavar="RISKS", help="A table with a row for each risk.")],
    output: TableFile,
    indicated: Annotated[bool, typer.Option("--indicated", help="The exact model value, not the filed one.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add a column for each factor and step.")] = False,
    policy: Policy = None,
    sheet: Sheet = None,
    keep_unrated: Annotated[bool, typer.Option("--keep-unrated", help="Keep bad rows, with the reason.")] = False,
    check: Annotated[str | None, typer.Option(metavar="COLUMN", help="An engine's premiums, to verify.")] = None,
    expiring: Expiring = None,
) -> None:
    """Add the premium to each row."""
    from rateplan.batch_rating import amount_columns, joined, options_for, rated_batches
    from rateplan.files.faults import Faults
    from rateplan.files.outputs import write_file
    from rateplan.files.reader import Source
    from rateplan.files.writer import write_table
    from rateplan.impact.engine_check import EngineCheck
    from rateplan.rating.quoting import RateOptions, unknown_notes
    from rateplan.stored_plans import is_stored_plan, open_stored_plan

    if check and indicated:
        raise typer.BadParameter("--check verifies filed premiums, so it does not go with --indicated.")
    if is_stored_plan(plan):
        opened, inputs = open_stored_plan(plan)
    else:
        from rateplan.pipeline import open_plan

        compiled = open_plan(plan)
        opened = compiled.plan
        inputs = compiled.inputs
    source = Source(risks, sheet)
    stated = RateOptions(
        indicated=indicated, explain=explain, policy=policy, keep_unrated=keep_unrated, expiring=expiring
    )
    options = options_for(opened, source, stated)
    faults = Faults()
    counts = {"rows": 0, "unrated": 0}
    checker = EngineCheck(opened, check) if check else None

    def frames() -> Iterator["pd.DataFrame"]:
        for rows, added in rated_batches(opened, source, options, faults, (check,) if check else ()):
            counts["rows"] += len(rows)
            counts["unrated"] += int(added["premium"].isna().sum())
            yield joined(opened, rows, checker.compare(rows, added) if checker else added, options.policy)

    amounts = [*amount_columns(opened), *([check] if check else [])]
    write_file(output, partial(write_table, frames=frames(), amounts=amounts), "rate", [*inputs, risks])
    unrated = (
        f" {counted(counts['unrated'], 'row')} could not be rated: see unrated_reason." if counts["unrated"] else ""
    )
    say(f"Wrote {counted(counts['rows'], 'row')} to {output}.{unrated}")
    if policy is None and options.policy:
        within = f" and {options.period}" if options.period else ""
        say(f"Rows that share {options.policy}{within} were rated as one policy. `--policy none` rates each alone.")
    elif policy is None and opened.policy and opened.steps and not indicated:
        say(f"There is no column {opened.policy}, so each row was rated as a policy. `--policy COLUMN` names another.")
    for note in unknown_notes(opened, faults.unknown_rows):
        say(note)
    if checker:
        say(checker.verdict())


@app.command()
def compare(
    current: Annotated[Path, typer.Argument(metavar="CURRENT", help=PLAN_HELP)],
    proposed: Annotated[Path, typer.Argument(metavar="PROPOSED", help=PLAN_HELP)],
    output: Folder,
    book: Annotated[Path | None, typer.Option(metavar="FILE", help="Policies to rate under both.")] = None,
    policy: Policy = None,
    weight: Annotated[str | None, typer.Option(metavar="COLUMN", help="The risks that a row stands for.")] = None,
    where: Annotated[str | None, typer.Option(metavar="CONDITION", help="The rows to keep.")] = None,
    by: Columns = None,
    competitor: Columns = None,
    sheet: Sheet = None,
    expiring: Expiring = None,
    paid: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Each row's whole premium, beside a line's.")
    ] = None,
    only: Only = None,
    movers: Movers = None,
) -> None:
    """Set two plans side by side and, with a book, show the dislocation."""
    from rateplan.outputs import OF_A_COMPARISON

    if book is None and any((policy, weight, where, by, competitor, sheet, expiring, paid, movers)):
        raise typer.BadParameter("those options describe a book. Add --book FILE.")
    names = _outputs(only) or OF_A_COMPARISON
    built = rateplan.compare(
        current,
        proposed,
        book,
        policy=policy,
        weight=weight,
        where=where,
        by=by or (),
        competitors=competitor or (),
        sheet=sheet,
        expiring=expiring,
        paid=paid,
    )
    _deliver(built, output, names, movers, "compare")


@app.command()
def interactions(spec: SpecFile, output: TableFile) -> None:
    """Test every candidate pair of variables, and write them ranked."""
    from rateplan.files.outputs import write_file
    from rateplan.files.writer import write_table
    from rateplan.spec.reading import read_spec

    pairs = rateplan.interactions(spec)
    write_file(output, partial(write_table, frames=[pairs]), "interactions", read_spec(spec).files)
    for pair in pairs[pairs["recommended"]].itertuples():
        say(f"{pair.model}: add {pair.first}:{pair.second} (deviance falls by {pair.deviance_drop:,.1f})")
        if pair.simplest_formula:
            say(f"  simplest form: {pair.simplest_formula!s}, in {pair.simplest_cells:,} cells")
    say(f"Tested {counted(len(pairs), 'pair')} and recommended {pairs['recommended'].sum()}. Wrote {output}.")


@app.command()
def schema() -> None:
    """Print the spec's JSON Schema, for editors."""
    from rateplan.spec.json_schema import json_schema

    say(json.dumps(json_schema(), indent=2))


def _outputs(only: list[str] | None) -> tuple[str, ...]:
    from rateplan.outputs import choose

    names = tuple(filter(None, (name.strip() for name in ",".join(only or ()).split(","))))
    try:
        choose(names)
    except InputError as error:
        raise typer.BadParameter(str(error), param_hint="--only") from None
    return names


def _deliver(built: "Build", folder: Path, names: tuple[str, ...], movers: Path | None, command: str) -> None:
    from rateplan.outputs import write
    from rateplan.report import report_lines

    with _pending_movers(built, movers, folder, command) if movers else nullcontext():
        written = write(built, folder, names)
    say("\n".join(report_lines(built, written)))


def _pending_movers(built: "Build", path: Path, folder: Path, command: str) -> AbstractContextManager[None]:
    from rateplan.files.outputs import pending_file
    from rateplan.files.writer import write_table
    from rateplan.impact.dislocation import moving_policies
    from rateplan.outputs import ALL

    if not (built.book and built.dislocation):
        raise InputError("--movers lists changes in premium, so the spec needs `book` and `current`.")
    is_taken = any(path.resolve().is_relative_to((folder / name).resolve()) for name in ALL)
    if is_taken or folder.resolve().is_relative_to(path.resolve()):
        raise InputError(f"--movers {path}: that place is for the other outputs. Name another file.")
    write = partial(write_table, frames=moving_policies(built.book, built.plan))
    return pending_file(path, write, f"{command} --movers", built.inputs)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a drafted spec may be sent to a file
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own allocator keeps much that it has freed
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Python would otherwise search all of pandas for garbage as it exits
    try:
        with shown():
            app()
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory for this job. Use fewer rows or parameters, or a larger machine.")
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # or Python would try again at exit to write what it holds, and complain
        place = error.filename or "standard output"
        _fail(f"{place}: {error.strerror or error}. Check the space and the permissions, and run again.")


def _fail(message: str) -> NoReturn:
    say(message, error=True)
    sys.exit(1)
