"""The `hamboost` command."""
