"""Choosing the kernel from the data (Chapter 4)."""
