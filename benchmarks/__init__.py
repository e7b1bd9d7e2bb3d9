"""Time every public feature of ``colloc_lib`` beside its peers: see docs/performance.md."""
