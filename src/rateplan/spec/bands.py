"""A banded variable from its spec: edges or labels, named levels, and the end of its last band."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import pairwise

from rateplan.decimals import exact, places_of, spell
from rateplan.errors import InputError, listing
from rateplan.files.cells import parse_number
from rateplan.files.dates import iso_date
from rateplan.spec.calculation import iso_text
from rateplan.spec.fields import number
from rateplan.tables.band_labels import BandLabel, band_order, read_band_label
from rateplan.tables.samples import example_value
from rateplan.tables.variables import Banded

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def with_bands(variable: Banded, bands: Sequence[str], named: Sequence[str]) -> Banded:
    """A band goes by its lower edge, or by a label such as `16-24`. An entry with no digit is a named level."""
    worded = (each for each in bands if not re.search(r"\d|inf$", each, re.IGNORECASE))
    named = [*(each for each in worded if each not in named), *named]
    bands = [each for each in bands if each not in named]
    of_dates = any(_ISO_DATE.search(each) for each in bands)
    edges = _lower_edges(bands, variable.closed, of_dates)
    levels = [iso_date(edge) if of_dates and math.isfinite(edge) else spell(edge) for edge in edges]
    if len(edges) + len(named) < 2 or not edges or sorted(set(edges)) != edges:
        raise InputError(
            f"bands are lower edges, which must be two or more rising numbers, not {listing(levels)}. Put them in "
            "order here or, under `bands: table`, in the table."
        )
    if len({*levels, *named}) < len(levels) + len(named):
        raise InputError("each named level must stand once, and be no band's edge.")
    variable = replace(variable, levels=(*levels, *named), named=tuple(named), base=levels[0], of_dates=of_dates)
    variable = with_end(variable, bands[-1:])
    for text, following in zip(bands, [*bands[1:], None], strict=True):
        if _is_label(text):
            _require_no_gap(variable, text, following)
            variable.key(text)  # refuses ends that contradict `closed`
    _require_even_joins(bands, of_dates)
    return variable


def bands_among(keys: Sequence[str], levels: Sequence[str]) -> list[str]:
    """The bands that some tables' keys name, each once. `levels` are the named ones that the spec lists.

    Labels are put in order, since their ends must meet. Bare edges alone are not: one out of order may be mistyped.
    """
    named = []
    by_start: dict[float, str] = {}
    for key in dict.fromkeys(keys):
        start = band_order(key)
        if key in levels or start == math.inf:
            named.append(key)
        else:
            _refuse_value_beside_over(by_start.setdefault(start, key), key)
    bands = list(by_start.values())
    return [*(sorted(bands, key=band_order) if any(map(_is_label, bands)) else bands), *named]


def _refuse_value_beside_over(first: str, second: str) -> None:
    """As in `0, 1, 2, More than 2`, where no band can hold the 2 alone and leave the next all above it."""
    value = parse_number(first)
    label = read_band_label(second)
    if value is not None and label and label.includes_low is False:
        raise InputError(f'"{first}" and "{second}" share an edge. For a count, write "{spell(value + 1)} or more".')


def _require_even_joins(bands: Sequence[str], of_dates: bool) -> None:
    """Bands all share their ends, as `0-10` and `10-25` do, or all step by one last digit, as `0-9` and `10-24` do.

    Among bands that step, a shared end lies in two bands. A wider step leaves amounts with none.
    """
    labels = {text: _ends(text, of_dates) for text in bands}
    ends = [end for label in labels.values() for end in (label.low, label.high) if end and math.isfinite(end)]
    unit = exact(1).scaleb(-max(map(places_of, ends), default=0))
    steps = {}
    for (text, label), (next_text, following) in pairwise(labels.items()):
        is_worded = label.includes_high is False or following.includes_low is False
        if label.high is not None and following.low is not None and not is_worded:
            steps[text, next_text] = exact(following.low) - exact(label.high)
    for (text, next_text), step in steps.items():
        if step > unit:
            raise InputError(
                f'the bands "{text}" and "{next_text}" leave a gap. Close it or, if no risk lies in it, list the '
                "lower edges under `bands`."
            )
        if step == 0 and any(steps.values()):
            raise InputError(
                f'the bands "{text}" and "{next_text}" overlap, since the other bands include both of their ends. '
                "Leave the end that they share in one of them."
            )


def _ends(text: str, of_dates: bool) -> BandLabel:
    """Those of a label, or the lower one of a bare edge."""
    label = read_band_label(text) if _is_label(text) else None
    return label or BandLabel(low=_edge(text, of_dates))


def _require_no_gap(variable: Banded, text: str, following: str | None) -> None:
    label = read_band_label(text)
    if following is None or label is None or label.high is None:
        return
    spans = zip(variable.edges, variable.edges[1:], strict=False)
    if not any(label.spans(low, high, is_first=low == variable.edges[0]) for low, high in spans):
        raise InputError(
            f'the bands "{text}" and "{following}" leave a gap, or overlap. Make each begin where the one before it '
            "ends. For amounts that are not offered, add a band with `refer` in its cell."
        )


def with_end(variable: Banded, keys: Sequence[str]) -> Banded:
    """The variable with the upper end that any of these labels gives to its last band."""
    for text in filter(_is_label, keys):
        label = read_band_label(text)
        if label is None or label.high is None or text in variable.named:
            continue
        is_first = len(variable.edges) == 1
        if replace(label, high=None).spans(variable.edges[-1], math.inf, is_first) and label.high >= variable.edges[-1]:
            if variable.end not in (None, label.high):
                raise InputError(
                    f'"{text}" ends the last band elsewhere than at {variable.spelled(variable.end or 0)}.'
                )
            variable = replace(variable, end=label.high, includes_end=label.includes_high is not False)
    return variable


def with_labels(variable: Banded, labels: Mapping[str, str]) -> Banded:
    """The variable with the user's words for its bands. They may not read as the name of another band."""
    worded = {variable.key(band): words for band, words in labels.items()}
    for band, words in worded.items():
        other = band
        with suppress(InputError):
            other = variable.key(words)
        if other != band:
            raise InputError(
                f'the label "{words}" of the band {variable.label(band)} names the band {variable.label(other)}. '
                "Reword it."
            )
    return replace(variable, labels=worded)


def stand_in(variable: Banded, band: str | None) -> str | None:
    """For `missing` or `unknown`: a named level, or an amount in the band with this edge. Any other is itself."""
    if band is None:
        return None
    if variable.matcher.match(band.replace("-.inf", "-inf")):
        return example_value(replace(variable, mapping={}), variable.key(band))
    if not re.search(r"\d", band):
        raise InputError(f'"{band}" is not a band. To give such risks a factor of their own, add `levels: [{band}]`.')
    return iso_text(band) if variable.of_dates else spell(number(band))


def _is_label(text: str) -> bool:
    return parse_number(text) is None and not _ISO_DATE.fullmatch(text) and read_band_label(text) is not None


def _lower_edges(bands: Sequence[str], closed: str, of_dates: bool) -> list[float]:
    """Where bands are closed on the right, each starts at the end that the one before it gives."""
    edges = []
    end = None
    for text in bands:
        label = read_band_label(text) if _is_label(text) else None
        if closed == "right" and end is not None:
            edges.append(end)
        elif label:
            edges.append(-math.inf if label.low is None else label.low)
        else:
            edges.append(_edge(text, of_dates))
        end = label.high if label else None
    return edges


def _edge(text: str, of_dates: bool) -> float:
    if re.fullmatch(r"-\.?inf", text, re.IGNORECASE):
        return -math.inf
    return date.fromisoformat(iso_text(text)).toordinal() if of_dates else number(text)
