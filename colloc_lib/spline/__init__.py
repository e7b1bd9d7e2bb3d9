"""The smoothing spline in linear time (Chapter 9)."""
