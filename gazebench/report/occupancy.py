"""Which tokens a stream uses, drawn in degrees."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gazebench.report.drawing import COLOURS, panels, wrapped
from gazebench.results.folder import Result
from gazebench.tokenizers import Tokenizer
from gazebench.tokenizers.channel import Channel
from gazebench.tokenizers.features import Motion
from gazebench.tokenizers.fitted import KMeans
from gazebench.tokenizers.quantizers import Grid, Polar

PIXELS, PIXELS_OF_LARGE, LARGE_VOCABULARY = 288, 96, 4096
KNEE_DEG = 0.3  # an uneven quantizer's axes are linear up to here, and logarithmic beyond
LOWEST_DECADE, OUTLINED_BINS = -5, 512
CAPTION = (
    "The share of tokens in each bin, with event types added together. Grey bins are unused. Bins that grow "
    "away from zero have logarithmic axes. A quantizer that cannot be mapped is shown by token id."
)


class Raster(NamedTuple):
    bins: np.ma.MaskedArray  # the bin of each pixel
    span_deg: np.ndarray
    warped: bool


class Map(NamedTuple):
    title: str
    counts: np.ndarray
    channel: Channel | None = None
    raster: Raster | None = None


def maps(result: Result, role: str, title: str) -> Iterator[Map]:
    """One for each channel, and none for continuous values."""
    counts = np.array(result.json("distributions.json")[role]["token_counts"])
    if not counts.any():
        return
    try:
        channels = Tokenizer.from_json(result.json("tokenizer.json")).channels
        rasters = [_raster(channel) for channel in channels]
    except Exception:  # a user's class, which may not be imported here, or may refuse made-up values
        yield Map(title, counts)
        return
    parts = np.split(counts, np.cumsum([channel.size for channel in channels])[:-1])
    for channel, part, raster in zip(channels, parts, rasters, strict=True):
        if part.any():
            yield Map(title, part, channel, raster)


def _raster(channel: Channel) -> Raster | None:
    """Encoding every pixel finds the true outline of the bins, for any quantizer."""
    quantizer = channel.quantizer
    if quantizer.size == 1:
        return None
    centres = np.abs(quantizer.centres_deg())
    reach = getattr(quantizer, "range_deg", None) or getattr(quantizer, "radius_deg", None)
    span_deg = np.broadcast_to(reach or np.maximum(1.15 * centres.max(axis=0), 1), 2)
    warped = isinstance(channel.feature, Motion) and type(quantizer) not in (Grid, Polar, KMeans)
    pixels = PIXELS if quantizer.size <= LARGE_VOCABULARY else PIXELS_OF_LARGE
    steps = np.outer((np.arange(pixels) + 0.5) / pixels * 2 - 1, _warp(span_deg, warped))
    steps_deg = np.sinh(steps) * KNEE_DEG if warped else steps
    points = np.stack([axis.ravel() for axis in np.meshgrid(*steps_deg.T)], axis=1)
    bins, blank = (
        flat.reshape(pixels, pixels) for flat in (quantizer.encode(points), quantizer.outside(points))
    )
    # Uneven bins hold similar shares, so colour alone cannot part them.
    if type(quantizer) not in (Grid, Polar) and quantizer.size <= OUTLINED_BINS:
        blank = blank | (bins != np.roll(bins, 1, axis=0)) | (bins != np.roll(bins, 1, axis=1))
    return Raster(np.ma.masked_array(bins, blank), span_deg, warped)


def _warp(degrees: np.ndarray, warped: bool) -> np.ndarray:
    return np.arcsinh(degrees / KNEE_DEG) if warped else degrees


def draw(found: list[Map]) -> Figure:
    figure, axes = panels(len(found), 4, {1: 3.4, 2: 2.7, 3: 1.9, 4: 1.45}.get(len(found), 1.75))
    for own, panel in zip(axes, found, strict=True):
        own.set_title(wrapped(panel.title, 24), fontsize=7)
        (_draw_map if panel.raster else _draw_ids)(own, panel)
    if images := [image for own in axes for image in own.images]:
        decades = range(LOWEST_DECADE, 1)
        bar = figure.colorbar(images[0], ax=axes, shrink=min(0.9, 2.2 / figure.get_figheight()))
        bar.set_ticks(decades, labels=[f"{100 * 10.0**decade:g}" for decade in decades])
        bar.set_label("Share of tokens (%)")
    return figure


def _draw_map(axes: Axes, panel: Map) -> None:
    assert panel.channel and panel.raster
    channel, (bins, span_deg, warped) = panel.channel, panel.raster
    shares = panel.counts.reshape(2 if channel.event_type else 1, -1).sum(axis=0) / panel.counts.sum()
    decades = np.where(shares > 0, np.log10(np.maximum(shares, 10.0**LOWEST_DECADE)), LOWEST_DECADE - 1)
    x, y = _warp(span_deg, warped)
    axes.imshow(
        np.ma.masked_array(decades[bins.filled(0)], bins.mask),
        colormaps["viridis"].with_extremes(under="#DDDDDD"),
        vmin=LOWEST_DECADE,
        vmax=0,
        origin="lower",
        extent=(-x, x, -y, y),
        aspect="auto",
        interpolation="none",
    )
    for axis, span in zip((axes.xaxis, axes.yaxis), span_deg, strict=True):
        if warped:
            ticks = np.array([tick for tick in (-10, -1, 0, 1, 10) if abs(tick) <= span])
            axis.set_ticks(_warp(ticks, True), [f"{tick}".replace("-", "\N{MINUS SIGN}") for tick in ticks])
    axes.tick_params(labelsize=6)
    change = "Δ " if isinstance(channel.feature, Motion) else ""
    axes.set(xlabel=f"{change}Yaw (°)", ylabel=f"{change}Pitch (°)")
    names = ["zero", "outside"] if channel.has_zero else ["outside"]
    for name, share in zip(names, shares[channel.quantizer.size :], strict=False):
        axes.title.set_text(f"{axes.get_title()}\n{name} {share:.1%}")


def _draw_ids(axes: Axes, panel: Map) -> None:
    percent = 100 * panel.counts / panel.counts.sum()
    axes.stairs(percent, np.arange(len(percent) + 1) - 0.5, fill=True, color=COLOURS[0])
    axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.set(xlabel="Token id", ylabel="Share (%)")
