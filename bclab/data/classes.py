"""Class order, from the mildest to the gravest. The last class is the positive one."""

import re

from bclab.data.columns import words

_DISEASE = (
    r"(breast )?(cancer(ous)?|malignan(t|cy)|malign|carcinoma|tumou?r|disease[d]?|sick|lesion"
    r"|abnormal|patholog(y|ical)|recurrence( events)?)s?"
)
_NORMAL = rf"normal|healthy|controls?|neg(ative)?|no|false|absent|(no|non|not|without) ?{_DISEASE}"
_GRAVE = r".*\b(cancer(ous)?|malignant|malign|carcinoma)s?\b.*|pos(itive)?|yes|true|present"
NORMAL, BENIGN, UNKNOWN, MALIGNANT = range(4)


def gravity(label: str) -> int:
    """How grave a class is, as far as its name tells.

    >>> sorted(["cancer", "cyst", "healthy", "probably benign"], key=gravity)
    ['healthy', 'probably benign', 'cyst', 'cancer']
    """
    name = words(label) or {"+": "positive", "-": "negative"}.get(label, "")
    if re.fullmatch(rf"({_NORMAL})( \w+)?|{_DISEASE} (free|negative)", name):
        return NORMAL
    if "benign" in name.split():
        return BENIGN
    return MALIGNANT if re.fullmatch(_GRAVE, name) else UNKNOWN
