"""Tiny boosted classifiers with identical integer scores in Python, ONNX and C."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hamboost.estimator import HamBoostClassifier as HamBoostClassifier
    from hamboost.exporters.c.source import export_c as export_c
    from hamboost.exporters.onnx.graph import export_onnx as export_onnx
    from hamboost.model.model import Model as Model
    from hamboost.model.model import load as load
    from hamboost.windows.transformer import WindowFeatures as WindowFeatures

# Where Git makes no links, as on Windows, a checkout has small files in place of four subpackages.
if Path(__path__[0], "trainer").is_file():
    __path__.append(str(Path(__path__[0]).parent))

# Imported on first use: scikit-learn, Numba and onnx each take longer than `--help` may.
_HOMES = {
    "HamBoostClassifier": "hamboost.estimator",
    "Model": "hamboost.model.model",
    "WindowFeatures": "hamboost.windows.transformer",
    "export_c": "hamboost.exporters.c.source",
    "export_onnx": "hamboost.exporters.onnx.graph",
    "load": "hamboost.model.model",
}
__all__ = ["HamBoostClassifier", "Model", "WindowFeatures", "export_c", "export_onnx", "load"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hamboost' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
