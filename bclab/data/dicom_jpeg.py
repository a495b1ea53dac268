"""A pydicom decoding plug-in for JPEG and JPEG-LS, through imagecodecs.

Of pydicom's own plug-ins, the only one that reads 12-bit JPEG is under the GPL.
"""

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

NAME = "bclab"
_END = b"\xff\xd9"
SYNTAXES = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes)


def is_available(syntax: str) -> bool:
    return syntax in SYNTAXES


def decode_frame(source: bytes, runner: DecodeRunner) -> bytes:
    """One frame's samples as they are stored: pydicom converts the colour space."""
    if _END not in source:  # libjpeg would fill in with grey
        raise ValueError("the JPEG data are cut short")
    if runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        pixels = imagecodecs.jpegls_decode(source)
    else:
        unconverted = "RGB" if runner.samples_per_pixel == 3 else None
        pixels = imagecodecs.jpeg_decode(source, colorspace=unconverted, outcolorspace=unconverted)
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * pixels.itemsize)
    return pixels.tobytes()


for _syntax in SYNTAXES:
    get_decoder(_syntax).add_plugin(NAME, (__name__, "decode_frame"))
