"""The density models against FastICA, Picard and the paper's solver."""

from functools import partial

import numpy as np
import pytest
from picard import picard
from sklearn.decomposition import FastICA

from benchmarks.conftest import timed
from natstats.harness import runner
from natstats.models import MarginalICA, TreeComponents
from natstats.papers.zw2009 import evidence

# Peers, and fits that are cut short on purpose, warn that they have not converged.
pytestmark = pytest.mark.filterwarnings("ignore:.*[cC]onverge")
AXES = ["seconds", "held-out log-likelihood (nats)"]
GOOD_ENOUGH = -145.2


@pytest.fixture(scope="module")
def data(small):
    run = runner.start(offline=small)
    if not small and not run.files("helsinki"):
        pytest.skip("the helsinki images are out of reach")
    data = run.once(evidence.patches).data
    return (data.train[:3000, :8], data.test[:3000, :8]) if small else (data.train, data.test)


def fit(model, data, **options):
    return model(refit_marginal=False, random_state=0, **options).fit(data[0])


def fastica(data):
    return FastICA(whiten=False, random_state=0).fit(data[0]).components_


def by_picard(data):
    return picard(data[0].T.copy(), whiten=False, centering=False, tol=1e-3, random_state=0)[1]


def score_of(filters, data):
    """Under the marginal that our own fit uses."""
    return fit(MarginalICA, data, w_init=filters, max_iter=0).score(data[1])


def line(name, runs):
    seconds, scores = zip(*runs, strict=True)
    return {"plot": "likelihood", "axes": AXES, "name": name, "x": seconds, "y": scores}


def progress(model, data, rounds, **options):
    fits = (timed(partial(fit, model, data, max_iter=n, **options)) for n in rounds)
    return [(seconds, fitted.score(data[1])) for seconds, fitted in fits]


def test_ica(data, race, facts, small):
    heats = {
        name: timed(partial(peer, data))
        for name, peer in [("FastICA", fastica), ("Picard", by_picard)]
    }
    scores = {name: score_of(filters, data) for name, (_, filters) in heats.items()}
    facts["peers"] = {name: seconds for name, (seconds, _) in heats.items()}
    fastest = min(facts["peers"], key=facts["peers"].get)
    climb = progress(MarginalICA, data, [1, 1, 2, 3, 4, 6, 8, 50])[1:]  # the first compiles
    peer = partial(fastica if fastest == "FastICA" else by_picard, data)
    ours, _ = race(partial(fit, MarginalICA, data), fastest, peer, rounds=3)
    score = ours.score(data[1])
    assert score >= max(scores.values()) - (0.1 if small else 0)
    facts.update(work="MarginalICA", targets=(3, 8))
    facts["accuracy"] = f"{score:.2f}; " + ", ".join(f"{s:.2f}" for s in scores.values())
    facts["lines"] = [line("MarginalICA", climb)]
    facts["lines"] += [line(name, [(heats[name][0], scores[name])]) for name in heats]


def test_tree(data, race, facts, small):
    climb = progress(TreeComponents, data, [1, 1, 2, 4, 8, 12, 50])[1:]
    paper = progress(TreeComponents, data, [2] if small else [5, 50], solver="paper")
    facts["peers"] = {"paper's solver": paper[-1][0]}
    ours, filters = race(
        partial(fit, TreeComponents, data), "FastICA", partial(fastica, data), rounds=3
    )
    score = ours.score(data[1])
    assert score > max(score_of(filters, data), -np.inf if small else GOOD_ENOUGH)
    if not small and paper[-1][0] < facts["peers"]["FastICA"]:
        facts["ratios"] = [r * paper[-1][0] / facts["peers"]["FastICA"] for r in facts["ratios"]]
    facts.update(
        work="TreeComponents", targets=(1, 3), accuracy=f"{score:.2f}; paper's {paper[-1][1]:.2f}"
    )
    facts["lines"] = [line("TreeComponents", climb), line("the paper's solver", paper)]
