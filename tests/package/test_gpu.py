"""On a GPU every reading is the one that the CPU gives, and training goes as it would untracked."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence
from torch.utils import data

import esd_tutorial as et
from esd_tutorial import networks
from tests.package import test_network_families as families
from tests.package.test_network_shortcut import PLAIN
from tests.package.torch_models import Net, assert_same, mlp, ntk_one_by_one, seeded  # noqa: F401

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def on_gpu(model):
    return copy.deepcopy(model).cuda()


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-11), (torch.float32, 1e-5)])
@pytest.mark.parametrize("name", PLAIN)
def test_every_kind_of_layer(name, dtype, tolerance):
    layer, shape = PLAIN[name]
    model = nn.Sequential(layer(), nn.Tanh(), nn.Flatten(), nn.LazyLinear(2)).to(dtype)
    x = torch.randn(5, *shape).to(dtype)
    features = model.eval()(x)
    for inputs in x, x.cuda(), data.DataLoader(x, 2, pin_memory=True):
        assert_same(networks.layer_features(on_gpu(model), inputs, ""), features, tolerance)
        found = networks.feature_kernel(on_gpu(model), inputs, "")
        assert_same(found, features @ features.T, tolerance)
        found = networks.empirical_ntk(on_gpu(model), inputs)
        assert_same(found, ntk_one_by_one(model, x), tolerance)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_a_recurrent_layer_on_packed_texts(kind):
    def forward(net, input_ids, attention_mask):
        lengths = attention_mask.sum(dim=1).cpu()
        state = net.rnn(pack_padded_sequence(net.table(input_ids), lengths, True, False))[1]
        return state[0][0] if kind is nn.LSTM else state[0]

    model = Net(forward, table=nn.Embedding(10, 3), rnn=kind(3, 4))
    inputs, gpu = families.padded(families.TEXTS, "right"), on_gpu(model)
    assert_same(networks.empirical_ntk(gpu, inputs), networks.empirical_ntk(model, inputs), 1e-5)
    options = {"target": np.arange(4.0), "label_noise_var": 1, "layer": "rnn", "pool": "mean"}
    found, expected = (networks.ESDTracker(each, inputs, **options) for each in (gpu, model))
    assert found.history[0] == pytest.approx(expected.history[0])
    gpu(**{name: value.cuda() for name, value in inputs.items()}).sum().backward()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("family", families.LANGUAGE)
def test_a_language_model(family, device):
    names, settings = families.LANGUAGE[family]
    model = families.build("AutoModelForSequenceClassification", family, families.TEXT | settings)
    inputs = families.padded(families.TEXTS, "left")
    moved = {name: value.to(device) for name, value in inputs.items()}
    for pool in "mean", "first", None:
        found = networks.layer_features(on_gpu(model), moved, names[0], pool=pool)
        assert_same(found, networks.layer_features(model, inputs, names[0], pool=pool), 1e-6)
    found = networks.empirical_ntk(on_gpu(model), moved)
    assert_same(found, networks.empirical_ntk(model, inputs), 1e-6)


@pytest.mark.parametrize("family", families.VISION)
def test_a_vision_model(family):
    name, _, settings = families.VISION[family]
    model = families.build("AutoModelForImageClassification", family, families.IMAGE | settings)
    x = torch.randn(4, 3, 16, 16)
    found = networks.layer_features(on_gpu(model), x, name, pool="mean")
    assert_same(found, networks.layer_features(model, x, name, pool="mean"), 1e-9)
    assert_same(networks.empirical_ntk(on_gpu(model), x), networks.empirical_ntk(model, x), 1e-9)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_fast_arithmetic_adds_no_directions(dtype, request):
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    torch.set_float32_matmul_precision("high")
    layers = nn.Linear(3, 256), nn.Unflatten(1, (64, 4)), nn.Conv1d(64, 64, 3), nn.Flatten()
    model, x = nn.Sequential(*layers, nn.Linear(128, 64)).to("cuda", dtype), torch.randn(256, 3)
    with torch.autocast("cuda"):
        features = networks.layer_features(model, x, "")
    assert et.from_features(features, x[:, 0], 1).rank == 4
    assert torch.get_float32_matmul_precision() == "high"


@pytest.mark.parametrize("kind", ["target", "labels"])
@pytest.mark.parametrize("layer", [None, "3"])
def test_a_tracker_in_mixed_precision_training(layer, kind):
    def train(tracked):
        torch.manual_seed(0)
        layers = nn.Linear(3, 16), nn.BatchNorm1d(16), nn.Dropout(), nn.Tanh(), nn.Linear(16, 1)
        model, (x, new) = nn.Sequential(*layers).cuda(), torch.randn(2, 60, 3, device="cuda")
        y = new[:, 0] ** 2 + 0.3 * torch.randn(60, device="cuda")
        options = {"label_noise_var": 0.09, "layer": layer, "every": 2}
        tracker = networks.ESDTracker(model, new, **{kind: y}, **options) if tracked else None
        optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
        for _ in range(4):
            optimiser.zero_grad()
            with torch.autocast("cuda", torch.bfloat16):
                nn.functional.mse_loss(model(x)[:, 0], x[:, 0] ** 2).backward()
                optimiser.step()
                if tracked:
                    tracker.step()
        if tracked:
            cpu = copy.deepcopy(model).cpu()
            expected = networks.ESDTracker(cpu, new.cpu(), **{kind: y.cpu()}, **options)
            last = tracker.history[-1] | {"step": 0}
            assert last == pytest.approx(expected.history[0], rel=1e-2, abs=1e-6)
        return model.state_dict()

    torch.testing.assert_close(train(True), train(False), rtol=0, atol=0)


def test_a_data_parallel_model():
    model, x = mlp(3, 8, 2).double(), torch.randn(9, 3).double()
    found = networks.empirical_ntk(nn.DataParallel(on_gpu(model)), x)
    assert_same(found, ntk_one_by_one(model, x))


def test_the_deep_linear_network(rng):
    X, coef = rng.normal(size=(50, 6)), rng.normal(size=6)
    cpu = networks.DeepLinear(6, depth=2, rng=0).double()
    gpu = on_gpu(cpu)
    for network in cpu, gpu:
        list(network.training_steps(X, X @ coef, epochs=30, learning_rate=0.01))
    assert_same(gpu.coef(), cpu.coef(), 1e-6)
    assert_same(gpu.sequence_model(coef, 0.1).energy, cpu.sequence_model(coef, 0.1).energy, 1e-5)
