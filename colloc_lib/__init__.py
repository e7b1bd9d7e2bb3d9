"""The library behind *Learning by Collocation*."""
