"""The same pixels get the same answer, and what a candidate loses counts against it."""

import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib import colormaps
from scipy.ndimage import gaussian_filter
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from natstats import Summary, compare, rank, summarize, table
from natstats.cli import main
from tests.sets.photos import PHOTOS, compare_with_noise, found, jpeg, noisy


def blackened(photos):
    return [np.vstack([photo[:48], 0 * photo[48:]]) for photo in photos]


def run(command):
    return main(command.split())


GATES = ["compare {} --fail-if-different", "rank {} --fail-above 0.05"]


@pytest.mark.parametrize("gate", GATES)
def test_a_gate_is_strict_unless_told_otherwise(save, tmp_path, gate):
    save("ref", PHOTOS)
    save("absent", PHOTOS[:6])
    for path in sorted((tmp_path / save("cut", PHOTOS)).iterdir())[::2]:
        path.write_bytes(path.read_bytes()[:1500])
    for name in ("absent", "cut"):
        assert run(gate.format(f"ref {name} --paired")) == 2
        assert run(gate.format(f"ref {name} --paired --no-strict")) == 0


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize("sets", ["ref half --paired", "ref.npz half"])
def test_lost_pixels_fail_a_gate(save, tmp_path, gate, sets):
    summarize(save("ref", PHOTOS)).save("ref.npz")
    save("half", blackened(PHOTOS))
    assert run(gate.format(sets) + " --json out.json") == 1
    content = json.loads((tmp_path / "out.json").read_text())
    sides = (
        [content[k] for k in "ab"]
        if "a" in content
        else [content["reference"], *content["candidates"]]
    )
    assert [side["missing_percent"] for side in sides] == [0, 50]


@pytest.mark.parametrize("gate", GATES)
def test_a_gate_stops_at_a_frame_without_a_partner_and_at_the_same_files(save, rng, gate, tmp_path):
    save("ref", PHOTOS)
    save("noise", [rng.integers(1, 256, (96, 96, 3), np.uint8), *PHOTOS[1:]])
    assert run(gate.format("ref noise")) == 2
    assert run(gate.format(f"ref {save('fewer', PHOTOS[1:], 3)}")) == 2
    assert run(gate.format(f"ref {tmp_path}/ref/*.png --paired")) == 2


def test_losses_add_to_the_distance_of_a_sparse_set_and_never_dilute_it():
    sparse, coded = blackened(PHOTOS), blackened(jpeg(PHOTOS, 20))
    distance = found(sparse, coded, paired=True).distance.value
    for photo in coded:
        photo[:2] = 0
    assert found(sparse, coded, paired=True).distance.value == pytest.approx(distance, rel=0.15)


@pytest.mark.parametrize("paired", [True, False])
def test_what_the_truth_lacks_is_left_out_of_a_dense_prediction(scenes, rng, paired):
    truth = [np.where(gaussian_filter(rng.normal(size=x.shape), 2) > 0.2, 0, x) for x in scenes]
    exact = found(truth, scenes, kind="range", paired=paired)
    assert (exact.distance, exact.contrast, exact.missing) == ((0, 0, 0), (0, 0, 0), 0)
    assert compare_with_noise(truth, scenes, kind="range", paired=paired).p_value == 1
    assert found(scenes, truth, kind="range", paired=paired).lost > 5


@pytest.mark.parametrize(
    "chosen", [slice(12), slice(4, 12), slice(8, 12)], ids=["all", "some", "none"]
)
def test_the_order_changes_no_figure(rng, chosen):
    reference, copies = PHOTOS[: 8 + 4 * (not chosen.start)], jpeg(PHOTOS, 40)[chosen]
    first = found(reference, copies)
    other = found(reference[::-1], [copies[k] for k in rng.permutation(len(copies))])
    assert (first.distance, first.contrast) == (other.distance, other.contrast)
    assert first.shared_scenes == len(reference) - (chosen.start or 0)


def test_the_same_scenes_are_pairs_under_any_names(save):
    sets = save("ref", PHOTOS), save("coded", jpeg(PHOTOS, 60)), save("other", jpeg(PHOTOS, 60), 3)
    assert found(sets[0], sets[2]).distance == found(*sets[:2], paired=True).distance
    assert found(sets[0], save("copy", PHOTOS, 3)).distance == (0, 0, 0)
    result = compare_with_noise(sets[0], sets[2])
    assert result.p_value == compare_with_noise(*sets[:2], paired=True).p_value < 0.05
    assert "treated as pairs" in table(result)
    assert "treated as pairs" in table(rank(sets[0], {"x": sets[2]}))


def test_shared_scenes_keep_a_comparison_its_power_and_stay_in_their_folds():
    result = compare_with_noise(PHOTOS[:11], jpeg(PHOTOS, 60)[1:])
    assert (result.different, result.paired, result.shared_scenes) == (True, False, 10)
    assert abs(found(PHOTOS[:11], PHOTOS[:0:-1]).distance.value) < 0.02


def test_the_frames_of_a_still_video_find_their_own_copies(rng):
    frames = [(PHOTOS[0] // 2 + rng.integers(9, 16, (96, 96, 3))).astype("u1") for _ in range(12)]
    assert found(frames, frames[::-1]).distance.value == 0
    assert found(frames, jpeg(frames, 50)).paired
    assert found(frames, jpeg(frames, 50), paired=True).images == 12
    with pytest.raises(ValueError, match="plainly a copy of array 1"):
        found(frames, frames[1:] + frames[:1], paired=True)


@pytest.mark.parametrize("measure", [compare_with_noise, found])
def test_wrong_partners_are_named(save, measure):
    save("ref", PHOTOS)
    with pytest.raises(ValueError, match=r"mixed.0\.png is paired .* a copy of ref.5\.png"):
        measure("ref", save("mixed", jpeg(PHOTOS[5:] + PHOTOS[:5], 75)), paired=True)
    with pytest.raises(ValueError, match=r"0\.png is 48 x 48 pixels.*0\.png is 96 x 96"):
        measure("ref", save("small", [photo[::2, ::2] for photo in PHOTOS]), paired=True)


def test_files_pair_with_a_batch_in_natural_order(save):
    np.save("batch.npy", PHOTOS)
    assert found(save("ref", PHOTOS), "batch.npy", paired=True).distance == (0, 0, 0)


def test_a_summary_takes_its_scenes_in_their_order_and_refuses_another():
    summary = summarize(PHOTOS)
    assert abs(found(summary, PHOTOS).distance.value) < 0.01
    with pytest.raises(ValueError, match="far below 0"):
        found(summary, PHOTOS[1:] + PHOTOS[:1])
    summary, others = summarize(PHOTOS[::2]), PHOTOS[1::2]
    assert found(summary, others).distance == found(summary, others[::-1]).distance


@pytest.mark.parametrize("gate", GATES)
def test_identical_frames_each_need_a_partner_of_their_own(save, gate, capsys):
    save("once", PHOTOS)
    save("held", [photo for photo in PHOTOS for _ in range(3)])
    save("shuffled", 3 * PHOTOS[::-1])
    for sets in ("held once", "once held"):
        assert run(gate.format(sets)) == 2
        assert "it has no partner" in capsys.readouterr().err
    assert run(gate.format("held shuffled")) == 0


def test_the_noisy_copies_of_a_held_frame_each_find_one_of_its_repeats(rng):
    held = 2 * PHOTOS[:6]
    result = found(held, noisy(held[::-1], 1, rng))
    assert (result.paired, result.images, result.scenes) == (True, 12, 6)


#: A summary of a dozen small images gives wide intervals.
SUMMARY_GATES = [GATES[0], "rank {} --fail-above 0.5"]


@pytest.mark.parametrize("gate", SUMMARY_GATES)
def test_a_gate_stops_at_a_summary_that_left_frames_out(save, tmp_path, gate, capsys):
    save("ref", PHOTOS)
    (tmp_path / save("new", PHOTOS) / "12.png").write_text("cut off")
    assert run("analyze new --save new.npz") == 0
    for sets in ["new.npz ref", "ref new.npz"][: 1 + gate.startswith("compare")]:
        assert run(gate.format(sets)) == 2
        assert "new.npz: it lacks 1 of its set's images" in capsys.readouterr().err
        assert run(gate.format(f"{sets} --no-strict")) == 0
    with pytest.raises(ValueError, match="second set: it lacks 1"):
        compare(summarize(PHOTOS), Summary.load("new.npz"), strict=True)


@pytest.mark.parametrize("gate", SUMMARY_GATES)
def test_a_verdict_on_statistics_says_what_they_ignore(save, gate, capsys):
    summarize(PHOTOS).save("ref.npz")
    assert run(gate.format(f"ref.npz {save('new', PHOTOS, 2)}")) == 0
    printed = capsys.readouterr()
    verdict = printed.err if "rank" in gate else printed.out.splitlines()[0]
    assert "luminance, which ignore colour, brightness and which way is up" in verdict


@pytest.mark.parametrize("measure", [compare, found])
def test_floats_beside_srgb_need_their_encoding(measure):
    floats = [photo / 255 for photo in PHOTOS]
    for sets in ((PHOTOS, floats), (floats, PHOTOS), (summarize(floats), PHOTOS)):
        with pytest.raises(ValueError, match="--transfer auto,srgb"):
            measure(*sets)
    with pytest.raises(ValueError, match="one for each of the 2 sets"):
        measure(PHOTOS, floats, transfer="auto,srgb,srgb")
    assert found(PHOTOS, floats, transfer=("auto", "srgb")).distance == (0, 0, 0)


@pytest.mark.parametrize(
    "name", ["summary-format-1", "released-format-2", "released-format-2-of-240"]
)
def test_an_old_summary_merges_and_compares_and_says_what_it_cannot_tell(request, scenes, name):
    old = Summary.load(request.path.with_name(f"{name}.npz"))
    new = summarize(scenes[2:], kind=old.kind, transfer="linear")
    old.encodings.discard("curve")
    assert (old.missing, (old + new).missing, (old + new).images) == (None, None, old.images + 10)
    assert "no count of missing pixels" in compare(old, new).note
    assert "does not record how many pixels were missing" in table(old)


def test_ssim_and_psnr_are_scikit_image_s(monkeypatch):
    monkeypatch.setattr("natstats.sets.fidelity._STRIP_PIXELS", 40 * 96)
    coded = [PHOTOS[0], *jpeg(PHOTOS[1:], 40)]
    result, pairs = found(PHOTOS, coded, ssim=True), list(zip(PHOTOS, coded, strict=True))
    assert result.psnr == pytest.approx(peak_signal_noise_ratio(np.array(PHOTOS), np.array(coded)))
    expected = np.mean([structural_similarity(*x, channel_axis=2) for x in pairs])
    assert result.ssim == pytest.approx(expected)
    with pytest.raises(ValueError, match="needs pairs"):
        found(PHOTOS[:6], PHOTOS[6:], ssim=True)


@pytest.mark.parametrize(("suffix", "peak"), [("pgm", 1023), ("pgm", 4095), ("npy", 65535)])
def test_the_peak_of_psnr_is_the_declared_one_and_is_printed(save, suffix, peak, capsys):
    for name, offset in (("ref", 0), ("new", 16)):
        Path(name).mkdir()
        for k, photo in enumerate(PHOTOS[:2]):
            codes = (photo[..., 1].astype(int) + offset).astype(">u2")
            if suffix == "npy":
                np.save(f"{name}/{k}", codes)
            else:
                Path(f"{name}/{k}.pgm").write_bytes(b"P5 96 96 %d\n" % peak + codes.tobytes())
    assert run("rank ref new --paired --ssim --json out.json") == 0
    (candidate,) = json.loads(Path("out.json").read_text())["candidates"]
    assert (candidate["psnr"], candidate["peak"]) == pytest.approx((20 * np.log10(peak / 16), peak))
    assert f"take {peak} as the peak" in capsys.readouterr().out


def test_floats_have_a_peak_of_1_or_their_greatest_value():
    light = [photo / 256 for photo in PHOTOS[:2]]
    assert found(light, light, ssim=True).peak == 1
    assert found(*[[300 * x for x in light]] * 2, ssim=True).peak == 300 * np.max(light)


def test_what_does_not_fit_in_memory_waits_on_disk(monkeypatch, tmp_path):
    expected = found(PHOTOS, blackened(PHOTOS), paired=True).distance
    monkeypatch.setattr("natstats.sets.spool._IN_MEMORY", 50_000)
    assert found(iter(PHOTOS), iter(blackened(PHOTOS)), paired=True).distance == expected
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(OSError, match=r"gone: a temporary file cannot be written.*TMPDIR"):
        found(PHOTOS, PHOTOS)


@pytest.mark.parametrize("form", ["colour", "grey", "network"])
def test_tiny_images_give_the_same_together_as_one_by_one(monkeypatch, form):
    tiles = np.array(
        [p[y : y + 24, x : x + 30] for p in PHOTOS for y in (0, 30, 60) for x in (0, 50)]
    )
    tiles[3, 5], tiles[9], tiles[20, :22], tiles[30] = 0, 7, 99, tiles[30, ..., :1]
    tiles[40] = colormaps["jet"](np.add.outer(np.arange(24), np.arange(30)) * 4, bytes=True)[
        ..., :3
    ]
    options = {"value_range": (-1, 1), "transfer": "srgb"} if form == "network" else {}
    tiles = {"colour": tiles, "grey": tiles[..., 1:2], "network": tiles / 127.5 - 1}[form]

    def measure():
        with pytest.warns(UserWarning, match="constant"):
            summary = summarize(tiles, **options)
        with pytest.warns(UserWarning, match="constant"):
            candidate = found(tiles[:36], tiles[36:], **options)
        log = summary.assumed, summary.skipped, summary.doubts
        return (
            summary,
            summary.total("contrast").tolist(),
            log,
            candidate.distance,
            candidate.scores,
        )

    together = measure()
    monkeypatch.setattr("natstats.images.batch._stacked", lambda *_: {})
    assert measure() == together


@pytest.mark.parametrize("gate", GATES)
def test_a_set_of_copies_is_refused_even_if_most_frames_are_ruined(save, gate, capsys):
    save("ref", PHOTOS)
    save("new", [photo[::-1] for photo in PHOTOS[:8]] + PHOTOS[8:])
    assert run(gate.format("ref new")) == 2
    assert "it has no partner" in capsys.readouterr().err


@pytest.mark.parametrize("gate", GATES)
def test_blank_frames_in_both_sets_are_partners(save, gate):
    black = 0 * PHOTOS[0]
    save("ref", [*PHOTOS, black])
    sets = {"same": ([black], 0), "white": ([black + 255], 1), "more": ([black, black], 2)}
    for name, (blanks, status) in sets.items():
        save(name, PHOTOS + blanks)
        assert run(gate.format(f"ref {name}")) == status
