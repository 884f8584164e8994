"""Whisper's forward pass over a dictionary of weights, with low-rank changes added to them."""

import math

import torch
from torch import Tensor
from torch.nn import functional

Weights = dict[str, Tensor]
_HEAD = 64
_MELS = 80
FULL_WINDOW_FRAMES = 3000


def _mel_filters(device: torch.device) -> Tensor:
    """Slaney's scale, which is linear below 1 kHz."""
    step = math.log(6.4) / 27
    mels = torch.linspace(0, 15 + math.log(8) / step, _MELS + 2, device=device)
    edges = torch.where(mels < 15, mels * 200 / 3, 1000 * torch.exp(step * (mels - 15)))[:, None]
    hertz = torch.linspace(0, 8000, 201, device=device)
    rising = (hertz - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - hertz) / (edges[2:] - edges[1:-1])
    return torch.minimum(rising, falling).clamp(min=0) * 2 / (edges[2:] - edges[:-2])


def log_mel(wave: Tensor) -> Tensor:
    window = torch.hann_window(400, device=wave.device)
    power = torch.stft(wave, 400, 160, window=window, return_complex=True)[..., :-1].abs() ** 2
    levels = (_mel_filters(wave.device) @ power).clamp(min=1e-10).log10()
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
    changed = dict(weights)
    for name, weight in weights.items():
        if f"{name}.add" in adapter:
            changed[name] = weight + adapter[f"{name}.add"]
        elif f"{name}.up" in adapter:
            changed[name] = torch.addmm(weight, adapter[f"{name}.up"], adapter[f"{name}.down"])
    return changed


def _linear(weights: Weights, name: str, x: Tensor) -> Tensor:
    return functional.linear(x, weights[f"{name}.weight"], weights.get(f"{name}.bias"))


def _norm(weights: Weights, name: str, x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], weights[f"{name}.weight"], weights[f"{name}.bias"])


def _attend(
    weights: Weights, name: str, x: Tensor, audio: Tensor | None, mask: Tensor | None
) -> Tensor:
    x = _norm(weights, f"{name}_layer_norm", x)
    source = x if audio is None else audio
    heads = (
        _linear(weights, f"{name}.{part}_proj", each).unflatten(2, (-1, _HEAD)).transpose(1, 2)
        for part, each in zip("qkv", (x, source, source), strict=True)
    )
    is_causal = name.startswith("decoder") and audio is None
    mixed = functional.scaled_dot_product_attention(*heads, mask, is_causal=is_causal)
    return _linear(weights, f"{name}.out_proj", mixed.transpose(1, 2).flatten(2))


def _feed_forward(weights: Weights, name: str, x: Tensor) -> Tensor:
    x = _linear(weights, f"{name}.fc1", _norm(weights, f"{name}.final_layer_norm", x))
    return _linear(weights, f"{name}.fc2", functional.gelu(x))


def _layers(weights: Weights, stack: str) -> list[str]:
    names = (name.removesuffix(".fc1.bias") for name in weights if name.endswith(".fc1.bias"))
    return sorted((name for name in names if name.startswith(stack)), key=lambda n: (len(n), n))


def _key_mask(kept: Tensor | None) -> Tensor | None:
    return None if kept is None else kept[:, None, None, ::2].contiguous()


def encode(weights: Weights, mels: Tensor, kept: Tensor | None) -> Tensor:
    """With `kept`, each row is encoded as if it ended with its last kept frame."""
    x = mels
    for name, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
        x = x if kept is None else x * kept[:, None]
        x = functional.conv1d(x, weights[f"{name}.weight"], weights[f"{name}.bias"], stride, 1)
        x = functional.gelu(x)
    x = x.transpose(1, 2) + weights["encoder.embed_positions.weight"][: x.shape[2]]
    mask = _key_mask(kept)
    for layer in _layers(weights, "encoder"):
        x = x + _attend(weights, f"{layer}.self_attn", x, None, mask)
        x = x + _feed_forward(weights, layer, x)
    return _norm(weights, "encoder.layer_norm", x)


def decode(weights: Weights, tokens: Tensor, audio: Tensor, kept: Tensor | None) -> Tensor:
    """The state after each token. Its product with the embeddings gives the logits."""
    x = weights["decoder.embed_tokens.weight"][tokens]
    x = x + weights["decoder.embed_positions.weight"][: x.shape[1]]
    mask = _key_mask(kept)
    for layer in _layers(weights, "decoder"):
        x = x + _attend(weights, f"{layer}.self_attn", x, None, None)
        x = x + _attend(weights, f"{layer}.encoder_attn", x, audio, mask)
        x = x + _feed_forward(weights, layer, x)
    return _norm(weights, "decoder.layer_norm", x)
