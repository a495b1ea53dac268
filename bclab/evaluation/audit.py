"""The shortcut audit: what can be scored without looking at the lesion's tissue?"""

from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import Pipeline, make_pipeline

# For each region, the shortcuts that can be tried and the features that each may use.
SHORTCUTS = {
    "mask": {"image size": "size", "lesion hidden": "outside", "outline alone": "outline"},
    "box": {"image size": "size", "lesion hidden": "outside", "box alone": "outline"},
    "none": {"image size": "size", "image border alone": "outside"},
}


def shortcut_classifiers(region: str, colour: bool = False) -> dict[str, Pipeline]:
    """A small forest for each shortcut, over the columns of `ShortcutFeatures`.

    Image size should score no better than chance. The others hold some real signs, such as a
    shadow below the lesion or a lobed outline, so suspect them when they rival the full model.
    With `colour`, one more reads a column `colour_share`.
    """
    families = SHORTCUTS[region] | ({"colour alone": "colour"} if colour else {})
    return {name: _forest(family) for name, family in families.items()}


def _forest(family: str) -> Pipeline:
    columns = ColumnTransformer([(family, "passthrough", make_column_selector(f"^{family}_"))])
    return make_pipeline(columns, RandomForestClassifier(50, min_samples_leaf=3))
