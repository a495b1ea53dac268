"""Which public set some cases are from, even if they were loaded as the user's own files."""

import zlib

from bclab.data.cases import Dataset
from bclab.data.cohort import curated

# The size and CRC-32 of 20 of each set's images: those with the lowest CRC, so a fair sample.
SAMPLES = {
    "busi": {
        114727: 0x0013BA03, 150567: 0x007642A4, 115486: 0x00A9A04C, 114293: 0x00BC42E7,
        168023: 0x02174AF7, 225537: 0x02394B2B, 121796: 0x03FFE167, 184510: 0x04B9F5AE,
        163439: 0x054B02C6, 90193: 0x05B2EEB1, 182637: 0x061089DF, 181971: 0x0614AF2A,
        142274: 0x06283B55, 206909: 0x06D99EF5, 171507: 0x0773180E, 129386: 0x07BF72D4,
        116280: 0x08A39135, 85736: 0x08F7BA29, 144918: 0x094E61AA, 110758: 0x0962247A,
    },
    "breast-usg": {
        131174: 0x0057E931, 195997: 0x005D9237, 128273: 0x03011DC3, 172557: 0x05684963,
        191137: 0x06770D90, 187047: 0x08A36500, 116323: 0x08F67184, 158232: 0x0ABFA0D4,
        126216: 0x0B0A609F, 135686: 0x0FC99B62, 166999: 0x10C897BF, 186168: 0x10D34F82,
        130201: 0x10DBE7E1, 151703: 0x11039BC1, 120334: 0x11041693, 118190: 0x15823565,
        93318: 0x15B433E1, 127871: 0x16F4E435, 132523: 0x17A6BF00, 126410: 0x18646965,
    },
}  # fmt: skip


def origins(dataset: Dataset) -> list[str]:
    """A named set's name, or else those of the sets whose sampled files are among the images."""
    if curated(dataset):
        return [dataset.name]
    images = {case.files[0] for case in dataset if case.files and case.read_image}
    sizes = [(path, path.stat().st_size) for path in images if path.is_file()]
    return [
        name
        for name, sample in SAMPLES.items()
        if any(n in sample and sample[n] == zlib.crc32(path.read_bytes()) for path, n in sizes)
    ]
