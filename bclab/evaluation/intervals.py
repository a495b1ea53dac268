"""95% confidence intervals that count patients. book/scoring.md has the formulas."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from bclab.evaluation.metrics import Terms, mean

# The weight, in errors seen, of the cautious guess that a patient's images are all right or all
# wrong together. It rules where there are too few errors to measure their spread.
PRIOR_ERRORS = 1.0


class Score(NamedTuple):
    """A value and its 95% interval. A format applies to all three, as in `f"{score:.1%}"`."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "undefined"
        return "{} ({} to {})".format(*(format(x, spec or ".3f").replace("-", "−") for x in self))

    def __repr__(self) -> str:
        return format(self)


class Estimate(NamedTuple):
    """A score, and each patient's share in its error (the influence function)."""

    value: float
    per_split: np.ndarray
    influence: np.ndarray  # repeats by patients
    patients: float  # how many it rests on, by Kish's formula for unequal weights


def estimate(
    splits: Sequence[Sequence[Terms]], patients: Sequence[np.ndarray], repeats: int
) -> Estimate:
    """The mean of a metric over test sets. `patients` numbers each test set's cases' groups."""
    count = max(numbers.max() for numbers in patients) + 1
    repeat = np.arange(len(splits)) // (len(splits) // repeats)
    cell = np.concatenate(
        [r * count + numbers for r, numbers in zip(repeat, patients, strict=True)]
    )

    def by_patient(values: np.ndarray) -> np.ndarray:
        return np.bincount(cell, values, repeats * count).reshape(repeats, count)

    scores, influences, masses = [], [], []
    for part in zip(*splits, strict=True):  # each class of a macro average
        totals = np.array([one.weights.sum(axis=1) for one in part], float)
        totals[~(defined := totals.all(axis=1))] = np.inf
        if not defined.any():
            continue
        shares = [one.weights / total[:, None] for one, total in zip(part, totals, strict=True)]
        own = [one.weights[0] @ (1.0 * one.credit) for one in part] / totals[:, 0]
        scores.append(np.where(defined, own, np.nan))
        weights = np.hstack(shares) * repeats / defined.sum()
        errors = np.concatenate([one.credit for one in part]) - mean(scores[-1])
        influences.append(by_patient(weights.sum(axis=0) * errors))
        masses.append([by_patient(sample) for sample in weights])
    if not scores:
        return Estimate(np.nan, np.full(len(splits), np.nan), np.zeros((repeats, count)), np.nan)
    # An AUC rests on its rarest class. In a mean of K shares, the rarest counts K times.
    spread = max(_sum_of_squares(mass) for part in masses for mass in part)
    if len(masses[0]) == 1:
        spread = max(spread / len(masses), _sum_of_squares(np.mean(masses, axis=0)[0]))
    per_split = np.array([mean(split) for split in np.transpose(scores)])
    return Estimate(
        mean(list(map(mean, scores))), per_split, np.mean(influences, axis=0), 1 / spread
    )


class Overlap(NamedTuple):
    """What overlapping training sets add to a variance. The default is for one test set."""

    inflation: float = 1  # a factor
    drift: float = 0  # added to the reciprocal of the effective sample size


def overlap(metric: str, auc: float, patients: np.ndarray, youden: bool) -> Overlap:
    """The allowance for a cross-validated metric, given the patients of each class.

    Theory gives the ends and the rates. The curves between were fitted by simulation, and
    benchmarks/intervals.py measures the coverage.
    """
    auc, rarest, kind = auc if auc > 0.5 else 0.5, patients.min(), metric.partition("_")[0]
    # On noise, two cases sway each other's answers equally, which doubles the variance.
    inflation = 1 if kind == "precision" else 1 + (4 * auc * (1 - auc)) ** 2
    # All the folds learn much the same threshold, so its error does not average out. It trades
    # sensitivity against specificity, and Youden's settles only as the cube root of the cases.
    error = (1.25 - auc) * rarest ** (-2 / 3) if youden else 16 * (1 - auc) ** 2 / rarest
    imbalance = np.ptp(patients) / patients.sum()
    say = {"auc": 0, "balanced": 0, "accuracy": imbalance**2, "precision": 1 / 3, "f1": 1 / 2}
    return Overlap(inflation, say.get(kind, 1) * error)


def interval(found: Estimate, added: Overlap) -> Score:
    """Wilson's interval at the effective sample size, from the cluster-robust variance."""
    value, patients = found.value, found.patients
    errors = patients * value * (1 - value)
    measured = patients**2 * _sum_of_squares(found.influence)
    design_effect = (measured + PRIOR_ERRORS) / (errors + PRIOR_ERRORS)
    return wilson(value, 1 / (added.inflation * design_effect / patients + added.drift))


def paired_interval(a: Estimate, b: Estimate, added: Sequence[Overlap]) -> Score:
    """The t interval of `a` minus `b`, measured on the same patients."""
    patients, difference = min(a.patients, b.patients), a.value - b.value
    # Between two like models, all that differs is noise.
    variance = (1 if set(added) == {Overlap()} else 2) * _sum_of_squares(a.influence - b.influence)
    variance += sum(o.drift * s.value * (1 - s.value) for o, s in zip(added, (a, b), strict=True))
    # As Agresti and Min add a discordant pair: agreeing on a few patients proves little.
    half = stdtrit(max(patients - 1, 1), 0.975) * np.sqrt(variance + patients**-2)
    return Score(difference, *np.clip([difference - half, difference + half], -1, 1).tolist())


def wilson(share: float, n: float) -> Score:
    """Wilson's score interval. SciPy's takes whole counts only, and an effective `n` is not."""
    z2 = ndtri(0.975) ** 2
    centre = (n * share + z2 / 2) / (n + z2)
    half = np.sqrt(z2 * (n * max(share * (1 - share), 0) + z2 / 4)) / (n + z2)
    low, high = np.clip([centre - half, centre + half], [0, share], [share, 1]).tolist()
    return Score(float(share), low, high)


def _sum_of_squares(by_patient: np.ndarray) -> float:
    """Averaged over the repeats, which bring no new patients and so narrow nothing."""
    return float((by_patient**2).sum(axis=1).mean())
