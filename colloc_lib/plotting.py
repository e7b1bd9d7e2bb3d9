"""The book's figure style, and captioned figures: still, behind a slider, or live."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable
from html import escape
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import Markdown, display
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#666666"

_PICTURE_DPI, _SCREEN_DPI = 170, 110


def use_style() -> None:
    """Give Matplotlib the book's colours, and sizes that stay legible on a phone."""
    plt.style.use(Path(__file__).with_name("book.mplstyle"))
    plt.rc("axes", prop_cycle=plt.cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]))


def band(
    ax: plt.Axes, x: ArrayLike, mean: ArrayLike, std: ArrayLike, label: str, color: str = BLUE
) -> None:
    """Shade ``mean`` ± 1.96 ``std``, a Gaussian 95% band; ``label`` says of what."""
    middle, half = np.asarray(mean), 1.96 * np.asarray(std)
    ax.fill_between(x, middle - half, middle + half, color=color, alpha=0.2, lw=0, label=label)


def show(figure: Figure, caption: str, alt: str) -> None:
    """Display a figure above its Markdown ``caption``; ``alt`` tells what it looks like."""
    _display(figure, caption, alt)


def slider(
    draw: Callable[[Any], Figure],
    values: Iterable[Any],
    *,
    label: str,
    caption: str,
    alt: str,
    format: str | Callable[[Any], str] = "{}",
    start: int = 0,
) -> None:
    """Display one frame for each value, behind a slider that needs no running kernel.

    Parameters
    ----------
    draw
        Returns a new figure for a value. Fix its axis limits, so that only the data move.
    values
        The slider's positions. Each adds about 25 kB to the page.
    label
        The slider's name.
    format
        What to write for a value: a format string, or a function that gives the frame's figures.
    caption, alt
        As for :func:`show`.
    start
        Index of the frame shown first, which is also the still for print.
    """
    values = list(values)
    if not 0 <= start < len(values):
        raise ValueError(f"start is {start} but there are {len(values)} values; give an index")
    texts = [format(value) if callable(format) else format.format(value) for value in values]
    # Each figure is closed before the next is drawn, so that Matplotlib never holds many.
    figures, pictures = zip(*((figure, _png(figure)) for figure in map(draw, values)))
    words, numbers = {"label": label, "texts": texts}, {"pictures": pictures, "start": start}
    _display(figures[start], caption, alt, "frames", words=words, numbers=numbers)


def live(figure: Figure, kind: str, *, caption: str, alt: str, **numbers: Any) -> None:
    """Display a figure that follows the mouse, a finger or the keys, with no running kernel.

    Parameters
    ----------
    figure
        The still, for print and for a notebook that is not yet trusted. The live figure takes
        the limits and labels of its axes, which must be linear, from this one.
    kind, numbers
        What the reader does, and the arrays that the page needs for it.

        ``"measure"``: add and drag measurements of a function. It needs a ``grid``, the
        ``covariance`` on it (one row will do for a stationary kernel on an even grid), and the
        first ``sites``, which lie on the grid, and ``values``. It may take ``noise``;
        ``constant=True`` for an unknown mean; ``band=False``; a ``unit``; the ``truth`` on the
        grid and a ``truth_name``; a ``target``, whose weights fill a second pair of axes;
        ``facts``, each a dictionary of ``kind`` (``"slope"`` or ``"average"``), ``at``, ``value``
        and its ``covariance`` with the grid and then the facts; and unconditional ``samples``
        at the grid and then the facts, for exact data.

        ``"project"``: turn a direction among ``points`` of the plane with two ``labels``,
        starting at an ``angle`` in degrees. The second axes hold histograms of 60 bins.

        ``"sweep"``: move ``lam`` between its ``limits``, in a fit to ``x`` and ``y`` with
        orthonormal ``modes`` as columns, of roughness ``kappa``. The second axes hold the
        shrinkage factors. This and ``"project"`` may take ``stops``, values to go to by name.

        ``"leverage"``: drag one of the points ``x``, ``y``, at first number ``chosen``. The
        ``smoother`` takes ``y`` to the fit on a ``grid``, and ``hat`` to the fit at ``x``.
    caption, alt
        As for :func:`show`.
    """
    if kind not in (kinds := ("measure", "project", "sweep", "leverage")):
        raise ValueError(f"kind is {kind!r}, which is unknown; give one of {kinds}")
    axes = [[ax.get_xlim(), ax.get_ylim(), ax.get_xlabel(), ax.get_ylabel()] for ax in figure.axes]
    _display(figure, caption, alt, kind, numbers={**numbers, "axes": axes})


def _display(figure: Figure, caption: str, alt: str, kind: str = "", **data: dict) -> None:
    picture, width = _png(figure), round(figure.get_figwidth() * _SCREEN_DPI)
    # The site takes its alt text from text/plain, and its caption from the next output.
    bundle = {"image/png": picture, "text/plain": alt}
    if kind:
        # nbval compares data-words and skips data-numbers, whose last digits vary with the BLAS.
        attributes = " ".join(f'data-{name}="{_json(value)}"' for name, value in data.items())
        css, js = (Path(__file__).with_name(f).read_text("utf-8") for f in ("live.css", "live.js"))
        bundle["text/html"] = (
            f'<div class="live" data-kind="{kind}" {attributes}><img alt="{escape(alt)}" '
            f'width="{width}" src="data:image/png;base64,{picture}"></div>'
            f"<style>{css}</style><i>Run this cell to move the figure.</i><script>{js}</script>"
        )
    display(bundle, raw=True, metadata={"image/png": {"width": width}})
    display(Markdown(caption))


def _json(value: dict) -> str:
    return escape(json.dumps(value, default=lambda array: np.asarray(array).tolist()))


def _png(figure: Figure) -> str:
    """Close the figure and encode it; a palette makes the file about three times smaller."""
    full, small = BytesIO(), BytesIO()
    figure.savefig(full, format="png", dpi=_PICTURE_DPI, pil_kwargs={"compress_level": 0})
    plt.close(figure)
    Image.open(full).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(small, "png")
    return b64encode(small.getvalue()).decode()
