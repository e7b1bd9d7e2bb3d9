"""The book's figure style, and captioned figures with or without a slider."""

from base64 import b64encode
from collections.abc import Callable, Iterable
from html import escape
from io import BytesIO
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from cycler import cycler
from IPython.display import Markdown, display
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#666666"

_PRINT_DPI, _FRAME_DPI, _SCREEN_DPI = 160, 130, 105

# Inline, because JupyterLab and a page opened from disk share no other place for a script.
_SHOW_FRAME = (
    "const frames = this.closest('.slider').querySelectorAll('img');"
    "frames.forEach((frame, i) => frame.style.display = i == this.value ? 'block' : 'none');"
    "this.nextElementSibling.textContent = frames[this.value].dataset.value;"
    "this.setAttribute('aria-valuetext', frames[this.value].dataset.value)"
)


def use_style() -> None:
    """Give Matplotlib the book's sizes and colours."""
    plt.style.use(
        {
            "figure.figsize": (7, 3.6),
            "figure.constrained_layout.use": True,
            "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 11,
            "font.size": 10.5,
            "legend.fontsize": 9.5,
            "legend.framealpha": 0.85,
            "legend.edgecolor": "none",
            "lines.markersize": 5,
        }
    )


def band(
    ax: Axes, x: ArrayLike, mean: ArrayLike, std: ArrayLike, label: str, color: str = BLUE
) -> None:
    """Shade ``mean`` ± 1.96 ``std``, a Gaussian 95% band; ``label`` says of what."""
    half_width = 1.96 * np.asarray(std)
    low, high = np.asarray(mean) - half_width, np.asarray(mean) + half_width
    ax.fill_between(x, low, high, color=color, alpha=0.2, linewidth=0, label=label)


def show(figure: Figure, caption: str, alt: str) -> None:
    """Display a figure above its Markdown ``caption``; ``alt`` tells what it looks like."""
    _display(figure, caption, alt, {})


def slider(
    draw: Callable[[Any], Figure],
    values: Iterable[Any],
    *,
    label: str,
    caption: str,
    alt: str,
    format: str = "{}",
    start: int = 0,
) -> None:
    """Display one frame for each value, behind a slider that needs no running kernel.

    Parameters
    ----------
    draw
        Returns a new figure for a value. Fix its axis limits, so that only the data move.
    values
        The slider's positions. Each adds about 25 kB to the page.
    label, format
        The slider's name, and how to write a value beside it.
    caption, alt
        As for :func:`show`.
    start
        Index of the frame shown first, which is also the still for print.
    """
    values = list(values)
    if not 0 <= start < len(values):
        raise ValueError(f"start is {start} but there are {len(values)} values; give an index")
    texts = [escape(format.format(value)) for value in values]
    frames = []
    for index, (value, text) in enumerate(zip(values, texts)):
        figure = draw(value)
        frames.append(
            f'<img src="data:image/png;base64,{_png(figure, _FRAME_DPI)}" data-value="{text}" '
            f'alt="{escape(alt)} ({escape(label)}: {text})" width="{_width(figure)}" '
            f'style="max-width:100%;display:{"block" if index == start else "none"}">'
        )
        if index == start:
            still = figure
    # Without data-lm-suppress-shortcuts, JupyterLab takes the arrow keys for itself.
    control = (
        f'<label style="display:flex;gap:0.7em;align-items:center;max-width:{_width(still)}px">'
        f'{escape(label)} <input type="range" max="{len(values) - 1}" value="{start}" '
        f'aria-valuetext="{texts[start]}" autocomplete="off" oninput="{_SHOW_FRAME}" '
        'data-lm-suppress-shortcuts style="flex:1;min-width:5em">'
        f'<span style="min-width:4.5em">{texts[start]}</span></label>'
    )
    html = f'<div class="slider">{"".join(frames)}{control}</div>'
    _display(still, caption, alt, {"text/html": html})


def _display(figure: Figure, caption: str, alt: str, extra: dict[str, str]) -> None:
    # The site takes its alt text from text/plain, and its caption from the next output.
    bundle = {"image/png": _png(figure, _PRINT_DPI), "text/plain": alt, **extra}
    display(bundle, raw=True, metadata={"image/png": {"width": _width(figure)}})
    display(Markdown(caption))


def _width(figure: Figure) -> int:
    return round(figure.get_figwidth() * _SCREEN_DPI)


def _png(figure: Figure, dpi: int) -> str:
    """Close the figure and encode it; a palette makes the file about three times smaller."""
    full, small = BytesIO(), BytesIO()
    figure.savefig(full, format="png", dpi=dpi, pil_kwargs={"compress_level": 0})
    plt.close(figure)
    Image.open(full).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(small, "png")
    return b64encode(small.getvalue()).decode()
