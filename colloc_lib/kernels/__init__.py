"""Kernels, and the functionals that they are applied to (Chapters 1, 2 and 5)."""
