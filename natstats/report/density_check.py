"""How the check of a density is shown."""

from natstats.report.content import Json
from natstats.stats.density_check import Normalisation


def normaliser_text(found: Normalisation) -> str:
    if found.status == "not verified":
        return found.status
    if found.log_normaliser is None:
        return "0 by construction"
    if found.interval is None:
        return f"{found.log_normaliser:z.2f}"
    low, high = found.interval
    return f"{found.log_normaliser:z.2f} [{low:z.2f}, {high:z.2f}]"


def normaliser_json(found: Normalisation) -> Json:
    return {
        "normalisation": found.status,
        "verified": found.status == "verified",
        "suspect": found.suspect,
        "log_normaliser": found.log_normaliser,
        "log_normaliser_interval": found.interval,
        "effective_draws": found.effective_draws,
    }
