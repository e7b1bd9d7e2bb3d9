"""Linear discriminant analysis (Chapter 6)."""
