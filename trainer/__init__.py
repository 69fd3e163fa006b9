"""AdaBoost.MH on arrays: rows in, a forest out, no I/O."""
