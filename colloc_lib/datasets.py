"""The real data that the chapters use. Credit and terms are in ``data/README.md``."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from colloc_lib.checks import Array

_DATA = Path(__file__).with_name("data")


class Labelled(NamedTuple):
    """A table ``x`` of shape (n, d), a class label for each row and a name for each column."""

    x: Array
    labels: NDArray
    features: tuple[str, ...]


class CO2(NamedTuple):
    """Mid-month times in years, and concentrations in parts per million."""

    year: Array
    ppm: Array


class GDP(NamedTuple):
    """Starts of quarters in years, and GDP in billions of 2005 dollars at annual rates."""

    year: Array
    gdp: Array


class Terrain(NamedTuple):
    """A grid: ``height[i, j]``, in metres, lies at ``east[j]`` and ``north[i]``, in kilometres."""

    east: Array
    north: Array
    height: Array

    @property
    def points(self) -> Array:
        """The (east, north) of every cell, in the order of ``height.ravel()``."""
        return np.stack(np.meshgrid(self.east, self.north), axis=-1).reshape(-1, 2)


def _labelled(file: str, label_type: type, columns: slice = slice(1, None)) -> Labelled:
    """Labels from the first column and features from ``columns``, for the complete rows."""
    table = np.loadtxt(_DATA / file, delimiter=",", dtype=str)
    header, rows = table[0], table[(table[:, columns] != "").all(axis=1)][1:]
    labels = np.array([label_type(label) for label in rows[:, 0]])
    return Labelled(rows[:, columns].astype(float), labels, tuple(header[columns].tolist()))


def _columns(file: str, *wanted: str) -> list[Array]:
    table = np.genfromtxt(_DATA / file, delimiter=",", names=True)
    return [table[heading].copy() for heading in wanted]


def breast_cancer() -> Labelled:
    """569 biopsies with 30 features, benign or malignant (Wolberg, Street and Mangasarian)."""
    return _labelled("breast_cancer.csv", str)


def digits() -> Labelled:
    """1,797 handwritten digits of 8 x 8 pixels (Alpaydin and Kaynak)."""
    return _labelled("digits.csv", int)


def penguins() -> Labelled:
    """The 342 measured penguins of three species (Gorman and Palmer Station LTER).

    >>> cl.datasets.penguins().features
    ('bill_length_mm', 'bill_depth_mm', 'flipper_length_mm', 'body_mass_g')
    """
    return _labelled("penguins.csv", str, slice(2, 6))


def wine() -> Labelled:
    """178 wines of three cultivars with 13 measurements (Forina and colleagues)."""
    return _labelled("wine.csv", int)


def co2() -> CO2:
    """521 monthly means at Mauna Loa, 1958 to 2001, five months absent (Keeling and Whorf)."""
    return CO2(*_columns("co2_monthly.csv", "decimal_year", "co2_ppm"))


def gdp() -> GDP:
    """US real GDP, 1959 Q1 to 2009 Q3 (Federal Reserve Bank of St. Louis).

    The figures are annual rates, so a year's GDP is the mean of its quarters.
    """
    year, quarter, real_gdp = _columns("us_macro_quarterly.csv", "year", "quarter", "realgdp")
    return GDP(year + (quarter - 1) / 4, real_gdp)


def indicators() -> dict[str, Array]:
    """Three US series for the quarters of :func:`gdp`, from the same compilation.

    ``"unemployment"`` is in per cent (Bureau of Labor Statistics). ``"consumption"`` and
    ``"investment"`` are the private spending that forms most of GDP, in its units.
    """
    columns = _columns("us_macro_quarterly.csv", "unemp", "realcons", "realinv")
    return dict(zip(["unemployment", "consumption", "investment"], columns))


def terrain() -> Terrain:
    """The 344 x 403 elevation grid of the Jacksboro fault that Matplotlib ships.

    This loader needs Matplotlib. Distances run from the south-west corner.
    """
    from matplotlib.cbook import get_sample_data

    with np.load(str(get_sample_data("jacksboro_fault_dem.npz", asfileobj=False))) as grid:
        height = grid["elevation"][::-1].astype(float)  # The file starts at the northern edge.
        km_per_degree = np.radians(6371.0)
        latitude = np.radians((grid["ymin"] + grid["ymax"]) / 2)
        east = np.arange(height.shape[1]) * grid["dx"] * km_per_degree * np.cos(latitude)
        north = np.arange(height.shape[0]) * grid["dy"] * km_per_degree
    return Terrain(east, north, height)
