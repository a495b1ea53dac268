"""Generated stand-ins for the public sets, with the same kinds of case and the same traps."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bclab.data.cases import Case, Dataset, LeftOut
from bclab.data.public import DENSITIES, OBJECTIONS
from bclab.data.scenes import PhantomFilm, PhantomLesion, PhantomScan

CREDIT = "Generated phantom, not a patient"
SEPARATION = 1.8  # between the classes' mean suspicion, in standard deviations


def _lesion(random: np.random.Generator, label: str, radius: float) -> PhantomLesion | None:
    if label == "normal":
        return None
    suspicion = random.normal(SEPARATION * ((label == "malignant") - 0.5))
    return PhantomLesion(int(random.integers(2**32)), radius, suspicion)


def _labels(random: np.random.Generator, **counts: int) -> list[str]:
    return random.permutation([label for label, n in counts.items() for _ in range(n)]).tolist()


def _scan(random: np.random.Generator, label: str) -> PhantomScan:
    shape = int(random.integers(256, 321)), int(random.integers(288, 385))
    radius = float(np.clip(random.lognormal(3.45 + 0.15 * (label == "malignant"), 0.28), 16, 56))
    return PhantomScan(int(random.integers(2**32)), shape, _lesion(random, label, radius))


def _scan_case(name: str, label: str, group: str, scan: PhantomScan) -> Case:
    read_mask = partial(PhantomScan.mask, scan) if scan.lesion else None
    return Case(name, label, group, partial(PhantomScan.image, scan), read_mask)


def ultrasound(name: str) -> Dataset:
    """Like BUSI: duplicates, objections, calipers, and outlines that give the label away."""
    random = np.random.default_rng(1)
    cases, left_out = [], []
    objections = list(OBJECTIONS.values())[:2] * 3
    for number, label in enumerate(_labels(random, normal=24, benign=54, malignant=36)):
        jagged = (label == "malignant") != (number % 25 == 24)  # with a few exceptions
        scan = replace(_scan(random, label), outline="jagged" if jagged else "smooth")
        for copy in range(random.choice([1, 2, 3], p=[0.72, 0.22, 0.06])):
            marked = random.random() < {"normal": 0, "benign": 0.45, "malignant": 0.12}[label]
            shown = replace(scan, trim=3 * copy, calipers=marked)
            case = _scan_case(f"scan{number:03}{'abc'[copy]}", label, f"{name}/{number}", shown)
            case = replace(case, facts={"annotation": "measurement" if marked else ""})
            if number < len(objections):
                left_out.append(LeftOut(case.name, f"as if it {objections[number]}", case))
            else:
                cases.append(case)
    return Dataset(name, tuple(cases), tuple(left_out), phantom=True, credit=CREDIT)


def second_hospital(name: str) -> Dataset:
    """Like BrEaST: one scan a patient, another machine, one way of outlining, and BI-RADS."""
    random = np.random.default_rng(2)
    cases = []
    for number, label in enumerate(_labels(random, normal=4, benign=74, malignant=52)):
        scan, patient = (
            replace(_scan(random, label), gain=0.8, speckle_size=2.8),
            f"{name}/{number}",
        )
        birads = "1"
        if scan.lesion:
            # A radiologist also knows things that the image does not show.
            opinion = scan.lesion.suspicion + random.normal(0.8 * (label == "malignant"), 0.5)
            grade = np.digitize(opinion, [-1.5, -0.6, 0.2, 1.1, 2])
            birads = ("2", "3", "4a", "4b", "4c", "5")[grade]
        case = _scan_case(f"case{number:03}", label, patient, scan)
        pixel_mm = round(random.uniform(0.11, 0.15), 3)
        cases.append(replace(case, patient=patient, pixel_mm=pixel_mm, facts={"birads": birads}))
    return Dataset(name, tuple(cases), phantom=True, credit=CREDIT)


def _film_case(name: str, label: str, patient: str, film: PhantomFilm, **facts: object) -> Case:
    read = partial(PhantomFilm.image, film)
    return Case(name, label, patient, read, box=film.box, patient=patient, facts=facts)


def _film(random: np.random.Generator, label: str, density: float, radius: float) -> PhantomFilm:
    return PhantomFilm(int(random.integers(2**32)), density, radius, _lesion(random, label, radius))


def mammogram(name: str) -> Dataset:
    """Like MIAS: both breasts of each patient, and a box of normal tissue where no lesion is."""
    random = np.random.default_rng(3)
    densities = random.integers(3, size=72).tolist()
    counts = {"normal": 60, "benign": 44, "malignant": 40}
    # Every class has the same spread of sizes.
    radii = {
        label: list(random.permutation(np.geomspace(13, 32, n))) for label, n in counts.items()
    }
    cases = []
    for number, label in enumerate(_labels(random, **counts)):
        density = densities[number // 2]
        film = _film(random, label, density / 2, float(radii[label].pop()))
        film = replace(film, mirrored=number % 2 == 0)
        kind = "NORM" if not film.lesion else "SPIC" if film.lesion.suspicion > 0.5 else "CIRC"
        facts = {"density": list(DENSITIES.values())[density], "abnormality": kind}
        cases.append(_film_case(f"film{number:03}", label, f"{name}/{number // 2}", film, **facts))
    return Dataset(name, tuple(cases), phantom=True, credit=CREDIT)


def masses(name: str) -> Dataset:
    """Like CBIS-DDSM: two views of each mass, no normal films, and a fixed test part."""
    random = np.random.default_rng(4)
    cases: list[Case] = []
    for part, benign, malignant in ("train", 28, 25), ("test", 12, 10):
        for label in _labels(random, benign=benign, malignant=malignant):
            number, density = len(cases) // 2, int(random.integers(1, 5))
            film = _film(random, label, (density - 1) / 3, random.uniform(13, 32))
            film = replace(film, mirrored=random.random() < 0.5)
            assert film.lesion
            assessment = 2 + int(np.digitize(random.normal(film.lesion.suspicion), [-1.5, -0.4, 1]))
            facts = {"part": part, "assessment": assessment, "density": density}
            for view in "CC", "MLO":
                shown = replace(film, seed=int(random.integers(2**32)), oblique=view == "MLO")
                cases.append(
                    _film_case(f"{number:03}_{view}", label, f"{name}/{number}", shown, **facts)
                )
    return Dataset(name, tuple(cases), phantom=True, credit=CREDIT)


PHANTOMS: dict[str, Callable[[str], Dataset]] = {
    "phantom-ultrasound": ultrasound,
    "phantom-ultrasound-b": second_hospital,
    "phantom-mammogram": mammogram,
    "phantom-mammogram-b": masses,
}
