"""Penalised least squares in a basis, for many values of lam (Chapters 7 and 8)."""
