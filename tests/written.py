"""Drawn pixels, and ways to write them as image files."""

import numpy as np
import pydicom
from PIL import Image
from pydicom import uid

from bclab.data.folders import Entry
from bclab.data.images import read_image
from bclab.data.opening import open_case

GREY = np.random.RandomState(0).randint(3, 250, (48, 64)).astype(np.uint8)
WIDE = GREY.astype(np.uint16)
DEEP = np.random.RandomState(1).randint(0, 4096, (48, 64)).astype(np.uint16)


def disc(radius=15, row=24, column=30, shape=(48, 64)):
    rows, columns = np.indices(shape)
    return np.hypot(rows - row, columns - column) < radius


DISC = disc()


def save(path, pixels, mode=None, **options):
    picture = Image.fromarray(pixels)
    (picture.convert(mode) if mode else picture).save(path, **options)
    return path


def item(**tags):
    data = pydicom.Dataset()
    data.update(tags)
    return data


def dicom(path, pixels, kind="MONOCHROME2", bits=None, syntax=None, **tags):
    data = item(SOPClassUID=uid.SecondaryCaptureImageStorage)
    data.set_pixel_data(pixels, kind, bits or 8 * pixels.itemsize)
    data.update(tags)
    if syntax:
        data.compress(syntax)
    data.save_as(path, enforce_file_format=True)
    return path


def same(path, expected):
    np.testing.assert_array_equal(read_image(path), expected, strict=True)


def opened(image, *masks, pixel_mm=None):
    case, problems = open_case(Entry(image.name, "benign", image, masks, pixel_mm=pixel_mm))
    assert problems == []
    return case
