"""The inputs whose features pin each version of an extractor, in `golden/NAME-VERSION.npz`."""

import numpy as np
from drawn import scan
from scipy.ndimage import zoom


def inputs():
    """Name: image, mask and region."""
    image, mask = scan(7, "malignant", 96)
    box = mask.any(axis=1)[:, None] & mask.any(axis=0)
    grain = np.random.RandomState(0).randint(0, 9, (1344, 1728))
    large = (zoom(image, (14, 18), order=1) * 0.95 + grain).astype(np.uint8)
    deep = (500 + 13 * image.astype(int) + grain[:96, :96]).astype(np.uint16)
    return {
        "mask": (image, mask, "mask"),
        "box": (image, box, "box"),
        "neither": (image, None, "none"),
        "large": (large, zoom(mask, (14, 18), order=0), "mask"),
        "large, neither": (large, None, "none"),
        "16-bit": (deep, mask, "mask"),
    }
