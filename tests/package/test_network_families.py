"""Tiny random models of real families, against each example run by itself with no padding."""

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from esd_tutorial import networks
from esd_tutorial.networks import ntk
from tests.package.torch_models import assert_same, ntk_one_by_one, seeded  # noqa: F401

pytestmark = pytest.mark.slow  # transformers takes seconds to import

# The shortest text has as many tokens as the models have channels.
TEXTS = [torch.tensor(t) for t in ([3, 4, 5, 6, 2], [7, 2, 9, 9], [4, 8, 3, 3, 8, 7], [5, 6, 2, 4])]
SIZES = dict(vocab_size=10, hidden_size=4, num_hidden_layers=1, num_attention_heads=2)
TEXT = SIZES | dict(intermediate_size=6, pad_token_id=0, bos_token_id=1, eos_token_id=1)
LANGUAGE = {  # the layers to read, and any further settings
    "bert": (["bert.embeddings", "bert.encoder.layer.0", "bert"], {}),
    "gpt2": (["transformer.h.0", "transformer"], {}),
    "llama": (["model.layers.0", "model"], {"num_key_value_heads": 1}),
    "distilbert": (["distilbert.transformer.layer.0"], {"hidden_dim": 6}),
}
IMAGE = dict(image_size=16, patch_size=4, num_stages=1, depths=[1], hidden_sizes=[4])
VISION = {  # the layer to read, its axes of positions, and any further settings
    "convnext": ("convnext.encoder.stages.0", (2, 3), {}),
    "resnet": ("resnet.encoder.stages.0", (2, 3), {"embedding_size": 4, "layer_type": "basic"}),
    "vit": (
        "vit.embeddings.patch_embeddings",
        1,
        SIZES | {"hidden_size": 16, "intermediate_size": 4},
    ),
}


def build(auto, family, settings):
    import transformers

    config = transformers.AutoConfig.for_model(family, **settings)
    model = getattr(transformers, auto).from_config(config).double().eval()
    for weight in model.parameters():
        weight.data.normal_(0, 0.5)
    return model


def padded(texts, side, prefix=""):
    tokens = pad_sequence(texts, batch_first=True, padding_side=side)
    return {f"{prefix}input_ids": tokens, f"{prefix}attention_mask": (tokens > 0).long()}


def hidden(model, name, *args, **kwargs):
    seen = []
    with model.get_submodule(name).register_forward_hook(lambda _, x, h: seen.append(h)):
        model(*args, **kwargs)
    return seen[0] if torch.is_tensor(seen[0]) else seen[0][0]


@pytest.mark.parametrize("family", LANGUAGE)
def test_a_language_model(family, monkeypatch):
    names, settings = LANGUAGE[family]
    model = build("AutoModelForSequenceClassification", family, TEXT | settings)
    K = ntk_one_by_one(model, TEXTS, lambda model, text: model(text[None]).logits)
    monkeypatch.delattr(ntk, "_general")  # every weight must take the shortcut
    for side in "left", "right":
        inputs = padded(TEXTS, side) | {"labels": torch.tensor([0, 1, 1, 0])}
        for pool, reduce in ("mean", lambda h: h[0].mean(dim=0)), ("first", lambda h: h[0, 0]):
            for name, found in networks.layer_features(model, inputs, names, pool=pool).items():
                alone = [reduce(hidden(model, name, text[None])) for text in TEXTS]
                assert_same(found, torch.stack(alone), 1e-6)
        assert_same(networks.empirical_ntk(model, inputs), K, 1e-6)


def test_an_encoder_and_a_decoder_each_lose_their_own_padding():
    model = build("AutoModel", "t5", TEXT | {"d_ff": 6, "d_kv": 2, "num_decoder_layers": 1})
    answers, names = TEXTS[::-1], ["encoder", "decoder"]
    inputs = padded(TEXTS, "right") | padded(answers, "left", "decoder_")
    for name, found in networks.layer_features(model, inputs, names, pool="mean").items():
        pairs = zip(TEXTS, answers, strict=True)
        alone = [hidden(model, name, x[None], decoder_input_ids=y[None]).mean(1) for x, y in pairs]
        assert_same(found, torch.cat(alone), 1e-6)


@pytest.mark.parametrize("family", VISION)
def test_a_vision_model_with_as_many_channels_as_positions(family, monkeypatch):
    name, axes, settings = VISION[family]
    model = build("AutoModelForImageClassification", family, IMAGE | settings)
    x = torch.randn(4, 3, 16, 16).double()
    expected = hidden(model, name, x)
    assert expected.shape[1] == expected.shape[-1]
    assert_same(networks.layer_features(model, x, name, pool="mean"), expected.mean(dim=axes))
    monkeypatch.delattr(ntk, "_general")
    K = ntk_one_by_one(model, x, lambda model, image: model(image[None]).logits)
    assert_same(networks.empirical_ntk(model, x), K, 1e-9)


@pytest.mark.parametrize("side", ["left", "right"])
def test_padded_tokens_without_their_mask_are_refused(side):
    model = build("AutoModelForSequenceClassification", "bert", TEXT)
    tokens = padded(TEXTS, side)["input_ids"]
    for inputs in tokens, {"input_ids": tokens}:
        with pytest.raises(ValueError, match="is padded.*attention_mask"):
            networks.layer_features(model, inputs, "bert", pool="mean")


@pytest.mark.parametrize("end", [0, [7, 0]])
def test_so_are_tokens_padded_with_the_end_token(end):
    settings = TEXT | LANGUAGE["llama"][1] | {"pad_token_id": None, "eos_token_id": end}
    model, tokens = build("AutoModel", "llama", settings), padded(TEXTS, "right")["input_ids"]
    with pytest.raises(ValueError, match="is padded.*attention_mask"):
        networks.layer_features(model, tokens, "norm")


def test_an_embeddings_padding_is_not_averaged_in():
    model, tokens = torch.nn.Embedding(10, 3, padding_idx=0), padded(TEXTS, "right")["input_ids"]
    with pytest.raises(ValueError, match="is padded.*attention_mask"):
        networks.layer_features(model, tokens, "", pool="mean")
    assert_same(networks.layer_features(model, tokens, ""), model(tokens).flatten(1))
