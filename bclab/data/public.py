"""Readers for the public sets, each from the folder that `bclab fetch` fills."""

import hashlib
import json
import math
from collections import defaultdict
from functools import partial
from pathlib import Path

import pandas as pd

from bclab._util.cache import cached_call
from bclab.data.cases import Case, Dataset, LeftOut
from bclab.data.images import read_image, read_mask
from bclab.data.patches import background, normal_boxes, survey
from bclab.imaging.arrays import Box

BUSI_IMAGES = "Dataset_BUSI_with_GT"
BUSI_LIST = "dataset_comment_list.csv"
BREAST_IMAGES = "BrEaST-Lesions_USG-images_and_masks"
BREAST_SHEET = "BrEaST-Lesions-USG-clinical-data-Dec-15-2023.xlsx"
CBIS_TABLE = "mass_case_description_{}_set.csv"
CBIS_BOXES = "_annotations.coco.json"
PARTS = ("train", "test")

OBJECTIONS = {
    "axilla": "shows the axilla, not the breast",
    "needle": "shows a biopsy needle",
    "multiclass": "duplicates filed under different classes",
}
MIAS_SIDE = 1024
MIAS_MISPLACED = ("mdb212", "mdb214")
DENSITIES = {"F": "fatty", "G": "glandular", "D": "dense"}


def wdbc(folder: Path) -> Dataset:
    from sklearn.datasets import load_breast_cancer

    bunch = load_breast_cancer(as_frame=True)
    names = [f"row {number}" for number in range(1, len(bunch.target) + 1)]
    labels = bunch.target_names[bunch.target].tolist()
    cases = (Case(name, label, f"wdbc/{name}") for name, label in zip(names, labels, strict=True))
    return Dataset("wdbc", tuple(cases), table=bunch.data)


def busi(folder: Path) -> Dataset:
    masks = defaultdict(list)
    for path in sorted((folder / BUSI_IMAGES).glob("*/*_mask*.png")):
        masks[path.name.partition("_mask")[0]].append(path)
    comments = pd.read_csv(folder / BUSI_LIST, sep=";", encoding="utf-8-sig", na_filter=False)
    cases, left_out = [], []
    for row in comments.itertuples():
        names = row.Filename.strip("{}").split("&")
        for name in names:
            label = name.split()[0]
            image = folder / BUSI_IMAGES / label / f"{name}.png"
            outlines = [] if label == "normal" else masks[name]
            case = Case(
                name,
                label,
                f"busi/{names[0]}",
                partial(read_image, image),
                partial(read_mask, *outlines) if outlines else None,
                files=(image, *outlines),
                facts={"annotation": row.Annotation},
            )
            if row.Objection:
                left_out.append(LeftOut(name, OBJECTIONS[row.Objection], case))
            else:
                cases.append(case)
    return Dataset("busi", tuple(cases), tuple(left_out))


def breast_usg(folder: Path) -> Dataset:
    cases = []
    for row in pd.read_excel(folder / BREAST_SHEET, dtype={"BIRADS": str}).itertuples():
        image = folder / BREAST_IMAGES / row.Image_filename
        normal = pd.isna(row.Mask_tumor_filename)
        outlines = [] if normal else [image.with_name(row.Mask_tumor_filename)]
        patient = f"breast-usg/{row.CaseID}"
        cases.append(
            Case(
                image.stem,
                row.Classification,
                patient,
                partial(read_image, image),
                partial(read_mask, *outlines) if outlines else None,
                pixel_mm=10 * row.Pixel_size,  # the spreadsheet is in centimetres
                patient=patient,
                files=(image, *outlines),
                facts={"birads": row.BIRADS},
            )
        )
    return Dataset("breast-usg", tuple(cases))


def mias(folder: Path) -> Dataset:
    films = defaultdict(list)
    for line in (folder / "Info.txt").read_text(encoding="latin-1").splitlines():
        if line.startswith("mdb"):
            film, *fields = line.split()
            films[film].append(fields)
    # Where a film is there in both forms, the published .pgm comes last and wins.
    paths = {path.stem: path for path in sorted(folder.glob("mdb???.p[gn][mg]"), reverse=True)}

    def case(name: str, label: str, box: Box, density: str, abnormality: str) -> Case:
        path, patient = paths[name[:6]], f"mias/{(int(name[3:6]) + 1) // 2}"
        return Case(
            name,
            label,
            # mdb221 and mdb225 look like one breast, though their numbers say two patients.
            "mias/111" if patient == "mias/113" else patient,
            partial(read_image, path),
            box=box,
            pixel_mm=0.2,
            patient=patient,
            files=(path,),
            facts={"density": DENSITIES[density], "abnormality": abnormality},
        )

    cases, left_out, normal, lesions = [], [], [], []
    for film, rows in films.items():
        for number, (density, abnormality, *rest) in enumerate(rows, 1):
            name = film if len(rows) == 1 else f"{film}-{number}"
            if abnormality == "NORM":
                normal.append(film)
            elif len(rest) < 4 or not rest[1].isdigit():
                left_out.append(LeftOut(name, "lesion has no coordinates"))
            elif film in MIAS_MISPLACED:
                left_out.append(LeftOut(name, "given centre falls on near-black pixels"))
            else:
                x, y, radius = map(int, rest[1:4])
                side, row = 2 * radius + 1, MIAS_SIDE - 1 - y  # y counts from the bottom
                box = _box(row - radius, x - radius, side, side, MIAS_SIDE, MIAS_SIDE)
                label = {"B": "benign", "M": "malignant"}[rest[0]]
                cases.append(case(name, label, box, density, abnormality))
                lesions.append((paths[film], box, side))
    # The digest tells the cache when a film has changed.
    digest = hashlib.sha256()
    for film in films:
        digest.update(paths[film].read_bytes())
    boxes = cached_call(
        _normal_boxes, [paths[film] for film in normal], lesions, digest.hexdigest()
    )
    for film, box in zip(normal, boxes, strict=True):
        cases.append(case(film, "normal", box, *films[film][0][:2]))
    return Dataset("mias", tuple(sorted(cases, key=lambda case: case.name)), tuple(left_out))


def _normal_boxes(
    normal: list[Path], lesions: list[tuple[Path, Box, int]], digest: str
) -> list[Box]:
    # Odd-numbered films have the chest wall on the right.
    films = [survey(read_image(path), int(path.stem[3:]) % 2 == 1) for path in normal]
    models = [(side, background(read_image(path), box)) for path, box, side in lesions]
    return normal_boxes(films, models)


def cbis_ddsm(folder: Path, parts: tuple[str, ...] = PARTS) -> Dataset:
    boxes, paths = defaultdict(list), {}
    for part in PARTS:
        coco = json.loads((folder / part / CBIS_BOXES).read_bytes())
        images = {image["id"]: image for image in coco["images"]}
        for annotation in coco["annotations"]:
            image = images[annotation["image_id"]]
            path = folder / part / image["file_name"]
            x, y, width, height = annotation["bbox"]
            boxes[path.stem].append(_box(y, x, height, width, image["height"], image["width"]))
            paths[path.stem] = path
    cases, left_out = [], []
    for part in parts:
        films = defaultdict(list)
        for row in pd.read_csv(folder / CBIS_TABLE.format(part)).to_dict("records"):
            side, view = row["left or right breast"], row["image view"]
            films[f"{row['patient_id'].removeprefix('P_')}_{side}_{view}"].append(row)
        for film, rows in sorted(films.items()):
            # Boxes carry no lesion number, so a film's rows can only describe all its boxes.
            labels = {row["pathology"].partition("_")[0].lower() for row in rows}
            patient = f"cbis-ddsm-800/{rows[0]['patient_id']}"
            facts = {
                "part": part,
                "assessment": max(row["assessment"] for row in rows),
                "density": rows[0]["breast_density"],
            }
            names = [f"{film}-{n + 1}" for n in range(len(rows))] if len(rows) > 1 else [film]
            if len(labels) > 1:
                left_out += [LeftOut(n, "film has both benign and malignant masses") for n in names]
            elif len(boxes[film]) != len(rows):
                left_out += [LeftOut(n, "film's boxes do not match its masses") for n in names]
            else:
                read, files = partial(read_image, paths[film]), (paths[film],)
                cases += [
                    Case(name, min(labels), patient, read, None, box, None, patient, files, facts)
                    for name, box in zip(names, boxes[film], strict=True)
                ]
    return Dataset("cbis-ddsm-800", tuple(cases), tuple(left_out))


def _box(top: float, left: float, height: float, width: float, rows: int, columns: int) -> Box:
    """The whole pixels that cover a rectangle, within the image."""
    bottom, right = min(math.ceil(top + height), rows), min(math.ceil(left + width), columns)
    return max(math.floor(top), 0), max(math.floor(left), 0), bottom, right
