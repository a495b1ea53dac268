"""How a phantom's pixels are drawn. Each scene is a few numbers, and draws the same every time."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw

from bclab.imaging.arrays import Box, bounding_box

OutlineStyle = Literal["faithful", "smooth", "jagged"]
ANGLES = np.linspace(-np.pi, np.pi, 361)
FILM_SIDE = 384


def _value_noise(
    random: np.random.Generator, shape: tuple[int, int], size_y: float, size_x: float
) -> np.ndarray:
    """Smooth noise of about unit variance, whose blobs have the given size in pixels."""
    coarse = random.standard_normal((int(shape[0] / size_y) + 2, int(shape[1] / size_x) + 2), "f4")
    return 1.2 * np.asarray(Image.fromarray(coarse).resize(shape[::-1], Image.Resampling.BICUBIC))


def _sigmoid(x: np.ndarray) -> np.ndarray:
    """Rise smoothly from 0 to 1 as x goes from about −1 to 1."""
    return 0.5 + 0.5 * np.tanh(x, dtype=np.float32)


def _random_harmonics(random: np.random.Generator, low: int, high: int) -> np.ndarray:
    """A random closed curve over `ANGLES` with unit RMS, from these harmonics."""
    harmonics = np.arange(low, high)[:, None]
    waves = np.cos(harmonics * ANGLES + random.uniform(0, 2 * np.pi, harmonics.shape)).sum(axis=0)
    return waves / waves.std()


def _grid(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(shape[0], dtype="f4")[:, None], np.arange(shape[1], dtype="f4")


@dataclass(frozen=True)
class PhantomLesion:
    """A mass. Its look follows `suspicion`, never the label, so the classes overlap."""

    seed: int
    radius: float
    suspicion: float

    def signs(self) -> list[float]:
        """Four noisy readings of the suspicion, from 0 to 1: shape, lobes, margin and density."""
        return _sigmoid(
            np.random.default_rng(self.seed).normal(self.suspicion, 0.7, 4) / 1.6
        ).tolist()

    def signed_distance(
        self, y: np.ndarray, x: np.ndarray, outline: OutlineStyle = "faithful"
    ) -> np.ndarray:
        """Roughly how many pixels inside the edge each offset from the centre lies."""
        random = np.random.default_rng([self.seed, 1])
        shape, lobes, *_ = self.signs()
        edge = 1 + 0.04 * _random_harmonics(random, 2, 4)
        if outline != "smooth":
            edge += (0.01 + 0.09 * lobes) * _random_harmonics(random, 4, 10)
        if outline == "jagged":
            edge += 0.05 * _random_harmonics(random, 10, 22)
        squash = (0.5 + 0.5 * shape) ** 0.5
        y, x = y / squash, x * squash
        degrees = (np.degrees(np.arctan2(y, x)) + 180.5).astype(np.intp)
        return (self.radius * edge).astype("f4")[degrees] - np.sqrt(y * y + x * x)


@dataclass(frozen=True)
class PhantomScan:
    """An ultrasound image. Scans that differ only in `trim` and `calipers` are near-duplicates."""

    seed: int
    shape: tuple[int, int]
    lesion: PhantomLesion | None
    outline: OutlineStyle = "faithful"
    gain: float = 1
    speckle_size: float = 4  # the speckle's width in pixels
    calipers: bool = False
    trim: int = 0

    def _offsets(self) -> tuple[np.ndarray, np.ndarray]:
        centre_y, centre_x = np.random.default_rng([self.seed, 1]).uniform(
            (0.34, 0.38), (0.48, 0.62)
        )
        y, x = _grid(self.shape)
        return y - int(centre_y * self.shape[0]), x - int(centre_x * self.shape[1])

    def mask(self) -> np.ndarray:
        assert self.lesion
        return (self.lesion.signed_distance(*self._offsets(), self.outline) > 0)[:, self.trim :]

    def image(self) -> np.ndarray:
        random, shape = np.random.default_rng(self.seed), self.shape
        level = _grid(shape)[0] / shape[0]
        wavy = level + 0.035 * np.minimum(5 * level, 1) * _value_noise(random, shape, 70, 70)
        fat, muscle = random.uniform(0.14, 0.26), random.uniform(0.66, 0.8)
        layers = [0.035, 0.06, fat, fat + 0.05, muscle, muscle + 0.02, muscle + 0.05, 1]
        echo = np.interp(wavy, layers, [190, 88, 82, 145, 105, 150, 68, 42]).astype("f4")
        echo *= (
            1
            + 0.12 * _value_noise(random, shape, 5, 36)
            + 0.12 * _value_noise(random, shape, 20, 44)
        )
        if self.lesion:
            y, x = self._offsets()
            _, _, margin, density = self.lesion.signs()
            radius = self.lesion.radius
            behind = _sigmoid(y / radius * 3 - 1) * np.exp(-((x / radius) ** 4))
            echo *= 1 + (0.45 - density) * behind  # bright behind fluid, dark behind a hard mass
            inside = _sigmoid(self.lesion.signed_distance(y, x) / (1 + 5 * margin))
            core = random.uniform(22, 55) + (2 + 9 * margin) * _value_noise(random, shape, 9, 12)
            echo += inside * (core - echo)
        # Speckle is the envelope of many scatterers' echoes, compressed for display.
        real, imaginary = (_value_noise(random, shape, 1.8, self.speckle_size) for _ in range(2))
        echo *= self.gain * random.uniform(0.85, 1.15) * (real**2 + imaginary**2 + 0.1) ** 0.2
        image = np.clip(0.9 * echo[:, self.trim :], 0, 250).astype(np.uint8)
        if self.calipers:
            mask = self.mask()
            top, left, bottom, right = bounding_box(mask)
            ends = [(mask[:, column].argmax(), column) for column in (left, right - 1)]
            for row, column in ends + [(row, mask[row].argmax()) for row in (top, bottom - 1)]:
                image[row, max(column - 5, 0) : column + 6] = 255
                image[max(row - 5, 0) : row + 6, column] = 255
        return image


@dataclass(frozen=True)
class PhantomFilm:
    """A mammogram. Its box is placed by one rule, whether or not a lesion is drawn in it."""

    seed: int
    density: float  # 0 is fatty and 1 dense
    radius: float
    lesion: PhantomLesion | None
    mirrored: bool = False
    oblique: bool = True

    def _centre(self) -> tuple[int, int]:
        row, column = np.random.default_rng([self.seed, 1]).integers((195, 85), (255, 135))
        return int(row), int(column)

    @property
    def box(self) -> Box:
        (row, column), half_side = self._centre(), round(1.2 * self.radius)
        column = FILM_SIDE - 1 - column if self.mirrored else column
        return row - half_side, column - half_side, row + half_side + 1, column + half_side + 1

    def image(self) -> np.ndarray:
        random, shape = np.random.default_rng(self.seed), (FILM_SIDE, FILM_SIDE)
        y, x = _grid(shape)
        width, height = random.uniform(250, 300), random.uniform(160, 175)
        # An oblique view runs on up into the armpit.
        stretch = np.where(self.oblique & (y < 208), np.float32(1.45), np.float32(1))
        outward = ((y - 208) / (height * stretch)) ** 2 + (x / width) ** 2
        thickness = np.sqrt(np.clip(2.5 * (1 - outward), 0, 1))
        # Tissue has about the same contrast at every scale.
        clouds = sum(
            size**0.4 * _value_noise(random, shape, size, 1.5 * size) for size in (3, 7, 16, 40)
        )
        strands = np.exp(-8 * _value_noise(random, shape, 11, 30) ** 2)
        gland = _sigmoid(3 * (0.25 + 0.4 * self.density - outward) + clouds / 12)
        tissue = random.uniform(95, 115) + (18 + 36 * self.density) * gland + clouds + 7 * strands
        if self.oblique:
            corner = 1 - y / random.uniform(150, 200) - x / random.uniform(75, 105)
            tissue += _sigmoid(40 * corner) * (185 + 30 * corner + clouds / 2 - tissue)
        row, column = self._centre()
        if self.lesion:
            _, _, margin, density = self.lesion.signs()
            signed_distance = self.lesion.signed_distance(y - row, x - column)
            degrees = (np.degrees(np.arctan2(y - row, x - column)) + 180.5).astype(np.intp)
            spicules = np.clip(_random_harmonics(random, 9, 26), 0, 1.5).astype("f4")[degrees]
            halo = margin**2 * spicules * np.exp(-np.abs(signed_distance) / (0.6 * self.radius))
            inside = _sigmoid(signed_distance / (1 + 5 * margin))
            tissue += (10 + 42 * density) * (inside + 0.7 * halo * (1 - inside))
        else:
            # Overlapping normal tissue can look much like a mass.
            distance = ((y - row) ** 2 + (x - column) ** 2) / self.radius**2
            tissue += random.uniform(-10, 45) * np.exp(-distance)
        image = 6 + thickness * tissue + 1.5 * random.standard_normal(shape, "f4")
        picture = Image.fromarray(np.clip(image, 0, 255).astype(np.uint8))
        if self.mirrored:
            picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        left, draw = 14 if self.mirrored else FILM_SIDE - 60, ImageDraw.Draw(picture)
        draw.rectangle((left, 16, left + 46, 40), fill=215)
        draw.rectangle((left + 8, 25, left + 38, 31), fill=60)
        return np.array(picture)
