"""Open a listed image: its DICOM header, and whether its masks mark anything."""

from functools import partial

from bclab._util.errors import InputError
from bclab.data.cases import Case
from bclab.data.folders import Entry
from bclab.data.images import is_dicom, read_image, read_mask, reading


def open_case(entry: Entry) -> tuple[Case, list[str]]:
    """Read what a case must know in advance: its DICOM header, and whether its masks mark."""
    problems, marking, facts = [], [], {}
    patient = pixel_mm = None
    try:
        with reading(entry.image):
            entry.image.stat()
            if is_dicom(entry.image):
                from bclab.data.dicom import read_facts

                patient, pixel_mm = read_facts(entry.image)
    except InputError as error:
        problems.append(str(error))
    for path in entry.masks:
        try:
            if read_mask(path).any():
                marking.append(path)
        except InputError as error:
            problems.append(str(error))
    if entry.masks and not marking:
        facts["empty_mask"] = entry.masks[0].name
    patient = entry.patient or patient
    return Case(
        entry.name,
        entry.label,
        patient or entry.name,
        partial(read_image, entry.image),
        partial(read_mask, *marking) if marking else None,
        pixel_mm=entry.pixel_mm or pixel_mm,
        patient=patient,
        files=(entry.image, *marking, *(path for path in entry.masks if path not in marking)),
        facts=facts,
    ), problems
