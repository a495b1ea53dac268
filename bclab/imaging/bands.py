"""What the contourlet and shearlet transforms share: their result, and a cache for filters."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from threading import Lock
from typing import Any, Self, TypeVar

import numpy as np
from cachetools import LRUCache, cached
from cachetools.keys import hashkey
from numpy.typing import ArrayLike

from bclab._util.errors import InputError
from bclab.imaging.arrays import as_image

T = TypeVar("T")

_filters: LRUCache[Any, Any] = LRUCache(256 * 2**20, getsizeof=attrgetter("nbytes"))
_lock = Lock()


@dataclass(frozen=True, eq=False, repr=False)
class Bands:
    """Subbands of an image of `shape`, low-pass first and then coarse to fine."""

    bands: tuple[np.ndarray, ...]
    names: tuple[str, ...]
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.bands)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self.bands)

    def __getitem__(self, key: Any) -> Any:
        """Take a band by position or by name, or several by a slice."""
        if isinstance(key, str):
            return dict(zip(self.names, self.bands, strict=True))[key]
        return self.bands[key]

    def with_bands(self, bands: Iterable[ArrayLike]) -> Self:
        """A copy that holds other bands of the same shapes, ready for `inverse`.

        Parameters
        ----------
        bands : iterable of 2-D arrays
            One for each band, in order.
        """
        new = tuple(as_image(band).astype(np.float64, copy=False) for band in bands)
        if len(new) != len(self):
            raise InputError(f"bands must hold {len(self)} arrays, not {len(new)}.")
        for name, old, band in zip(self.names, self, new, strict=True):
            if band.shape != old.shape:
                raise InputError(f"Band {name} must have shape {old.shape}, not {band.shape}.")
        return replace(self, bands=new)

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<{type(self).__name__}: {len(self)} bands of a {rows}×{columns} image>"


def cache_filters(build: Callable[..., T]) -> Callable[..., T]:
    """Memoise a function in the LRU cache that all filters share, which is bounded in bytes."""
    return cached(_filters, partial(hashkey, build), _lock)(build)
