"""Target leakage by a column's values: row numbers, ids and recodings of the label.

A test fires only on a pattern that a measurement would show with a chance below `RARE`, so that
a table of a thousand real columns seldom loses one.
"""

import math
import re

import numpy as np
from scipy import stats
from scipy.stats.contingency import crosstab

from bclab.data.columns import header_words, role

RARE = 1e-6
MANY = 8  # different values; a column with fewer is a grade or a category
SEPARATING = 0.99  # the AUC at which one column draws a caution
_NUMBERING = {"no", "nr", "num", "number", "id", "code", "serial", "ref", "key", "mrn", "nhs"}
_MEASURES = {"age", "area", "size", "volume", "energy", "pixel", "pixels", "voxel", "voxels", "mm"}
_FINDING = re.compile(r"(oma|osis|itis|plasia|cyst|tumou?r|benign|malignant|mass)\b|cancer|in situ")


def hinted(header: str) -> bool:
    """Whether a header ends like an id's. So does "node number", so values must agree."""
    named = role(header) in ("other id", "index") or "#" in header or "№" in header
    return named or bool(_NUMBERING & set(header_words(header)[-1:]))


def measured(header: str) -> bool:
    """Whether a header names a measurement that comes in whole numbers, and that tables sort by."""
    return bool(_MEASURES & set(header_words(header)))


def is_integral(values: np.ndarray) -> bool:
    return bool((values == np.rint(values)).all() and (np.abs(values) < 2**53).all())


def counts_up(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether a column goes by one step from row to row, but for a few gaps or restarts.

    Fractions do so in a row number that was scaled, and in a series of doses or depths. They
    count only where the rows are sorted by class, so that they would give it away.
    """
    if not is_integral(values) and np.count_nonzero(np.diff(classes)) > len(classes) / 4:
        return False
    steps = np.diff(values)
    if len(steps) < 5 or not (step := np.median(steps)):
        return False
    even = np.isclose(steps, step, rtol=1e-3, atol=0)
    if len(np.unique(values)) < MANY:  # as grades 1, 2, 3, 1, 2, 3 do
        return bool(even.all())
    return bool(even.mean() >= 0.8)


def is_serial(values: np.ndarray, classes: np.ndarray, hint: bool) -> bool:
    """Whether whole numbers repeat too seldom to be measured: the birthday problem.

    This finds row numbers that start anywhere, have gaps, were shuffled, or restart in each class.
    """
    if len(values) < 6 or not is_integral(values):
        return False
    rising = bool((np.diff(values) > 0).all())
    if hint and len(np.unique(values)) == len(values) and (rising or _one_width(values, 5)):
        return True
    by_class = math.prod(_chance_of_so_few_repeats(values[classes == c]) for c in set(classes))
    return min(_chance_of_so_few_repeats(values), by_class) < (1e-3 if hint or rising else RARE)


def _chance_of_so_few_repeats(values: np.ndarray) -> float:
    """Among numbers drawn evenly from this range. Any other spread would repeat more."""
    levels = np.unique(values).astype(np.int64)
    if len(levels) < max(3, 0.8 * len(values)):
        return 1.0
    gaps = np.sort(np.diff(levels))
    gaps = gaps // np.gcd.reduce(gaps)
    if len(gaps) >= 12:  # numbering may jump between classes or sites
        gaps = np.minimum(gaps, gaps[-3])
    room, n = float(gaps.sum() + 1), len(values)
    if len(levels) == n:
        return math.exp(np.log1p(-np.arange(n) / room).sum())
    expected = n + room * math.expm1(n * math.log1p(-1 / room))
    return float(stats.poisson.cdf(n - len(levels), expected))


def like_record_numbers(values: np.ndarray) -> bool:
    """Weaker signs of a serial number, which count only in a column that separates the classes."""
    if not is_integral(values) or len(np.unique(values)) < len(values):
        return False
    rising = bool((np.diff(values) > 0).all())
    return rising or _one_width(values, 6) or _chance_of_so_few_repeats(values) < 0.05


def _one_width(values: np.ndarray, digits: int) -> bool:
    low, high = values.min(), values.max()
    return bool(low >= 10 ** (digits - 1) and len(f"{low:.0f}") == len(f"{high:.0f}"))


def is_id(values: np.ndarray, classes: np.ndarray, hint: bool, others: np.ndarray) -> bool:
    """Whether many whole numbers or texts each mark a few rows that belong together.

    Rows with one age are no more alike than rows a year apart. Rows with one id are: in their
    class, in the standardised features `others`, or by standing together in the file.
    """
    text = values.dtype == object
    levels, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    n, repeats = len(values), len(values) - len(levels)
    many = len(levels) >= (5 if hint else MANY) and counts.max() <= 0.3 * n
    if not many or np.count_nonzero(counts > 1) < 3:
        return False
    steps = np.diff(codes)
    together = bool(repeats >= MANY and np.count_nonzero(steps == 0) >= 0.9 * repeats)
    if (
        (not hint and _like_categories(levels, counts, together))
        if text
        else not is_integral(values)
    ):
        return False
    # Ties are shuffled, or a file sorted by class would make any repeats look alike.
    order = np.lexsort((np.random.default_rng(0).random(n), codes))
    same, agree = np.diff(codes[order]) == 0, np.diff(classes[order]) == 0
    rare, agreeing = 1e-3 if hint or text else RARE, int(agree[same].sum())
    by_chance = float(((np.bincount(classes) / n) ** 2).sum())
    if not text:
        by_chance = max(by_chance, (agree[~same].sum() + 1) / len(levels))
    pure = agreeing == repeats and len(set(classes)) > 1
    chance = stats.binom.sf(agreeing - 1, repeats, by_chance)
    if not (pure or text):  # Fisher's exact test, since a score has few neighbours to judge by
        chance = stats.hypergeom.sf(agreeing - 1, n - 1, agree.sum(), repeats)
    in_order = abs(np.sign(steps[steps != 0]).mean()) > 0.5  # as in a table sorted by age
    frequent = repeats >= n / 5
    signs = (
        agreeing >= 0.8 * repeats and chance < rare,
        counts.min() == counts.max() and repeats >= MANY and (text or pure or len(levels) > 12),
        together and (text or not in_order),
        hint and frequent and (text or _one_width(levels, 4)),
        not text and (pure or together or hint) and frequent and _numbered(levels, counts, hint),
        not text and (pure or together) and _chance_of_so_many_repeats(levels, counts) < rare,
    )
    return any(signs) or _alike(others[order], same, agree, rare)


def _like_categories(levels: np.ndarray, counts: np.ndarray, together: bool) -> bool:
    """Whether texts are diagnoses or findings, a few common and many rare, and not people."""
    if all(re.search(r"\d", level) for level in levels):
        return bool(counts.max() > max(0.12 * counts.sum(), 4 * np.median(counts)))
    if len(levels) < 20 and not together and counts.min() < counts.max():
        return True
    findings = sum(bool(_FINDING.search(level)) for level in levels)
    return bool(findings > len(levels) / 3 or counts.max() > max(5, 3 * np.median(counts)))


def _numbered(levels: np.ndarray, counts: np.ndarray, hint: bool) -> bool:
    """Whether numbers follow one another with no thin tails, from where no age or grade starts."""
    high = levels[0] >= 100 and not 1900 <= levels[0] <= levels[-1] <= 2100
    start = high or (len(levels) > 10 and (hint or levels[0] <= 1))
    ends = counts[: len(counts) // 3], counts[-(len(counts) // 3) :]
    flat = min(end.mean() for end in ends) >= 0.6 * counts.mean()
    return bool(start and flat and np.mean(np.diff(levels) == 1) >= 0.85)


def _chance_of_so_many_repeats(levels: np.ndarray, counts: np.ndarray) -> float:
    """Among numbers that lie this far apart, as hospital numbers do."""
    gaps = np.diff(levels.astype(np.int64))
    expected = 2 * (np.gcd.reduce(gaps) / gaps).sum()
    return float(stats.poisson.sf(np.count_nonzero(counts > 1) - 1, expected))


def _alike(rows: np.ndarray, same: np.ndarray, agree: np.ndarray, rare: float) -> bool:
    """Whether, within a class, rows with equal values lie far closer than rows with near ones."""
    distances = np.linalg.norm(np.diff(rows, axis=0), axis=1)
    within, between = distances[same & agree], distances[~same & agree]
    if rows.shape[1] < 2 or min(len(within), len(between)) < 5:
        return False
    if not np.median(within) < 0.5 * np.median(between):
        return False
    return bool(stats.mannwhitneyu(within, between, alternative="less").pvalue < rare)


def determines(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether each value of `first` goes with one value of `second`."""
    return len(set(zip(first.tolist(), second.tolist(), strict=True))) == len(set(first.tolist()))


def chance_of_a_match(classes: np.ndarray) -> float:
    """How often a column that is unrelated to the classes would single one of them out."""
    counts = np.unique(classes, return_counts=True)[1]
    ways = stats.hypergeom.logpmf(counts, len(classes), counts, counts)
    return min(1.0, 2 * math.exp(ways.min())) if len(counts) > 1 else 1.0


def follows_label(values: np.ndarray, classes: np.ndarray) -> str | None:
    """How a column gives the class away as no measurement does, if it does. NaN is missing."""
    present = ~np.isnan(values)
    if not present.all() and determines(classes, present):
        return "is filled in for some classes only"
    values, classes = values[present], classes[present]
    levels, codes = np.unique(values, return_inverse=True)
    if not 1 < len(levels) <= min(12, len(values) / 4) or len(set(classes)) < 2:
        return None
    crossed = crosstab(classes, codes).count
    if len(levels) == len(crossed) and len(set(crossed.argmax(axis=1))) == len(levels):
        if crossed.max(axis=1).sum() >= 0.95 * len(values) and _recall(crossed) >= 0.9:
            return "nearly repeats the label"
        return None
    if not is_integral(levels) or (np.count_nonzero(crossed, axis=0) > 1).any():
        return None
    # A score such as BI-RADS may separate the classes, but in order and with several values each.
    changes = np.count_nonzero(np.diff(crossed.argmax(axis=0)))
    if changes >= len(crossed) or np.count_nonzero(crossed, axis=1).min() == 1:
        return "has values that each belong to one class, as a stage or a subtype's code has"
    return None


def _recall(crossed: np.ndarray) -> float:
    return float((crossed.max(axis=1) / crossed.sum(axis=1)).min())


def separates(values: np.ndarray, classes: np.ndarray, columns: int) -> bool:
    """Whether a column alone tells a class from the rest, beyond the luck of `columns` tries."""
    ranks = stats.rankdata(values)
    for inside in (classes == c for c in set(classes)):
        ours, theirs = int(inside.sum()), int((~inside).sum())
        auc = (ranks[inside].mean() - (ours + 1) / 2) / theirs if theirs else 0.5
        if max(auc, 1 - auc) >= SEPARATING and chance_of_a_match(inside) * columns < 0.05:
            return True
    return False
