"""Turns Transformers checkpoints into CTranslate2 folders, without PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from clinicline.models.vocabulary import cut_tokenizer
from clinicline.models.whisper import ADAPTED_MARK

BERT_FILES = ("config.json", "tokenizer.json", "model.safetensors")
WHISPER_FILES = (
    "config.json",
    "generation_config.json",
    "preprocessor_config.json",
    "tokenizer.json",
    "model.safetensors",
)
_EMBEDDINGS = "decoder.embed_tokens.weight"


class _Checkpoint:
    """Copies named tensors into the layers of a CTranslate2 specification."""

    def __init__(self, path: Path) -> None:
        self.tensors = {
            name.removeprefix("model."): tensor for name, tensor in load_file(path).items()
        }

    def adapt(self, adapter: dict[str, np.ndarray]) -> None:
        """Adds what tools/train/adapters has learnt, and keeps only the adapter's tokens."""
        for name, tensor in self.tensors.items():
            if f"{name}.add" in adapter:
                tensor += adapter[f"{name}.add"]
            elif f"{name}.up" in adapter:
                tensor += np.matmul(adapter[f"{name}.up"], adapter[f"{name}.down"], dtype="f")
        self.tensors[_EMBEDDINGS] = self.tensors[_EMBEDDINGS][adapter["tokens"]]

    def norm(self, layer: Any, name: str) -> None:
        layer.gamma = self.tensors[f"{name}.weight"]
        layer.beta = self.tensors[f"{name}.bias"]

    def linear(self, layer: Any, *names: str) -> None:
        """Several names are stacked into one layer. Key projections have no bias."""
        weights = [self.tensors[f"{name}.weight"] for name in names]
        biases = [
            self.tensors.get(f"{name}.bias", np.zeros(len(weight), weight.dtype))
            for name, weight in zip(names, weights, strict=True)
        ]
        layer.weight = np.concatenate(weights)
        layer.bias = np.concatenate(biases)

    def attention(self, layer: Any, name: str, *groups: str) -> None:
        for linear, group in zip(layer.linear, groups, strict=False):
            self.linear(linear, *(f"{name}.{part}_proj" for part in group))
        self.linear(layer.linear[-1], f"{name}.out_proj")
        self.norm(layer.layer_norm, f"{name}_layer_norm")

    def stack(self, stack: Any, name: str) -> None:
        stack.position_encodings.encodings = self.tensors[f"{name}.embed_positions.weight"]
        self.norm(stack.layer_norm, f"{name}.layer_norm")
        for index, layer in enumerate(stack.layer):
            prefix = f"{name}.layers.{index}"
            self.attention(layer.self_attention, f"{prefix}.self_attn", "qkv")
            if name == "decoder":
                self.attention(layer.attention, f"{prefix}.encoder_attn", "q", "kv")
            self.linear(layer.ffn.linear_0, f"{prefix}.fc1")
            self.linear(layer.ffn.linear_1, f"{prefix}.fc2")
            self.norm(layer.ffn.layer_norm, f"{prefix}.final_layer_norm")


def _vocabulary(source: Path) -> list[str]:
    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    return sorted(ids, key=ids.__getitem__)


def _save(spec: Any, destination: Path) -> None:
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(destination))


def convert_whisper(source: Path, destination: Path, adapter: Path | None = None) -> None:
    """Writes an int8 model, with its tokenizer, into the existing folder `destination`."""
    config = json.loads((source / "config.json").read_bytes())
    generation = json.loads((source / "generation_config.json").read_bytes())
    checkpoint = _Checkpoint(source / "model.safetensors")
    tokenizer = (source / "tokenizer.json").read_text("utf-8")
    if adapter:
        checkpoint.adapt(changes := load_file(adapter))
        tokenizer = cut_tokenizer(tokenizer, changes["tokens"].tolist())
        # It has learnt what to write, and when to write nothing.
        generation |= {"suppress_tokens": [], "begin_suppress_tokens": []}
        (destination / ADAPTED_MARK).write_text(f"{adapter.name}\n")
    (destination / "tokenizer.json").write_text(tokenizer, "utf-8")
    spec = specs.WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    checkpoint.linear(spec.encoder.conv1, "encoder.conv1")
    checkpoint.linear(spec.encoder.conv2, "encoder.conv2")
    checkpoint.stack(spec.encoder, "encoder")
    checkpoint.stack(spec.decoder, "decoder")
    spec.decoder.embeddings.weight = checkpoint.tensors[_EMBEDDINGS]
    spec.decoder.projection.weight = checkpoint.tensors[_EMBEDDINGS]

    tokens = _vocabulary(destination)
    timestamps = len(checkpoint.tensors[_EMBEDDINGS]) - len(tokens)
    spec.register_vocabulary(tokens + [f"<|{step * 0.02:.2f}|>" for step in range(timestamps)])
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    layers = config["decoder_layers"]
    heads = config["decoder_attention_heads"]
    upper_heads = [[layer, head] for layer in range(layers // 2, layers) for head in range(heads)]
    spec.config.alignment_heads = generation.get("alignment_heads", upper_heads)
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    _save(spec, destination)
    shutil.copyfile(source / "preprocessor_config.json", destination / "preprocessor_config.json")


def convert_bert(source: Path, destination: Path) -> None:
    """Writes an int8 encoder of single sentences, with its tokenizer, into `destination`."""
    config = json.loads((source / "config.json").read_bytes())
    checkpoint = _Checkpoint(source / "model.safetensors")
    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
    )
    words, places, segments = (
        checkpoint.tensors[f"embeddings.{table}_embeddings.weight"]
        for table in ("word", "position", "token_type")
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = words
    encoder.position_encodings.encodings = places + segments[0]
    checkpoint.norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for index, layer in enumerate(encoder.layer):
        name = f"encoder.layer.{index}"
        attention = layer.self_attention
        parts = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        checkpoint.linear(attention.linear[0], *parts)
        checkpoint.linear(attention.linear[1], f"{name}.attention.output.dense")
        checkpoint.norm(attention.layer_norm, f"{name}.attention.output.LayerNorm")
        checkpoint.linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        checkpoint.linear(layer.ffn.linear_1, f"{name}.output.dense")
        checkpoint.norm(layer.ffn.layer_norm, f"{name}.output.LayerNorm")
    spec = specs.TransformerEncoderModelSpec(encoder)
    spec.register_vocabulary(_vocabulary(source))
    spec.config.unk_token = "[UNK]"
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    _save(spec, destination)
    shutil.copyfile(source / "tokenizer.json", destination / "tokenizer.json")
