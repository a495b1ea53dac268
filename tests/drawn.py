"""Small generated sources for the tests of studies."""

import numpy as np
import pandas as pd
from PIL import Image
from scipy.ndimage import gaussian_filter


def scan(number, label="benign", side=64):
    """An image and its mask. Malignant lesions are taller and rougher, with overlap."""
    random = np.random.RandomState(number)  # its stream never changes
    grave = (label == "malignant") + random.normal(0, 0.3)
    rows, columns = np.ogrid[:side, :side]
    mask = np.hypot((rows - side / 2) / (1 + 0.4 * grave), columns - side / 2) < side / 5
    coarse, fine = (gaussian_filter(random.normal(size=mask.shape), s) for s in (3, 0.7))
    image = 130 + 300 * coarse + (20 + 15 * grave) * fine - 60 * mask * (label != "normal")
    return np.clip(image, 0, 255).astype(np.uint8), mask


def class_folders(root, each=16, start=0, labels=("benign", "malignant")):
    for k, label in enumerate(labels):
        (root / label).mkdir(parents=True)
        for n in range(each):
            image, mask = scan(start + k * each + n, label)
            Image.fromarray(image).save(root / label / f"{n}.png")
            if label != "normal":
                Image.fromarray(mask).save(root / label / f"{n}_mask.png")
    return root


def manifest(root, name="cases.csv", **columns):
    """List the class folders under `root`. A column is a value, or a function of the row."""
    images = sorted(p for p in root.glob("*/*.png") if "_mask" not in p.name)
    rows = [
        {
            "image": f"{p.parent.name}/{p.name}",
            "label": p.parent.name,
            "mask": f"{p.parent.name}/{p.stem}_mask.png",
            **{key: value(n) if callable(value) else value for key, value in columns.items()},
        }
        for n, p in enumerate(images)
    ]
    pd.DataFrame(rows).to_csv(root / name, index=False)
    return root / name


def measurements(count=60, seed=0, labels=("benign", "malignant")):
    random = np.random.RandomState(seed)
    y = np.arange(count) % len(labels)
    values = pd.DataFrame(random.normal(size=(count, 4)) + y[:, None], columns=list("wxyz"))
    return values.assign(label=np.array(labels)[y])
