"""The small studies in `studies/`: what each was trained on, and what it is asked.

`python tests/stored.py tests/studies/format-N` stores them with the bclab that is installed. Do it
once for a new format, and never again: they stand for what users have on their disks.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from drawn import class_folders, manifest, measurements

import bclab

THREE = ("normal", "benign", "malignant")
# Method: its classes, and the columns of its manifest.
STUDIES = {
    "contourlet": (THREE[1:], None),
    "infogain": (THREE, None),
    "radiomics": (THREE[1:], {"pixel_mm": 0.1}),
    "shearlet": (THREE[1:], None),
    "lcp": (THREE, None),
    "fusion": (THREE, None),
    "fusion-deep": (THREE[1:], None),
}


def source(method, root, new=False):
    labels, columns = STUDIES[method]
    if method == "infogain":
        rows = measurements(12 if new else 42, int(new), labels)
        rows.iloc[1, 0] = np.nan
        root.mkdir()
        rows.to_csv(root / "rows.csv", index=False)
        return root / "rows.csv"
    class_folders(root, 4 if new else 14, 24 * new, labels)
    return manifest(root, **columns) if columns else root


def store(method, kept):
    with TemporaryDirectory() as scratch:
        task = ",".join(STUDIES[method][0])
        bclab.study(
            source(method, Path(scratch, "scans")),
            kept,
            method=method,
            task=task,
            folds=7,
            repeats=1,
        )
        for path in [kept / "report.html", *kept.glob("*.csv")]:
            path.unlink()
        # Thumbnails are most of the bytes, and two are enough to show that they are read.
        arrays = dict(np.load(kept / "training.npz"))
        arrays["fingerprints"] = arrays["fingerprints"][[18, 19]]
        np.savez_compressed(kept / "training.npz", **arrays)
        bclab.predict(kept, source(method, Path(scratch, "new"), True), kept / "expected.csv")


if __name__ == "__main__":
    for name in STUDIES:
        if not (folder := Path(sys.argv[1], name)).exists():
            store(name, folder)
