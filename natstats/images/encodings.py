"""The transfer functions and primaries that a file may declare."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from natstats._base import Array

REC_709 = (0.2126, 0.7152, 0.0722)
#: Every 8-bit and 16-bit code, as a fraction of white, is one of these.
_RAMP = np.arange(65536) / 65535


@dataclass(frozen=True, eq=False)
class Encoding:
    #: "linear", "log", "srgb", "curve", or "unknown" for a declaration that cannot be obeyed.
    transfer: str
    #: Completes the sentence "The values were ...", or for "unknown", "It declares ...".
    description: str
    #: The light at each step of the ramp, for a transfer of "curve".
    curve: Array | None = None
    #: The luminance of the red, green and blue primaries.
    weights: tuple[float, ...] = REC_709

    def to_linear(self, codes: Array) -> Array:
        """The light that these float values stand for. A curve takes white to be 1."""
        if self.curve is not None:
            # Floats may exceed white. There the curve goes on as the power law that it ends with.
            power = np.log(np.interp(0.9, _RAMP, self.curve) / self.curve[-1]) / np.log(0.9)
            return np.interp(codes, _RAMP, self.curve) * np.maximum(codes, 1) ** power
        if self.transfer == "srgb":
            return np.where(codes <= 0.04045, codes / 12.92, ((codes + 0.055) / 1.055) ** 2.4)
        return np.exp(codes) if self.transfer == "log" else codes


LINEAR = Encoding("linear", "taken as linear")
LOG = Encoding("log", "taken as logs")
SRGB = Encoding("srgb", "decoded from sRGB")
BY_NAME = {encoding.transfer: encoding for encoding in (SRGB, LINEAR, LOG)}


#: No display has a gamma beyond this, either way, so such a chunk is damaged.
_WILDEST_GAMMA = 10


@lru_cache(16)
def of_gamma(gamma: float) -> Encoding:
    """From a PNG file's gAMA chunk, by which a code is the light to this power."""
    if not 1 / _WILDEST_GAMMA <= gamma <= _WILDEST_GAMMA:
        return Encoding("unknown", f"a gamma of {gamma:g}")
    if gamma == 1:
        return LINEAR
    return Encoding("curve", f"decoded with a gamma of {1 / gamma:.3g}", _RAMP ** (1 / gamma))


#: The luminance weights of the colour primaries of ITU-T H.273, by their numbers.
_PRIMARIES = {
    5: (0.2220, 0.7067, 0.0713),
    6: (0.2124, 0.7011, 0.0865),
    7: (0.2124, 0.7011, 0.0865),
    9: (0.2627, 0.6780, 0.0593),
    11: (0.2095, 0.7216, 0.0689),
    12: (0.2290, 0.6917, 0.0793),
}


def of_code_points(primaries: int, transfer: int, otherwise: Encoding | None) -> Encoding | None:
    """From the numbers of H.273, which AVIF and PNG's cICP chunk use. 2 is "unspecified"."""
    curves = {2: otherwise, 8: LINEAR, 13: SRGB}
    if transfer not in curves:
        name = {1: "BT.709", 6: "BT.601", 16: "PQ", 18: "HLG"}.get(transfer, f"number {transfer}")
        return Encoding("unknown", f"the transfer function {name}")
    curve = curves[transfer]
    return curve and replace(curve, weights=_PRIMARIES.get(primaries, curve.weights))


#: A profile holds rounded numbers. One that is this close to Rec. 709, sRGB or linear is taken as
#: exactly that, and so gives what an untagged copy would.
_WEIGHT_ROUNDING, _CURVE_ROUNDING, _DARK_ROUNDING = 2e-3, 0.01, 3e-4


@lru_cache(16)
def of_chromaticities(coordinates: tuple[float, ...]) -> Encoding:
    """From the CIE x and y of red, green, blue and white, which an EXR file may declare."""
    x, y = np.reshape(coordinates, (4, 2)).T
    colours = np.array([x, y, 1 - x - y])
    if not (np.isfinite(colours).all() and y[3] > 0 and np.linalg.det(colours[:, :3])):
        return Encoding("unknown", "chromaticities that span no colour space")
    # The amounts of the primaries that add up to a white whose luminance is 1.
    amounts = np.linalg.solve(colours[:, :3], colours[:, 3] / y[3])
    return replace(LINEAR, weights=_rounded(amounts * y[:3]))


def _rounded(weights: Array) -> tuple[float, ...]:
    is_usual = np.allclose(weights, REC_709, atol=_WEIGHT_ROUNDING)
    return REC_709 if is_usual else tuple(weights.tolist())


@lru_cache(16)
def of_profile(profile: bytes) -> Encoding:
    """From an ICC profile that is grey, or has three primaries and one tone curve."""
    import imagecodecs

    try:
        curve, weights = _measure(profile)
    except (imagecodecs.CmsError, ValueError):
        return Encoding("unknown", "a colour profile that is damaged or has no single tone curve")
    primaries = _rounded(weights)
    for usual in (SRGB, LINEAR):
        if np.allclose(curve, usual.to_linear(_RAMP), rtol=_CURVE_ROUNDING, atol=_DARK_ROUNDING):
            return replace(usual, weights=primaries)
    lit = curve > 0  # rounding takes the darkest codes to zero, which would mean "missing"
    curve = np.interp(_RAMP, np.append(0, _RAMP[lit]), np.append(0, curve[lit]))
    gamma = np.log(np.interp(0.5, _RAMP, curve)) / np.log(0.5)
    description = f"decoded with a colour profile whose gamma is about {gamma:.1f}"
    return Encoding("curve", description, curve, primaries)


def _measure(profile: bytes) -> tuple[Array, Array]:
    """The tone curve and the luminance weights, found by sending colours through the profile."""
    import imagecodecs

    def to_xyz(colours: Array, source: bytes, space: str) -> Array:
        target, row = imagecodecs.cms_profile("xyz"), colours[None].astype(np.float32)
        options = {"colorspace": space, "outcolorspace": "xyz", "outdtype": "f4", "intent": 1}
        return imagecodecs.cms_transform(row, source, target, **options)[0].astype(float)  # type: ignore[arg-type]

    if profile[16:20] == b"GRAY":
        return to_xyz(_RAMP, profile, "gray")[:, 1], np.array(REC_709)
    curve = to_xyz(np.column_stack([_RAMP] * 3), profile, "rgb")[:, 1]
    primaries = to_xyz(np.eye(3), profile, "rgb")
    probes = np.vstack([np.eye(3) / 2, 0.8 - np.eye(3) / 2])
    predicted = np.interp(probes, _RAMP, curve) @ primaries
    if not np.allclose(to_xyz(probes, profile, "rgb"), predicted, atol=_CURVE_ROUNDING):
        raise ValueError("the channels do not share one curve")
    in_srgb = primaries @ np.linalg.inv(to_xyz(np.eye(3), imagecodecs.cms_profile("srgb"), "rgb"))
    return curve, np.maximum(in_srgb @ REC_709, 1e-4)
