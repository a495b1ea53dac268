"""Seeded tables: clean ones with the columns that clinics keep, and leaky columns to add."""

import numpy as np
import pandas as pd

HISTOLOGY = [
    [names.split(",") for names in classes]
    for classes in (
        (
            "fibroadenoma,cyst,papilloma,adenosis,mastitis,fat necrosis,radial scar",
            "ductal carcinoma,lobular carcinoma,DCIS,mucinous,tubular,lymphoma,Paget's",
        ),
        ("FA,FCC,IDP,SA,PASH,UDH,PT", "IDC,ILC,DCIS,MC,TC,PC,IMC"),
    )
]


def clean_table(seed):
    """Real measurements only, in any order of rows, with or without several rows a patient."""
    random = np.random.default_rng(seed)
    people = int(random.choice([12, 20, 40, 100, 300, 1000]))
    names = ["benign", "malignant", "normal"][: random.choice([2, 2, 3])]
    y = random.choice(len(names), people, p=random.dirichlet([6] * len(names)))
    y[: 2 * len(names)] = np.arange(2 * len(names)) % len(names)
    several = random.random() < 0.3
    who = np.repeat(np.arange(people), random.integers(1, 5, people) if several else 1)
    n = len(who)
    # Each measurement sees a share of one hidden severity, so that they are correlated.
    severity = y * random.uniform(0, 3) + random.normal(size=people)

    def latent(own=True):
        share = random.uniform(0, 0.95)
        value = (share * severity + (1 - share**2) ** 0.5 * random.normal(size=people))[who]
        return value + own * random.normal(0, 0.3, n)

    table = pd.DataFrame(
        {
            "age": np.clip(50 + 9 * latent(False), 18, 95).round(),
            "weight": (68 + 10 * latent(False)).round(),
            "year": random.integers(2008, 2024, people)[who],
            "BI-RADS": np.clip(3 + latent(), 2, 5).round(),
            "density": random.integers(1, 5, people)[who],
            "menopause": (latent(False) > 0).astype(int),
            "pixels": np.exp(random.uniform(4, 10) + 0.7 * latent()).round(),
            "Voxel Number": np.exp(8 + 0.7 * latent()).round(),
            "node number": random.poisson(np.exp(np.clip(0.5 * latent(), -3, 3))),
            "clump thickness": np.clip(3 + 2 * latent(), 1, 10).round(),
            "size_mm": np.exp(2.5 + 0.4 * latent()).round(),
            "Ki-67": 5 * np.clip(4 + 3 * latent(), 0, 20).round(),
            "maximum": np.clip(190 + 25 * latent(), 0, 255).round(),
            "energy": np.exp(16 + latent()).round(),
            "mitotic index": random.integers(0, 30, n),
            **{f"texture {k}": latent().round(random.integers(1, 5)) for k in range(5)},
        }
    )
    table = table.mask(random.random(table.shape) < random.choice([0, 0, 0.05]))
    features = list(table)
    table["label"] = np.array(names)[y][who]
    table["side"] = random.choice(["left", "right"], n)
    kinds = random.choice(7, people, p=random.dirichlet([0.7] * 7))
    spelling = HISTOLOGY[random.integers(2)]
    table["histology"] = [
        spelling[c][k] if c < 2 else "" for c, k in zip(y[who], kinds[who], strict=True)
    ]
    if several or random.random() < 0.3:
        table["patient"] = who
    order = [None, "label", "age", "pixels", ["label", "size_mm"]][random.integers(5)]
    table = table.sample(frac=1, random_state=seed)
    return table.sort_values(order, kind="stable") if order else table, features


def noise_table(seed, people=40, each=(1,)):
    """Pure noise, sorted by class. Returns the table and each row's patient."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), random.choice(each, people))
    table = pd.DataFrame(random.normal(size=(len(who), 3)).round(3), columns=["a", "b", "c"])
    return table.assign(label=np.where(who < people / 2, "benign", "malignant")), who
