"""Users' files in, examples out: the entry points of this package. See docs/data.md."""

from hamboost.data.examples import Examples
from hamboost.data.for_model import load_for_model
from hamboost.data.for_training import load_for_training

__all__ = ["Examples", "load_for_model", "load_for_training"]
