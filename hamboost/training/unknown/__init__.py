"""Fitting the novelty, by which a model calls an input unknown."""
