import gzip

import numpy as np
import pytest

import natstats
from natstats.harness import Estimate, Measurement, Run
from natstats.harness.measuring import measure
from natstats.harness.row import Row
from natstats.implementations import Implementation
from natstats.papers import LPM_OPTICAL, VAN_HATEREN_4X4, gaussian_like, high_contrast_points
from natstats.papers.artefacts import holds_filler, is_saturated
from natstats.papers.loaders import _without_filler, loader, uncropped, van_hateren_patches
from natstats.papers.lpm2003 import cells, common, manifold, near_edges, paper, samples
from natstats.papers.lpm2003.manifold import REFINEMENTS, mesh_distance, paper_mesh
from natstats.papers.lpm2003.patches import CUSPS, cusp_distance, haar
from natstats.papers.windows import top_windows_by_image
from natstats.reference import edges
from natstats.reference.e8 import shell
from natstats.reference.edges import edge_mesh
from natstats.reference.sphere import normalise, uniform_points
from tests.made_up import given


@pytest.mark.parametrize("refinement", REFINEMENTS)
def test_the_mesh_is_fine_and_has_the_manifolds_area(refinement):
    mesh = paper_mesh(refinement)
    assert mesh.sides().max() < 8
    assert mesh.areas().sum() == pytest.approx(edges.bin_metric().sum() * np.pi / 48 / 16, rel=0.01)


def test_the_mesh_overestimates_the_distance_slightly(rng):
    points = uniform_points(500, rng)
    excess = mesh_distance(points) - natstats.nearest_edge(points).distance
    assert excess.min() > -0.02
    assert 0.01 < excess.mean() < 0.2


def test_haar_coefficients_are_orthonormal_and_oriented():
    np.testing.assert_allclose(haar(np.array([[1, 1], [0, 0]])), [1, 0, 0])
    matrix = haar(np.eye(4).reshape(4, 2, 2))
    np.testing.assert_allclose(matrix.T @ matrix, np.eye(3))
    np.testing.assert_allclose(
        cusp_distance(np.vstack([CUSPS[7], [1, 1, 0]])), [0, 35.264], atol=1e-3
    )


def test_the_gaussian_control_has_the_datas_moments(rng):
    points = normalise(rng.laplace(size=(20_000, 8)) @ rng.normal(size=(8, 8)))
    control = gaussian_like(points, 200_000, rng)
    np.testing.assert_allclose(
        control.T @ control / 200_000, points.T @ points / 20_000, atol=0.003
    )


def test_uniform_points_have_no_divergence_on_other_sets_of_sites(rng):
    points, volumes = uniform_points(20_000, rng), uniform_points(20_000, rng)
    found = [cells._on_shell(points, k) for k in (1, 2, 3)]
    found.append(cells._without_type(points, volumes, 3))
    np.testing.assert_allclose(found, 0, atol=0.04)
    half_of_the_sites = np.tile(shell(1)[:120], (200, 1))
    assert cells._on_shell(half_of_the_sites, 1) == pytest.approx(1, abs=0.01)


def test_each_4x4_patch_is_given_to_its_image_and_each_image_keeps_its_fifth(tmp_path, rng):
    starts, paths = np.arange(4168) * 50_000 // 4167, [tmp_path / "a.gz", tmp_path / "b.gz"]
    image = np.repeat(np.arange(4167), np.diff(starts))
    for path in paths:
        with gzip.open(path, "wt", compresslevel=1) as file:
            np.savetxt(file, 100 * image + rng.integers(100, size=(16, 50_000)), "%d")
    run = Run(own_copies={VAN_HATEREN_4X4: paths})
    patches = _without_filler(run)
    assert np.array_equal(np.nanmin(patches, axis=(1, 2, 3)) // 100, range(4167))
    assert np.array_equal(np.nanmax(patches, axis=(1, 2, 3)) // 100, range(4167))
    sizes = [len(points) for points in high_contrast_points(run, dataset=VAN_HATEREN_4X4)]
    assert (len(sizes), sum(sizes), set(sizes)) == (4167, 79_169, {18, 19})
    for file, path in zip(van_hateren_patches(run), paths, strict=True):
        assert np.array_equal(file.logs.reshape(-1, 16), np.loadtxt(path).T)
        assert np.array_equal(file.image, image)


def test_the_kept_windows_are_those_of_highest_contrast_and_never_flat():
    patches = np.zeros((2, 24, 4, 4))
    patches[0, :, 0, 0] = np.arange(1, 25)  # which only the first window of a patch holds
    patches[1, 0, 0, 0] = 7
    first, second = top_windows_by_image(patches)
    assert (first[:, 0, 0].tolist(), second[:, 0, 0].tolist()) == (list(range(24, 5, -1)), [7])


def test_a_correction_moves_the_value_and_keeps_the_uncorrected_interval():
    raw = Measurement(Estimate(10, 9, 11), readings=[Estimate(12, 11, 13)])

    def corrected(dataset, *values):
        return common.corrected(raw, loader(dataset).bias(Run(), lambda run, whole: values))

    assert corrected(VAN_HATEREN_4X4, 5, 3, 3, 3).overall == (12, 9, 15)
    assert corrected(LPM_OPTICAL, 5, 3, 3, 3) is raw
    noisy = corrected(VAN_HATEREN_4X4, 5, 2, 3, 4)
    assert (noisy.estimate.value, noisy.estimate.half_width > 3) == (12, True)


def test_the_shortcut_to_the_mesh_changes_no_share_and_no_near_distance(rng):
    near = normalise(rng.normal(edge_mesh()[::4], 0.15))
    run = given([near], samples.group_points, LPM_OPTICAL)
    (found,), plain = near_edges._mesh_distances(run, LPM_OPTICAL), mesh_distance(near)
    for degrees in (10, 20, 26):
        assert 0 < (plain < degrees).sum() < len(plain)
        assert np.array_equal(found < degrees, plain < degrees)
    np.testing.assert_allclose(found[plain < 10], plain[plain < 10])


def on_another_sphere(patches):
    return normalise(np.random.default_rng(0).standard_normal((len(patches), 8)))


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("binary.classes", {"binary_classes": lambda: np.arange(510) % 50}),
        ("binary.count", {"to_sphere": on_another_sphere}),
        ("dct.diagonalises", {"to_sphere": on_another_sphere}),
        ("dct.diagonalises", {"D": lambda: np.full((9, 9), np.nan)}),
        ("e8.sites", {"voronoi_sites": lambda: on_another_sphere(range(17520))}),
        ("e8.sites", {"voronoi_sites": lambda: natstats.voronoi_sites() * [-1, *[1] * 7]}),
        ("e8.sites", {"voronoi_sites": lambda: np.tile(natstats.voronoi_sites(), (2, 1))}),
        ("e8.type_count.4", {"voronoi_sites": lambda: natstats.voronoi_sites() * [-1, *[1] * 7]}),
    ],
)
def test_an_exact_row_is_not_met_by_the_right_number_of_wrong_things(name, wrong):
    row = Row(paper, paper.declared[name])
    assert measure(Run(), row).verdict == "reproduced"
    assert measure(Run(implementation=Implementation("wrong", wrong)), row).verdict != "reproduced"


@pytest.mark.parametrize(
    ("where", "value", "expected"),
    [
        (np.s_[:, 0], 300, True),
        (np.s_[:, :2], 300, True),
        (np.s_[:, 3], 3999, True),
        (np.s_[:, 2:], 300, True),
        (np.s_[:, 0], 4001, False),
        (np.s_[:, 1], 300, False),
        (np.s_[:, :3], 300, False),
        (np.s_[:, [0, 3]], 300, False),
        (np.s_[0], 300, False),
        (np.s_[[0, 1, 3], 0], 300, False),
        (np.s_[:], 300, False),
        (np.s_[:, 0], 1006, False),  # which another pixel has too
    ],
)
def test_filler_is_one_value_in_the_outer_columns_and_nowhere_else(where, value, expected):
    patch = np.arange(1000, 1016).reshape(1, 4, 4)
    patch[0][where] = value
    assert holds_filler(np.log(patch)).tolist() == [expected]


def test_a_patch_is_saturated_if_its_largest_value_is_high_and_repeats():
    patches = np.tile(np.arange(1000, 1016), (4, 1))
    patches[:, :3] = [[6000, 6000, 1], [6000, 5999, 1], [4999, 4999, 1], [6000, 6000, 7000]]
    assert is_saturated(np.log(patches).reshape(4, 4, 4)).tolist() == [True, False, False, False]


def test_filler_is_left_out_of_the_points_and_kept_in_the_patches(rng):
    patches = rng.random((2, 24, 4, 4))
    patches[0, :5, :, :2] = 8  # a perfect vertical edge, of the highest contrast
    run = given(patches, uncropped)
    cropped, whole = high_contrast_points(run, VAN_HATEREN_4X4)
    assert (len(cropped), len(whole)) == (15, 19)  # a fifth of the windows that remain
    assert natstats.nearest_edge(cropped).distance.min() > 5
    assert holds_filler(van_hateren_patches(run)[0].logs).sum() == 5


def test_saturated_patches_are_left_out_of_the_figure_beside_the_slopes_alone(rng):
    patches = rng.random((2, 24, 4, 4))
    patches[0, :5, :, :2] = 9  # the same edge, but too bright for filler
    run = given(patches, uncropped)
    assert near_edges._distances(run, VAN_HATEREN_4X4)[0].min() < 5
    assert near_edges._distances_of_variants(run, VAN_HATEREN_4X4)["saturated patches"][0].min() > 5


def test_the_rows_distance_to_the_mesh_is_the_references(rng):
    points = uniform_points(300, rng)
    assert manifold.mesh_distance(points) == pytest.approx(edges.mesh_distance(points), abs=1e-3)
