"""Measure the duplicate search: what it finds, what it joins wrongly, and how its work grows.

python benchmarks/duplicates.py [real] [patches] [altered] [augmented] [framed] [phantoms] [scale]

All but `scale` run by default. The first five need `bclab fetch`.
"""

import os
import sys
from collections import Counter
from functools import partial
from io import BytesIO
from itertools import combinations
from tempfile import TemporaryDirectory
from time import process_time
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet

import bclab
from bclab.data.cases import Case
from bclab.data.duplicates import find_duplicates, fingerprint, fingerprints, matches
from bclab.imaging import matching


def rescaled(picture, rng):
    factor = rng.uniform(0.4, 1.5)
    return picture.resize([round(side * factor) for side in picture.size])


def cropped(picture, rng, keep=0.8):
    size = np.array(picture.size)
    kept = size * rng.uniform(keep, keep + 0.1, 2)
    corner = (size - kept) * rng.random(2)
    return picture.crop((*corner, *(corner + kept)))


def recompressed(picture, rng):
    file = BytesIO()
    picture.save(file, "JPEG", quality=int(rng.integers(20, 70)))
    return Image.open(file)


def annotated(picture, rng):
    picture = picture.copy()
    pen = ImageDraw.Draw(picture)
    for text in ("LEFT BREAST 10:00", "D1 1.24 cm"):
        pen.text(tuple(rng.random(2) * 0.8 * picture.size), text, 255, font_size=22)
        pen.line((rng.random((2, 2)) * picture.size).ravel().tolist(), 255, 2)
    return picture


def regained(picture, rng):
    gain, gamma = rng.uniform(0.7, 1.3), rng.uniform(0.6, 1.5)
    return picture.point(lambda level: min(255, round(255 * gain * (level / 255) ** gamma)))


def all_five(picture, rng):
    for change in (regained, annotated, cropped, rescaled, recompressed):
        picture = change(picture, rng)
    return picture


CHANGES = {
    "rescaled": rescaled,
    "cropped to 80-90% a side": cropped,
    "recompressed": recompressed,
    "annotated": annotated,
    "gain and gamma": regained,
    "all five": all_five,
    "squashed to 224 x 224": lambda picture, rng: picture.resize((224, 224)),
    "mirrored": lambda picture, rng: ImageOps.mirror(picture),
    "cropped to 65-75% a side": partial(cropped, keep=0.65),
    "cropped to 50-60% a side": partial(cropped, keep=0.5),
    "rotated by any angle": lambda picture, rng: picture.rotate(rng.uniform(0, 360)),
    "rotated, then all five": lambda p, rng: all_five(p.rotate(rng.uniform(-30, 30)), rng),
}
# Pillow's default, which is torchvision's; Keras's two defaults; SciPy's, which expands the canvas.
ROTATIONS = (
    lambda image, angle: np.asarray(Image.fromarray(image).rotate(angle)),
    partial(ndimage.rotate, reshape=False, order=1, mode="nearest"),
    partial(ndimage.rotate, reshape=False, order=1, mode="reflect"),
    ndimage.rotate,
)


def augment(image, angle, rng):
    """Rotate in one of the four ways, flip or turn, resize half the time, and save as JPEG."""
    image = ROTATIONS[rng.integers(4)](image, angle) if angle else image
    picture = Image.fromarray(np.rot90(image[:: rng.choice([1, -1])], rng.integers(4)))
    file = BytesIO()
    (picture.resize((224, 224)) if rng.random() < 0.5 else picture).save(file, "JPEG")
    return fingerprint(Image.open(file))


def noise(shape, grain, rng):
    field = ndimage.gaussian_filter(rng.standard_normal(shape), grain)
    return (128 + 40 * field / field.std()).clip(0, 255).astype(np.uint8)


def around_lesion(case):
    top, left, bottom, right = case.box
    margin = max(bottom - top, right - left) // 4
    return case.image[
        max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin
    ]


def originals(count, rng):
    """Images of each kind, one a patient."""

    def some(name):
        return list({case.group: case for case in bclab.load(name)}.values())[::-1][:count]

    yield "breast-usg", [case.image for case in some("breast-usg")]
    mias, cbis = some("mias"), some("cbis-ddsm-800")
    yield "mias", [np.asarray(Image.fromarray(case.image).reduce(2)) for case in mias]
    # This copy's films were squashed, so give them back their usual shape.
    yield "cbis films", [np.asarray(Image.fromarray(c.image).resize((360, 600))) for c in cbis]
    yield "mias patches", [around_lesion(case) for case in mias]
    yield "cbis patches", [around_lesion(case) for case in cbis]
    shapes = [[(128, 128), (224, 224), (200, 300), (300, 150)][i % 4] for i in range(count)]
    yield "white noise", [noise(shape, 0, rng) for shape in shapes]
    yield "smooth noise", [noise(shape, rng.uniform(1, 6), rng) for shape in shapes]


def on_screen(image):
    """Put an image in the one frame, with lettering and a grey bar, that a scanner gives all."""
    screen = Image.new("L", (960, 720), 12)
    pen = ImageDraw.Draw(screen)
    pen.rectangle((0, 0, 960, 70), 70)
    pen.text((10, 5), "BREAST  L12-5  MI 0.9  TIs 0.1  General imaging\n" * 2, 255, font_size=26)
    for left in (10, 810):
        pen.text((left, 90), "FR 32 Hz\nGn 54 dB\nDR 69 C2\n" * 7, 230, font_size=26)
    screen.paste(Image.linear_gradient("L").resize((20, 300)), (160, 120))
    screen.paste(Image.fromarray(image).resize((580, 480)), (200, 110))
    return np.asarray(screen)


def report(name, cases, pairs):
    """Compare found pairs with the groups that are published, which the search never sees."""
    found = DisjointSet(range(len(cases)))
    for pair in pairs:
        found.merge(*pair)
    joined = {pair for group in found.subsets() for pair in combinations(sorted(group), 2)}
    false = sorted((i, j) for i, j in joined if cases[i].group != cases[j].group)
    print(
        f"{name}: {len(cases)} cases, {len(pairs)} pairs, {len(false)} joined across known groups, "
        f"largest group {max(map(len, found.subsets()))}"
    )
    for i, j in false[:20]:
        print(f"    {cases[i].name} = {cases[j].name}")
    if name in ("busi", "phantom-ultrasound"):
        listed = sum(n * (n - 1) // 2 for n in Counter(case.group for case in cases).values())
        grouped = len(joined) - len(false)
        direct = sum(cases[i].group == cases[j].group for i, j in pairs)
        print(
            f"    of {listed} listed pairs, {grouped} ({grouped / listed:.1%}) end in one group "
            f"and {direct} ({direct / listed:.1%}) are found directly"
        )


def search(*names):
    for name in names:
        cases = bclab.load(name).uncurated().cases
        report(name, cases, find_duplicates(cases))


def patches():
    for name in ("mias", "cbis-ddsm-800"):
        cases = bclab.load(name).cases
        prints = np.array([fingerprint(around_lesion(case)) for case in cases])
        report(f"{name} patches", cases, matches(prints))


def altered():
    dataset = bclab.load("breast-usg")
    prints, pictures = fingerprints(dataset), [Image.fromarray(case.image) for case in dataset]
    for name, change in CHANGES.items():
        rng = np.random.default_rng(0)
        copies = np.array([fingerprint(change(picture, rng)) for picture in pictures])
        pairs = matches(copies, prints)
        right = sum(i == j for i, j in pairs)
        print(f"breast-usg {name}: {right} of {len(copies)} found, {len(pairs) - right} false")


def augmented(count=30):
    rng = np.random.default_rng(2027)
    for name, images in originals(count, rng):
        prints = np.array([fingerprint(image) for image in images])
        angles = 0, rng.uniform(-30, 30, count), 30, -30
        flipped, rotated, left, right = (
            np.array([augment(*one, rng) for one in zip(images, np.zeros(count) + a, strict=True)])
            for a in angles
        )
        trials = {
            "flipped or turned": (prints, flipped),
            "rotated up to 30°": (prints, rotated),
            "by 30°": (prints, left),
            "two copies, 60° apart": (left, right),
        }
        found, false = [], 0
        for trial, stacks in trials.items():
            pairs = matches(np.concatenate(stacks))
            true = sum(j == i + count for i, j in pairs)
            found.append(f"{trial} {true}")
            false += len(pairs) - true
        print(f"{name}, found of {count}: {'; '.join(found)}; {false} false")


def framed():
    dataset = bclab.load("breast-usg")
    prints = np.array([fingerprint(on_screen(case.image)) for case in dataset])
    report("breast-usg in one scanner's frame", dataset.cases, matches(prints))


def generated(number):
    """Speckle in which each image ending in 1 is an augmented copy of the one before."""
    copy = number % 10 == 1
    rng = np.random.default_rng(number - copy)
    image = noise((192, 256), (1, 2), rng)
    return augment(image, rng.uniform(-30, 30), rng) if copy else image


def scale():
    for n in (100, 300, 900):
        cases = [Case(str(i), "", str(i), partial(generated, i)) for i in range(n)]
        work = Counter()

        def counted(name, size, work=work):
            step = getattr(matching, name)
            return patch.object(
                matching, name, lambda *a, **k: work.update({name: size(a)}) or step(*a, **k)
            )

        start = process_time()
        with (
            TemporaryDirectory() as empty,
            patch.dict(os.environ, BCLAB_CACHE=empty),
            counted("_meet", lambda arguments: len(arguments[0]) * 2 * matching.WINDOW),
            counted("align", lambda _: 1),
            counted("agreement", lambda _: 1),
        ):
            pairs = find_duplicates(cases)
        right = sum(i % 10 == 0 and j == i + 1 for i, j in pairs)
        print(
            f"{n} images: {right} of {n // 10} copies found, {len(pairs) - right} false; an image "
            f"costs {work['_meet'] / n:.0f} comparisons of codes, {work['align'] / n:.2f} "
            f"alignments, {work['agreement'] / n:.2f} comparisons of texture and "
            f"{1000 * (process_time() - start) / n:.0f} ms of CPU time"
        )
    if sys.platform == "linux":
        from resource import RUSAGE_SELF, getrusage

        print(f"peak memory {getrusage(RUSAGE_SELF).ru_maxrss * 1024 / 1e6:.0f} MB")


PARTS = {
    "real": partial(search, "busi", "breast-usg", "mias", "cbis-ddsm-800"),
    "patches": patches,
    "altered": altered,
    "augmented": augmented,
    "framed": framed,
    "phantoms": partial(search, "phantom-ultrasound", "phantom-mammogram"),
    "scale": scale,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or list(PARTS)[:-1]:
        PARTS[part]()
