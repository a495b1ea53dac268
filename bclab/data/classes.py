"""Class order, from the mildest to the gravest. The last class is the positive one."""

import re

from bclab.data.columns import words

_DISEASE = (
    r"(breast )?(cancer(ous)?|malignan(t|cy)|malign|carcinoma|tumou?r|disease[d]?|sick|lesion"
    r"|abnormal|patholog(y|ical)|recurrence( events)?)s?"
)
_NOT = r"(no|non|not|without|(no (evidence|signs?)|free) of|negative for)"
_NORMAL = rf"normal|healthy|controls?|neg(ative)?|no|false|absent|{_NOT} ?{_DISEASE}"
_GRAVE = r".*\b(cancer(ous)?|malignan(t|cy)|malign|carcinoma)s?\b.*|pos(itive)?|yes|true|present"
NORMAL, BENIGN, UNKNOWN, MALIGNANT = range(4)


def gravity(label: str) -> int:
    """How grave a class is, as far as its name tells.

    >>> sorted(["cancer", "cyst", "healthy", "probably benign"], key=gravity)
    ['healthy', 'probably benign', 'cyst', 'cancer']
    """
    name = re.sub(r"^(class )?\d+ ", "", words(label))  # folders are often numbered: 0_normal
    name = {"+": "positive", "-": "negative"}.get(label[-1:], name)
    if re.fullmatch(r"(not|non) ?(normal|healthy|benign)", name):
        return UNKNOWN
    if re.fullmatch(rf"({_NORMAL})( \w+)?|{_DISEASE} (free|negative)", name):
        return NORMAL
    if "benign" in name.split():
        return BENIGN
    return MALIGNANT if re.fullmatch(_GRAVE, name) else UNKNOWN


def harmless(label: str) -> bool:
    """Whether a name can only mean the milder class. "No" may answer "did she survive?"."""
    return gravity(label) <= BENIGN and bool(
        re.search(rf"normal|healthy|benign|{_DISEASE}", words(label))
    )
