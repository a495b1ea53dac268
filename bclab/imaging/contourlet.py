"""Lu and Do's contourlet transform with sharp frequency localisation.

Every branch of the directional filter bank amounts to one zero-phase filter and one sampling
lattice. So the image is transformed once, and a band costs a product with a cached real response,
a fold of the spectrum (which is what sampling does) and an inverse FFT of the band's own size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import fft

from bclab._util.checks import ListOf, check_parameter
from bclab.imaging.arrays import as_image
from bclab.imaging.bands import Bands, cache_filters

IntPair = tuple[int, int]

ALLOWED_LEVELS = ListOf(range(5), 1, 6)
# Half of Phoong, Kim, Vaidyanathan and Ansari's 12-tap ladder filter, from the centre outwards.
_PKVA = np.array([0.6300, -0.1930, 0.0972, -0.0526, 0.0272, -0.0144])


@dataclass(frozen=True, eq=False, repr=False)
class Contourlet(Bands):
    """Contourlet bands. "L2D0" is the first direction of the second coarsest level."""

    levels: tuple[int, ...]

    def inverse(self) -> np.ndarray:
        """Inverse contourlet transform: rebuild the image."""
        bands = iter(self)
        low = next(bands)
        spectrum, shape = fft.rfft2(low), low.shape
        for level, depth in enumerate(self.levels, 1):
            finest = level == len(self.levels)
            if not finest:
                shape = (2 * shape[0], 2 * shape[1])
                spectrum = _upsample(spectrum, shape)
            detail = sum(
                fft.rfft2(_insert_zeros(next(bands), branch, shape))
                * _frequency_response(shape, branch, True)
                for branch in _branches(depth)
            )
            low, high = _pyramid_filters(shape, finest)
            spectrum = spectrum * low + detail * high
        return fft.irfft2(spectrum, shape)[: self.shape[0], : self.shape[1]]


def contourlet(image: ArrayLike, levels: Sequence[int] = (2, 2)) -> Contourlet:
    """Contourlet transform: split an image into subbands by scale and by direction.

    Parameters
    ----------
    image : 2-D array
        Of any size. It is mirrored at the bottom and right up to a size that the levels divide
        and the FFT likes, and `inverse` crops it again. Borders wrap around.
    levels : sequence of int
        For each of 1 to 6 pyramid levels, coarse to fine, log₂ of its number of directions,
        from 0 to 4. Doubling the directions at every other finer level suits smooth contours.

    Returns
    -------
    Contourlet
        The bands, low-pass first, in float64. Within a level, the direction in which a band's
        pattern varies turns from 45° above the horizontal, through horizontal (upright
        stripes) and vertical, by half a turn in all.

    References
    ----------
    Lu and Do 2006, "A new contourlet transform with sharp frequency localization", with its
    pyramid mode 1 and raised cosine; Do and Vetterli 2005 for the directional filter bank.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((256, 256))
    >>> bands = contourlet(image, levels=(2, 2))
    >>> len(bands), bands["L1D0"].shape
    (9, (128, 128))
    >>> np.allclose(bands.inverse(), image)
    True
    """
    levels = tuple(levels) if np.iterable(levels) else levels
    check_parameter("levels", levels, ALLOWED_LEVELS)
    array, levels = as_image(image), tuple(map(int, levels))
    shape = _padded_shape(array.shape, levels)
    padded = array
    if shape != array.shape:
        padding = [(0, new - old) for new, old in zip(shape, array.shape, strict=True)]
        padded = np.pad(array, padding, "symmetric")
    spectrum = fft.rfft2(padded.astype(np.float64, copy=False))
    bands: list[np.ndarray] = []
    for level, depth in enumerate(reversed(levels)):
        low, high = _pyramid_filters(shape, level == 0)
        bands[:0] = [_subband(spectrum, high, branch, shape) for branch in _branches(depth)]
        spectrum *= low
        if level:
            shape = (shape[0] // 2, shape[1] // 2)
            spectrum = _downsample(spectrum, shape)
    names = (f"L{i}D{d}" for i, depth in enumerate(levels, 1) for d in range(2**depth))
    return Contourlet((fft.irfft2(spectrum, shape), *bands), ("low", *names), array.shape, levels)


def _padded_shape(shape: tuple[int, ...], levels: tuple[int, ...]) -> IntPair:
    # The two finest levels are at full size, and each coarser one is at half the last.
    unit = max(
        2 ** (max(level - 1, 0) + max(depth - 1, 1)) for level, depth in enumerate(levels[::-1])
    )
    rows, columns = (unit * fft.next_fast_len(-(-n // unit), real=True) for n in shape)
    return rows, columns


@cache_filters
def _pyramid_filters(shape: IntPair, finest: bool) -> np.ndarray:
    """The low-pass and high-pass responses of one level, on the half spectrum."""

    def raised_cosine(n: int) -> np.ndarray:
        divisor = 3 if finest else 6
        passband, stopband = n // (2 * divisor), -(-n // divisor)
        k = np.minimum(np.arange(n), n - np.arange(n))
        return np.sin(np.pi / 2 * np.clip((stopband - k) / (stopband - passband), 0, 1))

    low = np.outer(raised_cosine(shape[0]), raised_cosine(shape[1])[: shape[1] // 2 + 1])
    return np.stack([low, np.sqrt(1 - low**2)])


def _downsample(spectrum: np.ndarray, shape: IntPair) -> np.ndarray:
    """The spectrum of `2 * low[::2, ::2]`. The low-pass has left nothing that could alias."""
    return spectrum[_fft_indices(shape[0]), : shape[1] // 2 + 1] / 2


def _upsample(spectrum: np.ndarray, shape: IntPair) -> np.ndarray:
    larger = np.zeros((shape[0], shape[1] // 2 + 1), complex)
    larger[_fft_indices(len(spectrum)), : spectrum.shape[1]] = 2 * spectrum
    return larger


def _fft_indices(n: int) -> np.ndarray:
    return (np.arange(n) + n // 2) % n - n // 2


class _Ladder(NamedTuple):
    """Ladder (lifting) filter bank of two channels, filtering along the pixel steps `u` and `v`.

    It parts frequencies by the sign of (u·ω)(v·ω). Channel 0 takes the positive ones;
    channel 1 takes the others, and is sampled (u + v)/2 further on.
    """

    u: IntPair
    v: IntPair
    channel: int


class _Branch(NamedTuple):
    """The ladders that lead to a band, whose samples lie `step` apart from `start`."""

    ladders: tuple[_Ladder, ...]
    step: IntPair

    @property
    def start(self) -> IntPair:
        dy, dx = (
            sum((u[axis] + v[axis]) // 2 for u, v, channel in self.ladders if channel)
            for axis in (0, 1)
        )
        return dy, dx


def _branches(depth: int) -> Iterator[_Branch]:
    """Directional filter bank: one ladder parts two cones, and each later one halves a wedge."""
    if depth == 0:
        yield _Branch((), (1, 1))
        return
    wedges = 2 ** (depth - 1)
    for cone, order in enumerate((1, -1)):  # the second cone is the first with its axes swapped
        for wedge in range(wedges)[::order]:
            ladders = [_Ladder((1, 1), (-1, 1), cone)]
            for stage in range(1, depth):
                parent, upper = divmod(wedge >> (depth - 1 - stage), 2)
                u, v = (2**stage, 2**stage - 4 * parent - 2), (0, 2)
                ladders.append(_Ladder(u[::order], v[::order], 1 - upper))  # type: ignore[arg-type]
            step = (2, wedges) if cone else (wedges, 2)
            yield _Branch(tuple(ladders), step if depth > 1 else (1, 1))


@cache_filters
def _frequency_response(shape: IntPair, branch: _Branch, synthesis: bool) -> np.ndarray:
    """A branch's real frequency response, on the half spectrum."""
    omega_y, omega_x = 2 * np.pi * fft.fftfreq(shape[0]), 2 * np.pi * fft.rfftfreq(shape[1])
    delays, taps = np.arange(6) + 0.5, 2 * _PKVA * (-1) ** np.arange(6)

    def ladder_filter(step: IntPair) -> np.ndarray:
        # Σ tap·sin(a + b), expanded so that sines are taken of vectors only.
        a, b = np.outer(step[0] * omega_y, delays), np.outer(delays, step[1] * omega_x)
        return np.hstack([taps * np.sin(a), taps * np.cos(a)]) @ np.vstack([np.cos(b), np.sin(b)])

    response = np.ones((omega_y.size, omega_x.size))
    for u, v, channel in branch.ladders:
        sign = ladder_filter(u) * ladder_filter(v)
        if synthesis:
            response *= sign - 1 if channel else 2 + sign * (1 - sign)
        else:
            response *= sign * (1 + sign) - 2 if channel else 1 + sign
    return response / np.sqrt(2) ** len(branch.ladders)


def _subband(spectrum: np.ndarray, high: np.ndarray, branch: _Branch, shape: IntPair) -> np.ndarray:
    rows, columns = shape[0] // branch.step[0], shape[1] // branch.step[1]
    quincunx = len(branch.ladders) == 1
    start = (0, 0) if quincunx else branch.start
    folded = np.zeros((rows, columns // 2 + 1), complex)
    _fold_spectrum(
        spectrum,
        high,
        _frequency_response(shape, branch, False),
        *branch.step,
        *start,
        columns,
        folded,
    )
    band = fft.irfft(fft.ifft(folded, axis=0, overwrite_x=True), columns)
    return band[_sampling_lattice(branch, shape)] if quincunx else band


def _insert_zeros(band: np.ndarray, branch: _Branch, shape: IntPair) -> np.ndarray:
    image = np.zeros(shape)
    image[_sampling_lattice(branch, shape)] = band
    return image


def _sampling_lattice(branch: _Branch, shape: IntPair) -> tuple[np.ndarray, np.ndarray]:
    """Index the pixels at which a band is sampled."""
    rows, columns = np.ogrid[0 : shape[0] : branch.step[0], 0 : shape[1] : branch.step[1]]
    if len(branch.ladders) == 1:  # a chequerboard, stored with half the rows
        rows = rows[::2] + columns % 2
    return (rows + branch.start[0]) % shape[0], (columns + branch.start[1]) % shape[1]


@njit(cache=True, nogil=True, fastmath={"contract"})
def _fold_spectrum(
    spectrum: np.ndarray,
    high: np.ndarray,
    response: np.ndarray,
    step_y: int,
    step_x: int,
    top: int,
    left: int,
    columns: int,
    out: np.ndarray,
) -> None:
    """Aliasing: put in the zeroed `out` the rfft2 of `filtered[top::step_y, left::step_x]`."""
    rows, kept = out.shape
    height, width = rows * step_y, columns * step_x
    shift = np.empty(kept, np.complex128)
    for c in range(kept):
        shift[c] = np.exp(2j * np.pi * left * c / width) / (step_y * step_x)
    for r in range(rows):
        line = out[r]
        for row in range(r, height, rows):
            mirror = (height - row) % height
            for first in range(0, width, columns):
                phase = np.exp(2j * np.pi * (top * row / height + left * first / width))
                stored = min(max(width // 2 + 1 - first, 0), kept)
                x, h, g = spectrum[row, first:], high[row, first:], response[row, first:]
                for c in range(stored):
                    gain = h[c] * g[c]
                    line[c] += phase * complex(x[c].real * gain, x[c].imag * gain)
                # The other half of a real image's spectrum is the mirrored conjugate.
                x, h, g = spectrum[mirror], high[mirror], response[mirror]
                for c in range(stored, kept):
                    k = np.uint64(width - first - c)  # unsigned, to skip the test for negatives
                    gain = h[k] * g[k]
                    line[np.uint64(c)] += phase * complex(x[k].real * gain, -x[k].imag * gain)
        for c in range(kept):
            line[c] *= shift[c]
