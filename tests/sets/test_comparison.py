import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter
from sklearn.mixture import GaussianMixture

from natstats import compare, likelihood_table, summarize, table
from natstats.sets import features
from natstats.sets.permutation import Rows, differences
from tests.sets.photos import compare_with_noise


@pytest.fixture
def blurred(scenes):
    return [gaussian_filter(scene, 1) for scene in scenes]


def test_a_blur_is_found_and_located(scenes, blurred):
    result = compare(scenes[:6], blurred[6:])
    assert result.different
    assert result.p_value == pytest.approx(2 / 924)  # the two most extreme of all the splits
    binary = result.statistics["within_10_of_binary"]
    assert binary.low < binary.value == pytest.approx(binary.b - binary.a)
    assert binary.high < -20


def test_the_binary_classes_alone_can_decide(scenes, blurred, monkeypatch):
    measure, is_class = features.features, np.arange(71) >= len(features.FEATURES)
    monkeypatch.setattr("natstats.sets.summary.features", lambda found: measure(found) * is_class)
    result = compare(scenes[:6], blurred[6:])
    assert result.statistics["within_10_of_binary"].p_value == 1
    assert result.p_value == min(d.p_value for d in result.classes) < 0.01


def test_like_sets_pass_and_a_set_equals_itself(scenes):
    assert not compare(scenes[:6], scenes[6:]).different
    summary = summarize(scenes)
    assert compare(summary, summary).p_value == compare(summary, summary, paired=True).p_value == 1


@pytest.mark.parametrize("paired", [False, True])
def test_false_alarms_are_one_in_twenty(rng, paired):
    sets = rng.lognormal(size=(300, 2, 6, 20))
    results = (differences(*map(Rows.of_equal_weight, both), paired, 0) for both in sets)
    alarms = [min(d.p_value for d in result) <= 0.05 for result in results]
    assert 0.01 < np.mean(alarms) < 0.08


@pytest.mark.parametrize(
    ("n", "paired", "decidable"),
    [(1, False, False), (3, False, False), (4, False, True), (1, True, True), (5, True, True)],
)
def test_too_few_images_decide_nothing(scenes, blurred, n, paired, decidable):
    result = compare_with_noise(scenes[:n], blurred[:n] if paired else blurred[-n:], paired=paired)
    assert result.decidable == result.different == decidable
    assert ("Too few scenes" in table(result)) != decidable


def test_three_images_clear_no_set(scenes):
    assert not compare(scenes[:9], scenes[9:]).decidable


def test_files_pair_by_name_and_a_bad_one_takes_its_partner_along(folder, tmp_path, scenes):
    (copies := tmp_path / "copies").mkdir()
    for k in range(1, 12):
        tifffile.imwrite(copies / f"{k:02}.tif", scenes[k])
    (copies / "05.tif").write_bytes(b"")
    with pytest.warns(UserWarning, match="skipped"):
        result = compare(folder, copies, paired=True)
    assert result.a == result.b
    assert result.a.images == 10
    assert [reason for _, reason in result.a.skipped] == [
        "it has no partner",
        "its partner is unusable",
    ]


def test_names_count_from_the_folders_that_were_given(tmp_path, scenes):
    for k, name in enumerate(["a/one/x", "a/one/y", "a/two/x", "b/one/x", "b/one/y"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / name, scenes[k])
    with pytest.warns(UserWarning, match="two.x.npy: it has no partner"):
        assert compare(tmp_path / "a", tmp_path / "b", paired=True).a.images == 2


def test_kinds_are_not_mixed(scenes):
    with pytest.raises(ValueError, match="cannot compare optical data with range"):
        compare(summarize(scenes), summarize(scenes, kind="range"))


def test_the_likelihood_table_says_why_it_refuses(scenes):
    with pytest.raises(ValueError, match=r"too few.*\n  skipped array 1: it has no 16x16 patch"):
        likelihood_table([scenes[0], np.arange(1.0, 145).reshape(12, 12)])
    with pytest.raises(ValueError, match="instances with fit"):
        likelihood_table(scenes, models={"mine": GaussianMixture})


def test_any_model_is_scored_on_images_that_it_has_not_seen(scenes):
    class Spy(GaussianMixture):
        def fit(self, X):
            self.trained = X
            return super().fit(X)

        def score_samples(self, X):
            self.scored = getattr(self, "scored", X)
            return super().score_samples(X)

    spy = Spy(4, random_state=0)
    result = likelihood_table(scenes, models={"mine": spy}, patch_size=4, patches=6000)
    assert list(result.models) == ["gaussian", "mine"]
    assert result.gains["mine"].low > 1
    assert (result.protocol["train_images"], result.protocol["test_images"]) == (6, 6)
    np.testing.assert_allclose(np.cov(spy.trained.T), np.eye(8), atol=1e-4)
    assert abs(np.cov(spy.scored.T) - np.eye(8)).max() > 0.02
    assert result.models["mine"].value == pytest.approx(spy.score(spy.scored))
    assert "logarithms" in table(result)


def test_an_old_summary_cannot_tell_why_it_was_linear(scenes):
    codes = [np.rint(2.5 * scene) for scene in scenes]
    (old := summarize(codes)).encodings = {"unknown"}
    with pytest.warns(UserWarning, match="cannot tell whether it was declared"):
        compare(summarize(codes, transfer="srgb"), old)


def test_the_table_lists_what_differs(scenes, blurred):
    assert "energy_e" not in table(compare(scenes[:6], scenes[6:]))
    assert "within_10_of_binary" in table(compare(scenes, blurred))


def test_batches_pair_by_order_and_a_raw_file_is_no_partner(folder, tmp_path, scenes):
    np.save(tmp_path / "batch.npy", scenes)
    assert compare(tmp_path / "batch.npy", folder, paired=True).p_value == 1
    (folder / "00.cr2").write_bytes(bytes(9))
    with pytest.warns(UserWarning, match="00.cr2: it is a camera raw"):
        assert compare(folder, folder, paired=True).a.images == 12


def gains(images):
    models = {"mixture": GaussianMixture(2, random_state=0)}
    return likelihood_table(images, models=models, patch_size=4, patches=3000)


def test_likelihoods_depend_on_the_images_and_not_on_their_order(scenes):
    assert gains(scenes).models == gains(scenes[::-1]).models
    assert gains([*scenes, scenes[0]]).models == gains(scenes).models


def test_images_that_give_the_same_patches_are_not_taken_for_copies(scenes):
    # The odd pixel is in no patch, since each that holds it also holds a missing one.
    first, second = (np.pad(scenes[0], 2) for _ in range(2))
    second[0, 0] = 1
    protocol = gains([first, second, *scenes[1:3]]).protocol
    assert protocol["train_images"] + protocol["test_images"] == 4


def test_constant_patches_are_left_out_and_their_share_is_given(rng):
    noise = [rng.lognormal(size=(33, 40)) for _ in range(6)]
    with pytest.warns(UserWarning, match="of the patches were constant"):
        result = gains([np.pad(x, ((0, 33), (0, 0)), constant_values=1) for x in noise])
    assert result.protocol["constant_patches_left_out_percent"] == pytest.approx(3000 / 63, abs=2)
    assert result.gains["mixture"].value < 2


def test_a_model_that_is_no_density_is_flagged_or_refused(scenes):
    class Halved(GaussianMixture):
        def fit(self, X):
            return super().fit(X / 2)

        def score_samples(self, X):
            return super().score_samples(X / 2)

    class Shifted(GaussianMixture):
        def score_samples(self, X):
            return super().score_samples(X - 20) + 10

    class Centred(GaussianMixture):
        def score_samples(self, X):
            return super().score_samples(X / X.std(axis=0))

    models, sizes = (
        {"halved": Halved(), "fair": GaussianMixture(2, random_state=0)},
        {"patch_size": 4, "patches": 3000},
    )
    with pytest.warns(UserWarning, match="halved: its density integrates to more than one"):
        result = likelihood_table(scenes, models=models, **sizes)
    assert (result.suspects, list(result.gains)) == (["halved"], ["gaussian", "fair", "halved"])
    assert "halved (SUSPECT)" in table(result)
    with pytest.warns(UserWarning, match="far: not verified"):
        result = likelihood_table(scenes, models={"far": Shifted()}, **sizes)
    assert "not verified" in table(result, format="csv").splitlines()[-1]
    with pytest.raises(ValueError, match=r"mine: .*depends on the rows beside it"):
        likelihood_table(scenes, models={"mine": Centred()}, **sizes)
