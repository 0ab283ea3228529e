"""Published scores on the benchmark. None of these models is rerun here."""

from typing import NamedTuple


class Published(NamedTuple):
    name: str
    #: Nats a patch, as printed.
    printed: str
    source: str
    #: Whether we saw the figure quoted by others, and not in that source itself.
    second_hand: bool = False


_URIA_2014 = "Uria, Murray and Larochelle 2014, Table 4"
_URIA_2016 = "Uria et al. 2016, Table 7"
_MAF = "Papamakarios, Pavlakou and Murray 2017"
_SPLINES = "Durkan et al. 2019"

GAUSSIAN = Published("Gaussian", "96.67", _MAF, second_hand=True)
MIXTURE = Published("Zoran and Weiss's mixture of 200", "152.8", _URIA_2016)
PUBLISHED = (
    Published("NAF", "157.73", _SPLINES, second_hand=True),
    Published("RQ-NSF, coupling", "157.54", _SPLINES, second_hand=True),
    Published("Ensemble of 32 deep RNADEs", "157.0", _URIA_2014),
    Published("MAF MoG (5)", "156.36", _MAF, second_hand=True),
    Published("MAF (5)", "155.69", _MAF, second_hand=True),
    Published("Deep RNADE, six layers", "155.2", _URIA_2014),
    Published("RNADE", "153.7", _URIA_2016),
    MIXTURE,
    Published("Mixture of 200 by minibatch EM", "150.4", _URIA_2016),
    Published("MADE", "148.85", _MAF, second_hand=True),
    Published("Mixture of 100 by minibatch EM", "144.7", _URIA_2016),
    GAUSSIAN,
)
