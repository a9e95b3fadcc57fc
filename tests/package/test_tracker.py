"""The tracker reads the right numbers and does not disturb training."""

import copy
import io
import json
import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from torch import nn

import esd_tutorial as et
from esd_tutorial import networks
from tests.package.torch_models import Net, mlp, seeded  # noqa: F401


class Restless(nn.Module):
    """Draws noise and updates a buffer even in eval mode."""

    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls += 1
        return x + 0.01 * (torch.randn_like(x) + self.calls)


def train(middle, track, moment):
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), middle(), nn.Linear(8, 1))
        optimiser, held_out = torch.optim.Adam(model.parameters(), lr=0.05), torch.randn(10, 3)
        step = track(model, held_out)
        for _ in range(6):
            x = torch.randn(16, 3)
            optimiser.zero_grad()
            loss = torch.mean((model(x) - x[:, :1] ** 2) ** 2)
            actions = [loss.backward, optimiser.step]
            actions.insert(moment, step)
            for action in actions:
                action()
        return model.state_dict(), [p.grad for p in model.parameters()], torch.get_rng_state()


@pytest.mark.parametrize("moment", [0, 1, 2], ids=["before backward", "before step", "after step"])
@pytest.mark.parametrize("middle", [nn.Dropout, Restless])
@pytest.mark.parametrize("layer", [None, "2"])
def test_training_is_unchanged_bit_for_bit(layer, middle, moment):
    def track(model, x):
        options = {"label_noise_var": 0.1, "layer": layer, "every": 2}
        return networks.ESDTracker(model, x, labels=x[:, 0], **options).step

    untracked = train(middle, lambda model, x: lambda: None, moment)
    torch.testing.assert_close(train(middle, track, moment), untracked, rtol=0, atol=0)


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("layer", [None, "1"])
def test_readings_equal_those_of_saved_snapshots(rng, layer, noisy):
    x = torch.tensor(rng.normal(size=(30, 3)))
    y, model = x[:, :2] ** 3, nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 2)).double()

    def scramble():
        for weight in model.parameters():
            weight.data = torch.tensor(rng.normal(size=weight.shape))
        return copy.deepcopy(model)

    snapshots = [scramble()]
    options = {"labels" if noisy else "target": y, "layer": layer, "every": 3, "confidence": 0.8}
    tracker = networks.ESDTracker(model, x, label_noise_var=3, **options)
    for _ in range(10):
        snapshots.append(scramble())
        tracker.step()

    expected = []
    for saved in snapshots[::3]:
        K = networks.empirical_ntk(saved, x) if layer is None else saved[:2](x) @ saved[:2](x).T
        row = et.compare_kernels({"K": K}, y, 3, confidence=0.8)["K"]
        expected.append(
            [row.estimate, row.low, row.high] if noisy else [et.from_gram(K, y, 3).esd()] * 3
        )
    assert_array_equal(tracker.steps, [0, 3, 6, 9])
    assert_array_equal(list(zip(tracker.esd, tracker.low, tracker.high, strict=True)), expected)
    assert len(set(tracker.esd)) > 1
    assert_array_equal(tracker.plot().lines[0].get_xydata().T, [tracker.steps, tracker.esd])


def test_outside_span_is_the_residual_of_least_squares():
    rng = np.random.default_rng(0)
    inputs, target = rng.normal(size=(4000, 2)), rng.normal(size=4000)
    residual = np.linalg.lstsq(inputs, target)[1].item() / 4000
    options = {"label_noise_var": 0.25, "layer": ""}
    clean = networks.ESDTracker(nn.Identity(), inputs, target=target, **options)
    noisy = networks.ESDTracker(nn.Identity(), inputs, labels=rng.normal(target, 0.5), **options)
    assert clean.outside_span == pytest.approx([residual])
    assert noisy.outside_span == pytest.approx([residual], abs=0.07)


def test_an_estimated_noise_level_widens_the_interval():
    inputs, labels = np.random.default_rng(0).normal(size=(2, 200, 1))
    options = {"label_noise_var": 0.5, "layer": ""}
    known = networks.ESDTracker(nn.Identity(), inputs, labels=labels, **options)
    estimated = networks.ESDTracker(nn.Identity(), inputs, labels=labels, noise_dof=10, **options)
    assert estimated.low < known.low and estimated.high > known.high
    with pytest.raises(ValueError, match="noise_dof is for labels"):
        networks.ESDTracker(nn.Identity(), inputs, target=labels, noise_dof=10, **options)


@pytest.mark.parametrize("kind", ["target", "labels"])
def test_integers_that_could_be_classes_are_refused(kind):
    with pytest.raises(ValueError, match=f"{kind} holds integers.*classes or quantities"):
        networks.ESDTracker(nn.Linear(6, 3), np.eye(6), label_noise_var=1, **{kind: [0, 1, 2] * 2})


def test_clean_class_names_are_a_target_and_contradict_a_noise_level(rng):
    classes = np.arange(150) % 3
    x, names = rng.normal(np.eye(3)[classes], 0.02), np.array(["cat", "dog", "eel"])[classes]
    options = {"label_noise_var": 0.05, "layer": ""}
    tracker = networks.ESDTracker(nn.Identity(), x, target=names, **options)
    assert tracker.esd == [et.from_features(x, np.eye(3)[classes] - 1 / 3, 0.05).esd()]
    with pytest.raises(ValueError, match="label_noise_var"):
        networks.ESDTracker(nn.Identity(), x, labels=names, **options)


def test_a_list_of_layers_gives_each_layers_own_path(rng):
    model, x = mlp(3, 4, 12, 1), rng.normal(size=(40, 3))
    options = {"target": np.sin(2 * x[:, 0]), "label_noise_var": 0.1, "every": 1}
    both, *single = (
        networks.ESDTracker(model, x, layer=layer, **options) for layer in (["1", "3"], "1", "3")
    )
    model[0].weight.data[:, 1:] = 0
    for tracker in both, *single:
        tracker.step()
    for name, alone, line in zip("13", single, both.plot().lines, strict=True):
        assert_array_equal(both.steps, alone.steps)
        for field in "esd", "low", "high", "outside_span":
            assert_array_equal(getattr(both, field)[name], getattr(alone, field))
        assert (line.get_label(), *line.get_ydata()) == (f"layer '{name}'", *alone.esd)
        assert repr(alone)[len("ESDTracker(") : -1] in repr(both)
    with pytest.raises(ValueError, match="pool needs layer="):
        networks.ESDTracker(model, x, pool="mean", **options)


@pytest.mark.parametrize("layer", [None, "1"])
def test_without_a_noise_level_there_is_only_a_lower_bound(rng, layer):
    model, x = mlp(4, 30, 1).double(), rng.normal(size=(150, 4))
    f = np.sin(2 * x[:, 0])
    y, options = rng.normal(f, 0.2), {"layer": layer, "every": 1}
    blind = networks.ESDTracker(model, x, labels=y, **options)
    told = networks.ESDTracker(model, x, labels=y, label_noise_var=0.04, **options)
    exact = networks.ESDTracker(model, x, target=f, label_noise_var=0.04, **options)

    def kernel():
        return (
            networks.feature_kernel(model, x, layer) if layer else networks.empirical_ntk(model, x)
        )

    kernels = {"before": kernel()}
    model[0].weight.data *= torch.tensor([3, 0.1, 0.1, 0.1])
    kernels["after"] = kernel()
    for tracker in blind, told, exact:
        tracker.step()
    rows = [et.compare_kernels({name: K}, y)[name] for name, K in kernels.items()]
    assert_array_equal(blind.at_least, [row.at_least for row in rows])
    assert [row["loo_error"] for row in blind.history] == pytest.approx([r.loo_error for r in rows])
    assert set(blind.history[0]) == {"step", "layer", "at_least", "loo_error"}
    assert_array_equal(blind.at_least, told.at_least)
    assert_array_equal(exact.at_least, exact.esd)
    assert np.all(blind.at_least <= exact.esd) and blind.history[1]["loo_error"] < 0.1
    assert f"lower bound on the ESD from {blind.at_least[0]} " in repr(blind)
    assert_array_equal(blind.plot().lines[0].get_ydata(), blind.at_least)
    with pytest.raises(ValueError, match="esd needs label_noise_var.*at_least"):
        print(blind.esd)
    with pytest.raises(TypeError, match="target=.*needs label_noise_var"):
        networks.ESDTracker(model, x, target=f)


def test_labels_come_in_by_the_same_door_as_a_table(rng):
    def track(x, labels):
        return networks.ESDTracker(nn.Identity(), x, labels=labels, label_noise_var=0.1, layer="")

    x, classes = rng.normal(size=(90, 5)), np.arange(90) % 3
    x[:, 0] += classes
    names = np.array(["cat", "dog", "eel"])[classes]
    tracker, row = track(x, names), et.compare_features({"x": x}, names, 0.1)["x"]
    assert (tracker.esd, tracker.low, tracker.high) == (row.estimate, row.low, row.high)
    assert tracker.outside_span == pytest.approx([3 * row.outside_span])
    y, rows = rng.normal(x[:, 1], 0.4), np.r_[:90, rng.integers(90, size=60)]
    assert track(x[rows], y[rows] + 100).history[0] == pytest.approx(track(x, y).history[0])


def test_a_copied_text_is_found_however_it_is_padded(rng):
    model = Net(lambda net, input_ids, attention_mask: net.a(input_ids), a=nn.Embedding(50, 4))
    tokens, y = torch.tensor(rng.integers(1, 50, (40, 3))), rng.normal(size=40)
    right, left = (nn.functional.pad(tokens, ends) for ends in ((0, 2), (2, 0)))

    def history(tokens, labels):
        inputs = {"input_ids": tokens, "attention_mask": tokens > 0}
        return networks.ESDTracker(model, inputs, labels=labels, layer="", pool="mean").history[0]

    assert history(torch.cat([right, left]), np.r_[y, y]) == pytest.approx(history(right, y))


@pytest.mark.parametrize("kind", ["target", "labels"])
def test_an_esd_that_even_float64_has_lost_is_a_range(kind):
    x = np.linspace(-1, 1, 200)[:, None]
    tracker = networks.ESDTracker(mlp(1, 64, 1), x, label_noise_var=0.01, **{kind: np.sin(60 * x)})
    assert np.isnan(tracker.esd[0]) and 2 * tracker.low[0] < tracker.high[0] <= 200
    assert np.isnan(tracker.plot().lines[0].get_ydata()).all()


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("layer", [None, "2"])
def test_forward_passes_alone_are_not_learning(layer, training):
    model = nn.Sequential(nn.Linear(4, 20), nn.BatchNorm1d(20), nn.ReLU(), nn.Linear(20, 1))
    x = 3 + torch.randn(60, 4)
    options = {"target": (x[:, 0] - 3).abs(), "label_noise_var": 0.1, "layer": layer, "every": 20}
    tracker, first = networks.ESDTracker(model.train(training), x, **options), model.eval()(x)
    for _ in range(60):
        model.train()(3 + torch.randn(16, 4))
        model.train(training)
        tracker.step()
    assert len(tracker.steps) == 4 and np.ptp(tracker.esd) == np.ptp(tracker.outside_span) == 0
    assert not torch.allclose(model.eval()(x), first, atol=0.1)


def test_a_trained_batch_norm_in_eval_mode_keeps_its_statistics():
    model, x = nn.Sequential(nn.BatchNorm1d(4), nn.ReLU()).double().eval(), torch.randn(60, 4)
    model[0].running_mean += 2
    tracker = networks.ESDTracker(model, x, target=x[:, 0], label_noise_var=0.1, layer="")
    expected = et.from_features(model(x.double()), x[:, 0], 0.1)
    assert tracker.outside_span == pytest.approx([expected.outside_span])


def descend(model, x, tracker, steps):
    for _ in range(steps):
        loss = nn.functional.mse_loss(model(x)[:, 0], x[:, 0] ** 2)
        weights = list(model.parameters())
        for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
            weight.data -= 0.2 * gradient
        tracker.step()


@pytest.mark.parametrize("kind", ["target", "labels"])
@pytest.mark.parametrize("layer", [None, ["1", "2"]])
def test_a_resumed_run_has_the_history_of_an_unbroken_one(layer, kind):
    def track(model, **changes):
        options = {kind: y, "label_noise_var": np.float64(0.01), "layer": layer, "every": 2}
        return networks.ESDTracker(model, new, **options | changes)

    model, (x, new) = mlp(3, 8, 1), torch.randn(2, 40, 3)
    y = new[:, 0] ** 2 + 0.1 * torch.randn(40)
    unbroken, file = track(model), io.BytesIO()
    descend(model, x, unbroken, 3)
    torch.save({"model": model.state_dict(), "tracker": unbroken.state_dict()}, file)
    descend(model, x, unbroken, 3)

    saved, restored = torch.load(io.BytesIO(file.getvalue())), mlp(3, 8, 1)
    resumed = track(restored)
    restored.load_state_dict(saved["model"])
    resumed.load_state_dict(json.loads(json.dumps(saved["tracker"])))
    descend(restored, x, resumed, 3)
    assert resumed.history == unbroken.history and list(resumed.steps) == [0, 2, 4, 6]
    assert len({str(row | {"step": 0}) for row in resumed.history}) > 2
    for changes in {"layer": "0"}, {"label_noise_var": 0.02}, {kind: y.flip(0)}:
        with pytest.raises(ValueError, match="state is of a tracker"):
            track(restored, **changes).load_state_dict(saved["tracker"])


def test_a_state_of_other_inputs_or_another_pool_is_refused():
    def track(inputs, pool):
        options = {"target": np.arange(6.0), "label_noise_var": 1, "layer": ""}
        return networks.ESDTracker(nn.Linear(2, 3), inputs, pool=pool, **options)

    x = torch.randn(6, 5, 2)
    state = track(x, "mean").state_dict()
    for other, message in (track(x + 1, "mean"), "other inputs"), (track(x, "first"), "pool mean"):
        with pytest.raises(ValueError, match=message):
            other.load_state_dict(state)
    del state["input_sums"], state["pool"]  # which a stored state may lack
    resumed = track(x, "mean")
    resumed.load_state_dict(state)
    assert resumed.history == state["history"]


def test_copied_rows_are_dropped_unless_they_are_to_be_kept():
    def error(rows, **options):
        tracker = networks.ESDTracker(model, x[rows], labels=y[rows], layer="1", **options)
        return tracker.history[0]["loo_error"]

    model, x, y = mlp(3, 200, 1), torch.randn(60, 3), torch.randn(60)
    once, twice = np.arange(60), np.arange(120) % 60
    assert error(twice) == pytest.approx(error(once))
    assert error(twice, keep_repeats=True) < error(once) / 10


def test_anything_but_a_trackers_own_state_is_refused_and_changes_nothing():
    model = nn.Linear(4, 1)
    tracker = networks.ESDTracker(model, np.eye(4), target=np.arange(4.0), label_noise_var=1)
    state = tracker.state_dict()
    checkpoint = {"model": model.state_dict(), "tracker": state, "step": 7}
    incomplete = {key: state[key] for key in state if key != "history"} | {"step": 7}
    for wrong in {"m": 1}, checkpoint, model.state_dict(), incomplete, tracker, "run.pt", None:
        with pytest.raises(ValueError, match="not a tracker's state_dict.*pass that entry alone"):
            tracker.load_state_dict(wrong)
    assert tracker.state_dict() == state


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t))])
def test_a_copied_tracker_keeps_its_history_and_refuses_to_step(clone):
    options = {"target": np.arange(4.0), "label_noise_var": 1, "output": lambda h: h}
    tracker = networks.ESDTracker(nn.Linear(4, 1), np.eye(4), **options)
    assert clone(tracker).history == tracker.history
    with pytest.raises(RuntimeError, match="watches no model.*load_state_dict"):
        clone(tracker).step()


def test_a_layer_above_the_limit_is_refused_from_its_first_rows():
    model, rows = Net(lambda net, x: rows.append(len(x)) or x.expand(-1, 25_000)), []
    x = torch.randn(25_000, 1)
    with pytest.raises(ValueError, match="layer '' is 25,000 x 25,000.*max_rows"):
        networks.ESDTracker(model, x, target=x, label_noise_var=1, layer="")
    assert max(rows) <= 3
