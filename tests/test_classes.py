"""Which class is the graver: the one that is sought, and that a patient with two takes."""

import pytest

from bclab._util.errors import InputError
from bclab.data.cases import Case, Dataset
from bclab.data.columns import as_labels


def dataset(*labels):
    return Dataset("", tuple(Case(label, label, label) for label in as_labels(labels)))


@pytest.mark.parametrize(
    "order",
    [
        "normal < benign < malignant",
        "normal < cancer",
        "healthy < cancer",
        "healthy < abnormal",
        "control < case",
        "benign < atypical < carcinoma in situ",
        "normal < cyst",
        "benign < dcis",
        "probably benign < likely malignant",
        "non-cancerous < cancerous",
        "not malignant < malignant",
        "no cancer < cancer",
        "cancer-free < cancer",
        "negative for malignancy < malignancy",
        "no evidence of cancer < cancer",
        "no tumour < a tumour",
        "no-recurrence-events < recurrence-events",
        "normal < non-normal",
        "benign tumour < non-invasive carcinoma",
        "1_normal < 0_tumour",
        "negative < positive",
        "- < +",
        "idc- < idc+",
        "no < yes",
        "false < true",
        "0 < 1",
    ],
)
def test_classes_go_from_mild_to_grave(order):
    labels = order.split(" < ")
    assert dataset(*labels).classes == dataset(*labels[::-1]).classes == tuple(labels)


def test_positive_settles_what_names_cannot():
    data = dataset("cyst", "solid", "normal").with_positive(" Cyst")
    assert data.classes == ("normal", "solid", "cyst")
    assert data.keep(lambda case: case.label != "normal").classes == ("solid", "cyst")
    assert dataset("0", "1").with_positive(0).classes == ("1", "0")
    assert dataset("no", "yes").with_positive("no").classes == ("yes", "no")
    assert dataset("normal", "benign").with_positive("benign").classes == ("normal", "benign")
    with pytest.raises(InputError, match="one of normal, solid, cyst"):
        data.with_positive("cancer")


@pytest.mark.parametrize("mild", ["normal", "benign", "healthy", "no cancer", "probably benign"])
@pytest.mark.parametrize("other", ["cancer", "suspicious"])
def test_a_harmless_class_is_never_the_graver(mild, other):
    with pytest.raises(InputError, match="never that"):
        dataset(mild, other).with_positive(mild)
