"""How a candidate's spectrum is shown."""

from natstats.report.content import Json
from natstats.report.json_output import estimate_of
from natstats.sets.spectrum import Spectrum
from natstats.stats import Estimate


def spectrum_json(spectrum: Spectrum | None) -> Json | None:
    if spectrum is None:
        return None
    return {
        part: octaves and [estimate_of(octave) for octave in octaves]
        for part, octaves in spectrum._asdict().items()
    }


def spectrum_sentence(name: str, spectrum: Spectrum | None) -> str:
    if spectrum is None or spectrum.luminance[0] is None:
        return ""
    finest, *coarser = spectrum.luminance
    verb = "has" if finest and round(finest.value) > 100 else "keeps"
    text = (
        f"{name} {verb} {_percent(finest)} of the finest detail, and {_listed(coarser)} of the "
        "reference's power in the next three octaves"
    )
    return f"{text}; in colour, {_listed(spectrum.colour)}." if spectrum.colour else f"{text}."


def _percent(octave: Estimate | None) -> str:
    return "an unknown share" if octave is None else f"{octave.value:,.0f}%"


def _listed(octaves: list[Estimate | None]) -> str:
    *first, last = map(_percent, octaves)
    return f"{', '.join(first)} and {last}"
