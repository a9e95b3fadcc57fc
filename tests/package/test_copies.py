"""Copied rows are dropped or refused, and separate examples that coincide are kept."""

import numpy as np
import pytest
from plotnine.data import mpg
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

import esd_tutorial as et
from tests.package.doors import DOORS, THIRDS, X, Y, at_every_door, same

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("y", [Y, Y > 140, THIRDS.astype(str)], ids=["sizes", "flags", "classes"])
@at_every_door
def test_copied_rows_give_the_result_of_the_distinct_ones(rng, door, y):
    expected = door(X, y)
    for copies in [7], rng.integers(0, 150, 100):
        rows = np.r_[np.arange(150), copies]
        same(door(X[rows], y[rows]), expected)


def test_the_table_says_how_many_copies_it_dropped(rng):
    rows = rng.integers(0, 150, 150)
    table = et.compare_kernels({"K": rbf_kernel(X[rows].astype(np.float32))}, Y[rows])
    assert f"Copied rows dropped: {150 - len(set(rows))}." in repr(table)


def test_copies_that_differ_by_float32_round_off_are_dropped(rng):
    rows = np.r_[np.arange(150), rng.permutation(150)[:40]]
    F = (X[rows] * rng.normal(1, 2e-7, (190, 10))).astype(np.float32)
    assert et.compare_features({"F": F}, Y[rows]).copies == 40
    assert et.compare_features({"F": F[:150]}, THIRDS.astype(str)).copies == 0


def test_one_row_that_is_nearly_repeated_leaves_the_noise_estimate_alone(rng):
    Z = rng.normal(size=(300, 20))
    y = rng.normal(Z[:, 0])
    expected = et.compare_kernels({"K": rbf_kernel(Z, gamma=0.1)}, y).label_noise_var
    K = rbf_kernel(np.r_[Z, Z[:1] + 1e-3], gamma=0.1)
    found = et.compare_kernels({"K": K}, np.r_[y, y[0]]).label_noise_var
    assert 1 < found < 1.6 and found == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    ("twice", "y"), [(np.tile, Y), (np.repeat, Y), (np.repeat, THIRDS.astype(str))]
)
@at_every_door
def test_rows_entered_twice_with_an_id_column_are_refused(door, twice, y):
    rows = twice(np.arange(150), 2)
    with pytest.raises(ValueError, match="near twin.*drop any ID column"):
        door(np.c_[X[rows], scale(np.arange(300.0))], y[rows])


@pytest.mark.parametrize("label", [np.asarray, np.round, np.sign])
@pytest.mark.parametrize(("repeat", "times"), [(np.repeat, 3), (np.repeat, 7), (np.tile, 3)])
def test_larger_groups_of_twins_are_refused_too(rng, label, repeat, times):
    Z, rows = rng.normal(size=(80, 20)), repeat(np.arange(80), times)
    table, y = scale(np.c_[Z[rows], np.arange(len(rows))]), label(rng.normal(Z[:, 0]))[rows]
    for door in "compare_kernels", "estimate_noise":
        with pytest.raises(ValueError, match="near twin"):
            DOORS[door](table, y)


@pytest.mark.parametrize(("classes", "size"), [(3, 30), (40, 2), (40, 5)])
def test_tight_classes_are_no_twins(rng, classes, size):
    y = np.arange(classes).repeat(size)
    Z = rng.normal(rng.normal(size=(classes, 50))[y], 0.01)
    table = et.compare_features({"Z": Z}, y.astype(str))
    assert table.copies == 0 and table["Z"].loo_error < table.baseline_error / 100


def test_a_coarse_candidate_costs_the_others_no_rows():
    flowers, species = load_iris(return_X_y=True)
    alone = et.compare_features({"all": flowers}, species.astype(str))
    both = et.compare_features({"all": flowers, "petals": flowers[:, 2:]}, species.astype(str))
    assert both.copies == alone.copies == 0
    assert both["all"].loo_error == alone["all"].loo_error


def test_categories_that_decide_the_class_could_be_copies_or_not(rng):
    model = np.arange(30).repeat(6)
    maker, features = (model % 5).astype(str), {"model": np.eye(30)[model]}
    with pytest.raises(ValueError, match="If they are copies.*If they are separate"):
        et.compare_features(features, maker)
    table = et.compare_features(features | {"size": rng.normal(size=(180, 2))}, maker)
    assert table.copies == 0 and table["model"].loo_error < 1e-6


@pytest.mark.parametrize("noise", [0.3, 1])
def test_rounded_replicates_of_a_strong_signal_are_kept(rng, noise):
    x = rng.integers(50, size=(2000, 1))
    y = rng.normal(5 * x[:, 0], noise).round()
    found = et.estimate_noise(x, y, method="replicates")
    assert found.dof == 1950
    assert found.label_noise_var == pytest.approx(np.var(y - 5 * x[:, 0]), rel=0.03)


def test_replicates_that_were_entered_twice_count_once(rng):
    x = np.arange(50.0).repeat(4)[:, None]
    y = rng.normal(5 * x[:, 0]).round(4)
    assert et.compare_features({"x": np.r_[x, x]}, np.r_[y, y]).copies == 200


@pytest.mark.parametrize(
    "label",
    [
        lambda f, rng: rng.normal(f),
        lambda f, rng: rng.normal(f).round(1),
        lambda f, rng: rng.normal(f) > 0,
        lambda f, rng: rng.random(len(f)) < 0.02,
    ],
    ids=["exact", "rounded", "flags", "rare events"],
)
@pytest.mark.parametrize("inputs", [8, 150])
def test_replicates_are_kept_even_when_their_labels_agree_by_chance(rng, label, inputs):
    Z = X[rng.integers(0, inputs, 600)]
    assert et.compare_features({"Z": Z}, label(Z[:, 2], rng)).copies == 0


@pytest.mark.parametrize("label", [np.sign, np.round, lambda f: np.maximum(f, 0)])
@pytest.mark.parametrize("noise", [0, 1])
def test_neighbours_that_agree_because_of_the_target_are_no_twins(rng, label, noise):
    x = rng.uniform(-1, 1, (500, 1))
    table = et.compare_features({"x": x}, label(rng.normal(100 * x[:, 0], noise)))
    assert table.copies == 0 and table["x"].loo_error < table.baseline_error / 3


def test_separate_examples_that_coincide_are_kept():
    flowers, species = load_iris(return_X_y=True)
    assert et.compare_features({"petals": flowers[:, 2:]}, species.astype(str)).copies == 0
    engines = mpg[["displ", "hwy"]]
    assert et.compare_features({"engines": engines}, mpg["cyl"].astype(float)).copies == 0


def test_a_table_stacked_on_itself_with_an_id_column_is_refused():
    rows = np.tile(np.arange(150), 2)
    table = scale(np.c_[X[rows][:, [0, 2, 3]], np.arange(300)])
    for door in "compare_kernels", "estimate_noise":
        with pytest.raises(ValueError, match="drop any ID column"):
            DOORS[door](table, THIRDS.astype(str)[rows])


@pytest.mark.parametrize("form", ["doubled", "bootstrap"])
def test_copies_among_chance_ties_are_never_taken_for_replicates(rng, form):
    Z, y = rng.integers(30, size=(300, 2)), rng.integers(4, size=300).astype(str)
    assert et.compare_features({"Z": Z}, y).copies == 0
    rows = np.tile(np.arange(300), 2) if form == "doubled" else rng.integers(300, size=300)
    with pytest.raises(ValueError, match="keep one row of each"):
        et.compare_features({"Z": Z[rows]}, y[rows])


@at_every_door
def test_keep_repeats_takes_every_row_as_it_is(door):
    rows = np.r_[np.arange(150), np.arange(20)]
    barely_different = Y[rows] + 2e-6 * np.arange(170)
    same(door(X[rows], Y[rows], keep_repeats=True), door(X[rows], barely_different), rtol=1e-4)


def test_so_does_the_learned_kernel():
    model = np.arange(30).repeat(6)
    inputs, y = np.eye(30)[model], model % 5 * 1.0
    with pytest.raises(ValueError, match="keep_repeats=True"):
        et.LearnedKernelRidge().fit(inputs, y)
    fitted = et.LearnedKernelRidge(keep_repeats=True).fit(inputs, y)
    np.testing.assert_allclose(fitted.predict(inputs), y, atol=0.01)


@pytest.mark.parametrize(
    "stored", [np.float32, np.round, lambda y: y.round(2), lambda y: [float(f"{v:g}") for v in y]]
)
@pytest.mark.parametrize("copies", [50, 150])
@at_every_door
def test_copies_whose_labels_were_rounded_are_refused(rng, door, stored, copies):
    y = rng.normal(Y / 7)
    with pytest.raises(ValueError, match="up to rounding"):
        door(np.r_[X, X[:copies]], np.r_[y, stored(y[:copies])])


@pytest.mark.parametrize("noise", [1e-3, 0.1])
def test_precise_replicates_are_no_rounded_copies(rng, noise):
    y = rng.normal(np.r_[Y, Y] / 7, noise)
    found = et.estimate_noise(np.r_[X, X], y, method="replicates")
    assert found.label_noise_var == pytest.approx(np.mean((y[:150] - y[150:]) ** 2) / 2)
