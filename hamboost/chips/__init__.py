"""Compiling, measuring and running exported models."""
