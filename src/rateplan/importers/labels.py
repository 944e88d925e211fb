"""Which level or band a tool's label names, and what to tell the user when it names none."""

import re
from collections.abc import Collection

from rateplan.errors import suggest
from rateplan.importers.subjects import wrong_side
from rateplan.plan.variables import Banded, Discrete

INTERVAL = re.compile(r"(?:Interval)?([(\[]) *([-+.\w]+), *([-+.\w]+)(?:, closed='(\w+)')? *([)\]])")


def first_level(variable: Discrete, labels: dict[str, str], spellings: list[str]) -> tuple[str, str | None]:
    """The first spelling that is a level exactly or, failing that, loosely."""
    for text in spellings:
        if text in (labels or variable.positions):
            return text, labels.get(text, text)
    for text in filter(None, spellings if not labels else ()):
        plain = re.sub(r"^np\.\w+\('?(.*?)'?\)$", r"\1", text)
        if isinstance(variable, Banded):
            level = _band(variable, plain)
        else:
            level = None if re.match(r"\.\d|\(.*\)$", plain) else variable.matcher.match(plain)
        if level is not None:
            return text, level
    return "", None


def _band(bands: Banded, label: str) -> str | None:
    """The band of a label such as `(10,25]`, whose edges the tool may have rounded, or `10-24`."""
    interval = INTERVAL.fullmatch(label)
    try:
        if not interval:
            return None if re.match(r"\.\d", label) else bands.key(label)
        low, high = float(interval[2]), float(interval[3])
    except ValueError:
        return None
    fits = [
        level
        for at, (level, top) in enumerate(zip(bands.levels, [*bands.edges[1:], None], strict=True))
        if (at == 0 or _rounds_to(float(level), low)) and (top is None or _rounds_to(top, high))
    ]
    side = interval[4] or {"(]": "right", "[)": "left"}.get(interval[1] + interval[5], bands.closed)
    if len(fits) == 1 and side != bands.closed:
        raise wrong_side(bands)
    return fits[0] if len(fits) == 1 else None


def _rounds_to(edge: float, printed: float) -> bool:
    return any(float(f"{edge:.{digits}g}") == printed for digits in range(3, 18))


def no_level(variable: Discrete, suffix: str) -> str:
    level = re.sub(r"^\[(?:[TSH]\.)?(.*)\]$|^[:._= ]", r"\1", suffix)
    if not level:
        return (
            f"the export takes {variable.name} as an amount, but the spec gives it levels or bands. Give it a `range:` "
            f"or, if the column marked one level, add `derived: {{{variable.name}: '{variable.name} == \"LEVEL\"'}}`."
        )
    message = f'"{level}" is not a level of {variable.name}. {suggest(level, variable.levels, "levels")}'
    if level == "infrequent_sklearn":
        return f"{message} Name the levels that were pooled, with `groups: {{infrequent_sklearn: [...], ...}}`."
    if re.fullmatch(r"[1-9]\d*", suffix):
        return f"{message} If the number is a position, add `contrasts: {{{variable.name}: sum}}` (or helmert)."
    return message


def no_column(head: str, suffix: str) -> str:
    if INTERVAL.search(suffix) or re.fullmatch(r"_\d+\.0", suffix):
        name = re.split(r"[(\[]|_\d", head + suffix)[0]
        return _no_bands(f"{name}_band" if name == head else name, head, suffix)
    return (
        f'"{suffix}" cannot follow {head}, which the spec makes an amount. Give it `levels:` or, if this column was '
        f"computed before the fit, add `derived: {{{head}{suffix}: ...}}`."
    )


def no_variable(text: str, variables: Collection[str]) -> str:
    if interval := INTERVAL.search(text):
        return _no_bands(text[: interval.start()].removesuffix("[T."), "...", interval[0])
    return (
        f"it names no variable. {suggest(text, variables, 'variables')} Add it under `variables` or, "
        f"if it was computed before the fit, add `derived: {{{text}: ...}}`."
    )


def _no_bands(name: str, column: str, label: str) -> str:
    side = "right" if "(" in label else "left"
    return (
        "it is a band, whose true edges the export rounds or does not show. "
        f"Add the variable `{name}: {{column: {column}, bands: [...], closed: {side}}}`."
    )
