"""What `check` asks of `high_contrast`.

Its result is random, so it is held to the law that the reference's follows, and not to one draw.
With every patch drawn, that law leaves no freedom but the ties.
"""

import numpy as np

from natstats._base import Array
from natstats._fast import contrast_everywhere
from natstats._fast.statistics import complete_patches
from natstats.harness.checks.rule import Case, Errors, Rule

#: In standard deviations. A right function strays further about once in a billion comparisons.
_STRAY = 7


def _cases(rng: np.random.Generator, many: int) -> list[Case]:
    def scene(rows: int, columns: int) -> Array:
        """Its brightness and its contrast vary from place to place, each in its own way."""
        y, x = np.mgrid[:rows, :columns]
        contrast = np.exp(np.sin(x / 7) + np.cos(y / 5) - 2)
        return 3 + 2 * np.sin((x + y) / 11) + contrast * rng.standard_normal((rows, columns))

    def case(name: str, image: Array, drawn: int, kept: float) -> Case:
        return Case(name, (image, rng.spawn(1)[0], drawn, kept), expected=None)

    small, large = scene(42, 52), scene(252, 302)
    holes, flat = small.copy(), small.copy()
    holes[rng.random(small.shape) < 0.02] = np.nan
    holes[5, 5], holes[20, 30] = -np.inf, np.inf  # the logarithms of no reading, and of the sky
    flat[4:] = 1
    return [
        case("every patch drawn", small, 5000, 0.2),
        case("every patch drawn and kept", small, 2000, 1.0),
        case("a draw of 5,000 patches", large, 5000, 0.2),
        case("a draw of 20,000 patches, of which half are kept", large, 20_000, 0.5),
        case("a draw of all patches but ten", small, 1990, 1.0),
        case("missing pixels", holes, 5000, 0.2),
        case("missing pixels, in a draw of 500 patches", holes, 500, 0.2),
        case("an image that is mostly flat", flat, 5000, 0.2),
        case("tied contrasts", small.round(), 5000, 0.2),
        case("Fortran order", np.asfortranarray(small), 5000, 0.2),
    ]


def _keys(image: Array) -> Array:
    """A 64-bit number for the 3x3 window at each corner of (..., rows, columns), in float32."""
    bits = (image.astype("f4") + 0).view("u4").astype("u8")
    across, down = np.random.default_rng(0).integers(2**63, size=2, dtype="u8") * 2 + 1
    rows = (bits[..., :-2] * across + bits[..., 1:-1]) * across + bits[..., 2:]
    keys = (rows[..., :-2, :] * down + rows[..., 1:-1, :]) * down + rows[..., 2:, :]
    return keys.ravel() * down


def _keys_of_image(logs: Array) -> Array:
    """The same, from strips of rows that stay in the cache. Their windows overlap by two rows."""
    return np.concatenate([_keys(logs[top : top + 34]) for top in range(0, len(logs) - 2, 32)])


def _errors(
    patches: Array, expected: None, image: Array, rng: object, drawn: int, kept: float
) -> Errors:
    places = np.flatnonzero(complete_patches(~(is_known := np.isfinite(image)), 3))
    logs = np.where(is_known, image, 0)
    contrast, drawn = contrast_everywhere(logs).ravel()[places], min(drawn, len(places))
    found, times = np.unique(_keys(patches), return_counts=True)
    windows = _keys_of_image(logs)[places]
    hits = np.flatnonzero(_is_among(windows, found))
    _, first, alike = np.unique(windows[hits], return_index=True, return_counts=True)
    wanted, of_found = round(kept * drawn), contrast[hits[first]]

    if len(first) < len(found):
        return _fault("a patch is no complete window of the image")
    if (times > alike).any():
        return _fault("a window is kept twice")
    if (of_found == 0).any():
        return _fault("a flat patch is kept")
    lowest, highest = _bounds_by_rank(contrast, drawn, wanted)
    if len(patches) > wanted or lowest[len(patches) :].any():  # the rest may have been flat
        return _fault(f"it keeps {len(patches):,} patches, and the reference up to {wanted:,}")
    ranked = -np.sort(-of_found.repeat(times))
    off = np.maximum(lowest[: len(ranked)] - ranked, ranked - highest[: len(ranked)])
    if off.max(initial=0) <= _TOLERANCE and len(ranked):
        eligible = np.flatnonzero(contrast >= ranked[-1])
        # A window that recurs cannot be placed, so those count on neither side.
        single = hits[first][alike == 1]
        if _lie_unevenly(
            places[single], places[_without_repeats(eligible, windows)], image.shape[1] - 2
        ):
            return _fault("its patches are not drawn evenly from all places")
    return {"the contrast of a kept patch is off the reference's": np.array([off.max(initial=0)])}


def _fault(cause: str) -> Errors:
    return {cause: np.array([np.inf])}


def _bounds_by_rank(contrast: Array, drawn: int, wanted: int) -> tuple[Array, Array]:
    """The least and the most contrast that each of the highest in a random draw may have."""
    if not wanted:
        return np.zeros(0), np.zeros(0)
    descending, rank = np.sort(contrast)[::-1], np.arange(1, wanted + 1)
    share, left_out = drawn / len(contrast), len(contrast) - drawn
    margin = _STRAY * np.sqrt(rank * (1 - share)) + min(_STRAY**2, left_out)
    first, last = np.floor((rank - margin) / share), np.ceil((rank + margin) / share)
    lowest, highest = (descending[x.astype(int).clip(1, len(contrast)) - 1] for x in (last, first))
    return lowest, highest


def _without_repeats(chosen: Array, windows: Array) -> Array:
    ordered = np.sort(keys := windows[chosen])
    return chosen[~_is_among(keys, ordered[1:][ordered[1:] == ordered[:-1]])]


def _is_among(keys: Array, few: Array) -> Array:
    """`np.isin`. A table of the keys' leading bits spares searching for nearly all of them."""
    is_near = np.zeros(2**20, bool)
    is_near[few >> 44] = True
    found = is_near[(keys >> 44).view("i8")]
    found[found] = np.isin(keys[found], few)
    return found


def _lie_unevenly(kept: Array, eligible: Array, width: int) -> bool:
    """Kolmogorov's test, along the rows and columns, and within a period of six of each."""
    if not (len(kept) and len(eligible)):
        return False
    for ours, theirs in zip(np.divmod(kept, width), np.divmod(eligible, width), strict=True):
        for a, b in (ours, theirs), (ours % 6, theirs % 6):
            size = max(a.max(), b.max()) + 1
            first, second = (np.bincount(x, minlength=size).cumsum() / len(x) for x in (a, b))
            if abs(first - second).max() > _STRAY / 2 / np.sqrt(len(kept)):
                return True
    return False


#: In the logarithm's unit. Contrasts in float32 may change places if they are this near.
_TOLERANCE = 1e-4
SELECTION_RULES = {"high_contrast": Rule(_cases, _errors, _TOLERANCE, by_row=False, is_random=True)}
