"""The least-norm estimate and its error, for a given kernel (Chapters 1 to 5)."""
