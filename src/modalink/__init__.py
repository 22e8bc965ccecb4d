"""Joint tests and shared modes of variation for cohorts measured in several ways."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modalink.analysis.result import SimmrResult
    from modalink.api.distances import distances
    from modalink.api.features import Features
    from modalink.api.iva import IvaResult, iva
    from modalink.api.mancova import MancovaResult, mancova
    from modalink.api.mmiva import MMIVA
    from modalink.api.simmr import simmr
    from modalink.problems import InputError

__version__ = "0.1.0"
__all__ = [
    "MMIVA",
    "Features",
    "InputError",
    "IvaResult",
    "MancovaResult",
    "SimmrResult",
    "distances",
    "iva",
    "mancova",
    "simmr",
]

# Imported on first use, so that the command and each workflow job load only what they need.
_HOMES = {
    "Features": "api.features",
    "InputError": "problems",
    "IvaResult": "api.iva",
    "MMIVA": "api.mmiva",
    "MancovaResult": "api.mancova",
    "SimmrResult": "analysis.result",
    "distances": "api.distances",
    "iva": "api.iva",
    "mancova": "api.mancova",
    "simmr": "api.simmr",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'modalink' has no attribute '{name}'")
    return getattr(import_module(f"modalink.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
