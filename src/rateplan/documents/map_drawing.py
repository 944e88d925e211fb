"""Maps as pictures. Each pixel takes the colour of its nearest place, so a map of many places stays light."""

import io
import math
import warnings
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from rateplan.decimals import Array
from rateplan.documents.lettering import SIZE, shortened, width_of
from rateplan.documents.palette import LABEL, MUTED
from rateplan.documents.view import Map
from rateplan.tables.neighbours import map_points

WIDTH = 504  # of the whole picture, in points
HEIGHT = 280  # of the whole picture, in points
LEGEND = 104  # the width kept for it, in points
LEGEND_TEXT = 66  # the width beside a swatch, in points
PIXELS = 2.5  # to a point
REACH = 0.62  # how far a place's colour spreads, as a share of the way to its fifth neighbour
SHADES = 12  # on either side of 1.000
EXTREME = 0.01  # the share of places at each end that may lie beyond the scale
MAX_IN_LEGEND = 20
MAX_LABELS = 90
LABEL_SIZE = 6  # in points
LABEL_ROOM = 3.2  # from a label to the edge of its patch, in points
MAX_BORDERS = 0.15  # the share of the land past which lines between zones would hide their colours
BORDER = (0.25, 0.25, 0.25, 1)
NOT_OFFERED = (0.6, 0.6, 0.6, 1)
STYLE = {
    "font.size": SIZE,
    "text.color": LABEL,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "svg.fonttype": "none",
    "svg.hashsalt": "rateplan",
}


def map_svg(shown: Map) -> bytes:
    return _saved(shown, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))


@lru_cache(maxsize=64)
def map_png(shown: Map) -> bytes:
    """For a workbook, which has no maps of its own."""
    return _saved(shown, format="png", dpi=72 * PIXELS, metadata={"Software": None})


def _saved(shown: Map, **options: Any) -> bytes:
    picture = io.BytesIO()
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # in SVG the reader's fonts draw the text, not matplotlib's
        _figure(shown).savefig(picture, **options)
    return picture.getvalue()


def _figure(shown: Map) -> Figure:
    placed, points = map_points(shown.places)
    nearest = _nearest_places(points.tobytes())
    values = np.asarray(shown.values)[placed]
    figure = Figure((WIDTH / 72, HEIGHT / 72))
    axes = figure.add_axes((0, 0, 1 - LEGEND / WIDTH, 1))
    legend = figure.add_axes((1 - (LEGEND - 12) / WIDTH, 0.08, (LEGEND - 12) / WIDTH, 0.84), xlim=(0, 1), ylim=(0, 1))
    if shown.zones:
        colours = _zone_colours(legend, shown.zones)[values]
        regions = np.where(nearest < 0, -1, values.astype(int)[nearest])
        _label_patches(axes, regions, list(shown.zones))
        if _is_border(regions)[nearest >= 0].mean() > MAX_BORDERS:
            regions = np.minimum(nearest, 0)
    else:
        colours = _factor_colours(legend, values)
        regions = np.minimum(nearest, 0)
    palette = (np.vstack([colours, (1, 1, 1, 1), BORDER]) * 255).round().astype(np.uint8)
    axes.imshow(palette[np.where(_is_border(regions), -1, np.where(nearest < 0, -2, nearest))], interpolation="none")
    axes.set_axis_off()
    legend.set_axis_off()
    return figure


@lru_cache(maxsize=4)
def _nearest_places(places: bytes) -> Array:
    """For each pixel, with north at the top, its nearest place. It is -1 far from any, unless that is inland.

    The places come as the bytes of their points, so that the maps of one variable share the answer.
    """
    from scipy.ndimage import binary_fill_holes
    from scipy.spatial import KDTree

    points, first = np.unique(np.frombuffer(places).reshape(-1, 2), axis=0, return_index=True)
    tree = KDTree(points)
    span = np.ptp(points, axis=0).max() or 1.0
    reach = REACH * np.minimum(tree.query(points, k=[6])[0][:, 0], span / 8)
    low = (points - reach[:, None]).min(axis=0)
    high = (points + reach[:, None]).max(axis=0)
    step = ((high - low) / (WIDTH - LEGEND, HEIGHT)).max() / PIXELS
    east, north = (np.arange(start - 3 * step, end + 3 * step, step) for start, end in zip(low, high, strict=True))
    distances, nearest = tree.query(np.stack(np.meshgrid(east, north[::-1]), axis=-1))
    is_land = binary_fill_holes(distances <= np.maximum(reach[nearest], 2 * step))
    return np.where(is_land, first[nearest], -1).astype(np.int32)


def _is_border(regions: Array) -> Array:
    return np.asarray((regions != np.roll(regions, 1, axis=0)) | (regions != np.roll(regions, 1, axis=1)))


def _factor_colours(legend: Axes, factors: Array) -> Array:
    """Blue below 1.000 and red above it, evenly in the log of the factor."""
    logs = np.log(factors)
    ends = np.quantile(np.append(logs[np.isfinite(logs)], 0), [EXTREME, 1 - EXTREME], method="nearest")
    step = (np.abs(ends).max() or np.nanmax(np.abs(np.append(logs, 0.01)))) / SHADES
    shades = np.clip(np.round(logs / step), -SHADES, SHADES)
    used = np.arange(np.nanmin(np.append(shades, 0)), np.nanmax(np.append(shades, 0)) + 1)

    def colour(shade: Array) -> Array:
        return np.asarray(colormaps["RdBu_r"](0.5 + 0.47 * shade / SHADES))

    height = min(1 / len(used), 0.06)
    for row, (shade, fill) in enumerate(zip(used, colour(used), strict=True)):
        _swatch(legend, row * height, height, fill)
        if shade % 2 == 0:
            is_open = abs(shade) == SHADES and (np.sign(shade) * logs > (SHADES + 0.5) * step).any()
            beyond = (" or more" if shade > 0 else " or less") if is_open else ""
            legend.text(0.26, (row + 0.5) * height, f"{np.exp(shade * step):.3f}{beyond}", va="center_baseline")
    if np.isnan(logs).any():
        _swatch(legend, -0.07, 0.04, NOT_OFFERED)
        legend.text(0.26, -0.05, "Refer", va="center_baseline")
    return np.where(np.isnan(logs)[:, None], NOT_OFFERED, colour(np.nan_to_num(shades)))


def _zone_colours(legend: Axes, zones: dict[str, str]) -> Array:
    """From blue for the first zone, which has the lowest factor, to red for the last."""
    colours = np.asarray(colormaps["Spectral_r"](np.linspace(0.04, 0.94, len(zones))))
    height = min(1 / len(zones), 0.07)
    listed = range(0, len(zones), math.ceil(len(zones) / MAX_IN_LEGEND))
    for row, (name, note) in enumerate(zones.items()):
        _swatch(legend, row * height, height, colours[row])
        if row in listed:
            label = shortened(name, LEGEND_TEXT - width_of(f" {note}"))
            legend.text(0.26, (row + 0.5) * height, label, va="center_baseline")
            legend.text(0.99, (row + 0.5) * height, note, ha="right", va="center_baseline", color=MUTED)
    return colours


def _swatch(legend: Axes, bottom: float, height: float, colour: Array | tuple[float, ...]) -> None:
    legend.add_artist(Rectangle((0, bottom), 0.2, height, facecolor=tuple(colour), lw=0, clip_on=False))


def _label_patches(axes: Axes, regions: Array, names: list[str]) -> None:
    """Write each zone's name at the innermost point of its roomiest patches, unless it would touch another."""
    from scipy.ndimage import distance_transform_edt, label, maximum_position

    inside = (regions >= 0) & ~_is_border(regions)
    depths = distance_transform_edt(inside)
    patches = np.where(depths >= LABEL_ROOM * PIXELS, label(inside)[0], 0)
    roomy = np.flatnonzero(np.bincount(patches.ravel())[1:]) + 1
    spots = maximum_position(depths, patches, roomy) if len(roomy) else []
    taken = np.zeros(regions.shape, dtype=bool)
    for row, column in sorted(spots, key=lambda spot: -depths[spot])[:MAX_LABELS]:
        name = shortened(names[regions[row, column]], LEGEND_TEXT)
        reach = math.ceil(PIXELS * width_of(name) * LABEL_SIZE / SIZE / 2)
        rise = math.ceil(PIXELS * LABEL_SIZE / 2)
        box = np.s_[max(row - rise, 0) : row + rise, column - reach : column + reach]
        if reach <= column <= regions.shape[1] - reach and not taken[box].any():
            taken[box] = True
            axes.text(column, row, name, ha="center", va="center_baseline", size=LABEL_SIZE, color="black")
