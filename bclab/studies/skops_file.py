"""Estimators in a file that runs no code when it is opened."""

import warnings
from collections.abc import Iterable
from typing import Any
from zipfile import ZIP_DEFLATED

import skops.io
from sklearn.exceptions import InconsistentVersionWarning

from bclab._util.errors import InputError

# What fitted estimators hold, beyond the scikit-learn and NumPy types that skops trusts.
TRUSTED = [
    "bclab.evaluation.selection.InformationGain",
    "builtins.bytearray",
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "numpy.dtype",
    "sklearn.tree._tree.Tree",
    "xgboost.core.Booster",
]


def dump_estimators(estimators: Any) -> bytes:
    return skops.io.dumps(estimators, compression=ZIP_DEFLATED)


def load_estimators(content: bytes, expected: Iterable[str]) -> Any:
    """Open a skops file that may hold the `expected` types too, and refuse any other."""
    trusted = [*TRUSTED, *expected]
    if strange := sorted(set(skops.io.get_untrusted_types(data=content)) - set(trusted)):
        raise InputError(f"Its model holds types that no study needs: {', '.join(strange)}.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)  # its answers are checked
        return skops.io.loads(content, trusted=trusted)
