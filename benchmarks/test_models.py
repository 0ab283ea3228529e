"""The density models against FastICA, Picard and the paper's solver."""

from functools import partial

import numpy as np
import pytest
from picard import picard
from sklearn.decomposition import FastICA

from benchmarks.conftest import timed
from natstats.models import MarginalICA, TreeComponents
from natstats.papers.datasets import HELSINKI
from natstats.papers.zw2009 import evidence

# Peers, and fits that are cut short on purpose, warn that they have not converged.
pytestmark = pytest.mark.filterwarnings("ignore:.*[cC]onverge")
AXES = ["seconds", "held-out log-likelihood (nats)"]
GOOD_ENOUGH = -145.2


@pytest.fixture(scope="module")
def data(run, small):
    if not small and not run.reaches(HELSINKI):
        pytest.skip("the helsinki images are out of reach")
    data = evidence.patches(run)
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
    climb = progress(MarginalICA, data, [1, 1, 2, 4])[1:]  # the first compiles
    peers = {"FastICA": timed(partial(fastica, data))}
    ours, _ = race(partial(fit, MarginalICA, data), {}, rounds=2)
    peers["Picard"] = timed(partial(by_picard, data))
    scores = {name: score_of(filters, data) for name, (_, filters) in peers.items()}
    assert ours.score(data[1]) >= max(scores.values()) - (0.1 if small else 0)
    if not small:
        facts["seconds"] |= {name: [seconds] for name, (seconds, _) in peers.items()}
        facts.update(work="MarginalICA, 50,000 x 128", targets={"FastICA": (10, 25)})
        facts["accuracy"] = in_nats({"ours": ours.score(data[1]), **scores})
        climb.append((np.median(facts["seconds"]["ours"]), ours.score(data[1])))
        facts["lines"] = [line("MarginalICA", climb)]
        facts["lines"] += [line(n, [(np.median(facts["seconds"][n]), scores[n])]) for n in scores]


def test_tree(data, race, facts, small):
    climb = progress(TreeComponents, data, [1, 1, 3])[1:]
    paper = progress(TreeComponents, data, [2] if small else [2, 20], solver="paper")
    ours, _ = race(partial(fit, TreeComponents, data), {}, rounds=2)
    score, (paper_seconds, paper_score) = ours.score(data[1]), paper[-1]
    assert score > max(paper_score, -np.inf if small else GOOD_ENOUGH)
    if not small:
        rival = "the paper's solver, 20 rounds"
        facts["seconds"][rival] = [paper_seconds]
        facts.update(work="TreeComponents, the same", targets={rival: (1, 3)})
        facts["accuracy"] = in_nats({"ours": score, rival: paper_score})
        climb.append((np.median(facts["seconds"]["ours"]), score))
        facts["lines"] = [line("TreeComponents", climb), line("the paper's solver", paper)]


def in_nats(scores):
    return {name: f"{score:.2f} nats held out" for name, score in scores.items()}
