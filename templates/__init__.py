"""Jinja templates. They print; Python decides."""
