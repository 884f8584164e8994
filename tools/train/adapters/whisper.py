"""Whisper's decoder over a dictionary of weights, with low-rank changes added to them."""

import math

import torch
from torch import Tensor
from torch.nn import functional

Weights = dict[str, Tensor]
_HEAD = 64
_MELS = 80
EMBEDDINGS = "decoder.embed_tokens.weight"


def _mel_filters() -> Tensor:
    """Slaney's scale, which is linear below 1 kHz."""
    step = math.log(6.4) / 27
    mels = torch.linspace(0, 15 + math.log(8) / step, _MELS + 2)
    edges = torch.where(mels < 15, mels * 200 / 3, 1000 * torch.exp(step * (mels - 15)))[:, None]
    hertz = torch.linspace(0, 8000, 201)
    rising = (hertz - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - hertz) / (edges[2:] - edges[1:-1])
    return torch.minimum(rising, falling).clamp(min=0) * 2 / (edges[2:] - edges[:-2])


def log_mel(wave: Tensor) -> Tensor:
    window = torch.hann_window(400)
    power = torch.stft(wave, 400, 160, window=window, return_complex=True)[..., :-1].abs() ** 2
    levels = (_mel_filters() @ power).clamp(min=1e-10).log10()
    return (torch.maximum(levels, levels.amax((1, 2), keepdim=True) - 8) + 4) / 4


def new_adapter(weights: Weights, rank: int) -> Weights:
    """Each matrix gains the product of its `.up` and `.down`, and each vector its `.add`."""
    adapter = {}
    for name, weight in weights.items():
        if weight.ndim == 1:
            adapter[f"{name}.add"] = torch.zeros_like(weight)
        elif ".layers." in name:
            rows, columns = weight.shape
            adapter[f"{name}.up"] = weight.new_zeros(rows, rank)
            adapter[f"{name}.down"] = weight.new_empty(rank, columns).normal_(0, columns**-0.5)
    return {name: tensor.requires_grad_() for name, tensor in adapter.items()}


def adapted(weights: Weights, adapter: Weights) -> Weights:
    sums = {
        name: weights[name] + adapter[f"{name}.add"] for name in weights if f"{name}.add" in adapter
    }
    return weights | adapter | sums


def _linear(weights: Weights, name: str, x: Tensor) -> Tensor:
    y = functional.linear(x, weights[f"{name}.weight"], weights.get(f"{name}.bias"))
    if (down := weights.get(f"{name}.weight.down")) is None:
        return y
    return y + functional.linear(functional.linear(x, down), weights[f"{name}.weight.up"])


def _norm(weights: Weights, name: str, x: Tensor) -> Tensor:
    return functional.layer_norm(
        x, x.shape[-1:], weights[f"{name}.weight"], weights[f"{name}.bias"]
    )


def _attend(
    weights: Weights, name: str, x: Tensor, audio: Tensor | None, mask: Tensor | None
) -> Tensor:
    x = _norm(weights, f"{name}_layer_norm", x)
    source = x if audio is None else audio
    heads = (
        _linear(weights, f"{name}.{part}_proj", each).unflatten(2, (-1, _HEAD)).transpose(1, 2)
        for part, each in zip("qkv", (x, source, source), strict=True)
    )
    mixed = functional.scaled_dot_product_attention(*heads, mask, is_causal=audio is None)
    return _linear(weights, f"{name}.out_proj", mixed.transpose(1, 2).flatten(2))


def _feed_forward(weights: Weights, name: str, x: Tensor) -> Tensor:
    x = _linear(weights, f"{name}.fc1", _norm(weights, f"{name}.final_layer_norm", x))
    return _linear(weights, f"{name}.fc2", functional.gelu(x))


def decode(weights: Weights, tokens: Tensor, audio: Tensor, kept: Tensor) -> Tensor:
    """The state after each token. `kept` marks the rows of `audio` that are not padding."""
    x = weights[EMBEDDINGS][tokens] + weights["decoder.embed_positions.weight"][: tokens.shape[1]]
    for number in range(sum(name.endswith(".fc1.bias") for name in weights)):
        layer = f"decoder.layers.{number}"
        x = x + _attend(weights, f"{layer}.self_attn", x, None, None)
        x = x + _attend(weights, f"{layer}.encoder_attn", x, audio, kept[:, None, None])
        x = x + _feed_forward(weights, layer, x)
    return _norm(weights, "decoder.layer_norm", x)
