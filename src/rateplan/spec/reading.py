"""Reading a spec from a file or a dict, with all of its errors at once."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rateplan.errors import InputError, listing, suggest
from rateplan.files.text import read_text
from rateplan.spec.draft import Draft
from rateplan.spec.fields import SpecSection
from rateplan.spec.open_choices import refuse_open_choices
from rateplan.spec.problems import Origin, Problems
from rateplan.spec.references import check_references
from rateplan.spec.schema import Spec
from rateplan.spec.yaml_text import Place, read_yaml

SpecLike: TypeAlias = str | PathLike[str] | Mapping[str, Any]
Section = TypeVar("Section", bound=SpecSection)

_ENTRIES = ("inputs", "variables", "tables", "lookups", "models", "coverages", "calculation")
_MAPPING = "expected keys and values, such as {key: value}."
_MESSAGES = {
    "dict_type": _MAPPING,
    "model_type": _MAPPING,
    "list_type": "expected a list, such as [a, b].",
    "bool_parsing": "expected true or false.",
    "int_parsing": "expected a whole number.",
}


def read_spec(spec: SpecLike, **replacements: object) -> Spec:
    """The checked spec. `data`, `claims` and `book` replace those files, and `current` that section."""
    raw, origin, path = _raw(spec)
    raw = _with_coverage_tests(raw, origin)
    for section, value in replacements.items():
        if value is not None:
            raw = _replaced(raw, section, Path(value).resolve() if isinstance(value, str | PathLike) else value)
    context = {"folder": path.parent if path else Path(), "origin": origin, "inputs": [path] if path else []}
    problems = Problems(origin)
    sound = raw
    while True:  # leave out what is wrong until the rest holds, so that the rest can be checked too
        try:
            checked = Spec.model_validate(sound, context=context)
            break
        except ValidationError as error:
            before = sound
            errors = error.errors(include_url=False)
        for each in errors:
            place = _place(before, each["loc"])
            if before is raw:
                problems.add(place, _message(each))
            sound = _without(sound, place if each["type"] == "extra_forbidden" else _entry(place))
        if any(not _place(before, each["loc"]) for each in errors):
            problems.raise_any()
    if sound is not raw:
        check_references(Draft(checked, problems, _broken(raw, sound)))
        problems.raise_any()
    return checked


def checked_section(model: type[Section], raw: object, origin: Origin) -> Section:
    """Another file of YAML, checked as a spec is and with the same messages."""
    problems = Problems(origin)
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        for each in error.errors(include_url=False):
            problems.add(_place(raw, each["loc"]), _message(each, model))
        problems.raise_any()
        raise


def _replaced(raw: dict[str, Any], section: str, value: object) -> dict[str, Any]:
    if section == "claims":
        data = raw.get("data")
        if not (isinstance(data, dict) and isinstance(data.get("claims"), dict)):
            raise InputError("the spec does not say how to join claims. Add `claims: {key: ...}` under `data`.")
        return raw | {"data": data | {"claims": _with_file(data["claims"], value)}}
    kept = raw[section] if isinstance(raw.get(section), dict) else {}
    if section != "current":
        return raw | {section: _with_file(kept, value)}
    key = "file" if isinstance(value, Path) else "plan"
    return raw | {section: value if isinstance(value, dict) else {key: value, "coverages": kept.get("coverages", {})}}


def _with_file(section: dict[str, Any], file: object) -> dict[str, Any]:
    return section | {"file": file, "sheet": None, "range": None}


def _raw(spec: SpecLike) -> tuple[dict[str, Any], Origin, Path | None]:
    if isinstance(spec, Mapping):
        return dict(spec), Origin(), None
    if not isinstance(spec, str | PathLike):
        raise InputError(f"Expected a spec as a path or a dict, not a {type(spec).__name__}.")
    path = Path(spec)
    text = read_text(path)
    raw, lines = read_yaml(text, path.name)
    if not isinstance(raw, dict):
        raise InputError(
            f"{path.name} is not a spec. A spec is YAML with `variables`, and either `models` or `base_rate` and "
            "`tables`. `rateplan init FILE` drafts one."
        )
    origin = Origin(path.name, lines)
    refuse_open_choices(raw, origin, text)
    return {key: value for key, value in raw.items() if value is not None}, origin, path


def _with_coverage_tests(raw: dict[str, Any], origin: Origin) -> dict[str, Any]:
    """A coverage's `when` that is a formula is short for a derived variable, `has_<coverage>`, at the level Yes."""
    coverages = raw.get("coverages")
    variables = raw.get("variables", {})
    if not (isinstance(coverages, dict) and isinstance(variables, dict)):
        return raw
    for name, coverage in coverages.items():
        if isinstance(coverage, dict) and isinstance(coverage.get("when"), str):
            variable = f"has_{name}"
            if any(variable in (raw.get(section) or ()) for section in _ENTRIES):
                variable = f"has_the_coverage_{name}"
            origin.lines["variables", variable] = origin.line(("coverages", name, "when"))
            test = {"from": f'if({coverage["when"]}, "Yes", "No")', "levels": ["No", "Yes"], "base": "Yes"}
            variables = variables | {variable: test}
            coverages = coverages | {name: coverage | {"when": {variable: "Yes"}}}
    return raw | {"variables": variables, "coverages": coverages}


def _broken(raw: dict[str, Any], sound: dict[str, Any]) -> frozenset[str]:
    """The sections and entries that were left out."""
    broken = {key for key in raw if key not in sound}
    for section in _ENTRIES:
        if isinstance(raw.get(section), dict):
            broken |= {str(name) for name in raw[section] if name not in sound.get(section, {})}
    return frozenset(broken)


def _place(raw: Any, location: tuple[int | str, ...]) -> Place:
    """The steps of pydantic's location that exist in the spec as it was written."""
    place: list[str | int] = []
    for step in location:
        if isinstance(raw, dict) and step in raw:
            place.append(str(step))
            raw = raw[step]
        elif isinstance(raw, list) and isinstance(step, int):
            place.append(step)
            raw = raw[step]
    return tuple(place)


def _entry(place: Place) -> Place:
    return place[: 2 if place and place[0] in _ENTRIES else 1]


def _without(raw: Any, place: Place) -> Any:
    if isinstance(raw, list) and len(place) > 1:
        return [_without(item, place[1:]) if at == place[0] else item for at, item in enumerate(raw)]
    if not isinstance(raw, dict) or not place:
        return raw
    kept = {key: value for key, value in raw.items() if str(key) != place[0] or len(place) > 1}
    return {key: _without(value, place[1:]) if str(key) == place[0] else value for key, value in kept.items()}


def _message(error: ErrorDetails, model: type[SpecSection] = Spec) -> str:
    kind = error["type"]
    value = error["input"]
    if kind == "value_error":
        return str(error["ctx"]["error"])
    if kind == "missing":
        return f"`{error['loc'][-1]}` is missing. Add it."
    if kind == "extra_forbidden":
        hint = suggest(str(error["loc"][-1]), _keys_at(model, error["loc"][:-1]), "keys here")
        comma = " If it is part of a number or text with a comma, put that in quotes." if value is None else ""
        return f"unknown key. {hint}{comma}"
    if kind == "literal_error":
        choices = error["ctx"]["expected"].replace("'", "").replace(" or ", ", ").split(", ")
        return f'"{value}" is not one of {listing(choices, len(choices))}.'
    shown = f'"{value}": ' if isinstance(value, str | int | float) else ""
    return shown + _MESSAGES.get(kind, error["msg"].replace("Input", "it") + ".")


def _keys_at(model: type[SpecSection], location: tuple[int | str, ...]) -> list[str]:
    """The keys that the section at a location may have."""
    schema = model.model_json_schema()

    def sections(node: dict[str, Any]) -> list[dict[str, Any]]:
        if "$ref" in node:
            return sections(schema["$defs"][node["$ref"].rpartition("/")[2]])
        choices = node.get("anyOf") or node.get("oneOf")
        return [section for choice in choices for section in sections(choice)] if choices else [node]

    nodes = [schema]
    for step in location:
        if str(step).startswith("<"):
            nodes = [node for node in nodes if str(node.get("title")).lower().startswith(str(step)[1:-1])] or nodes
            continue
        inner = (n.get("properties", {}).get(step) or n.get("items") or n.get("additionalProperties") for n in nodes)
        nodes = [section for node in inner if isinstance(node, dict) for section in sections(node)]
    return list(dict.fromkeys(key for node in nodes for key in node.get("properties", {})))
