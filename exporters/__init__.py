"""A model in, files out. Nothing here imports Numba."""
