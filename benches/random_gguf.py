"""Writes a Llama of about a billion random weights as GGUF files, with the types that llama-quantize would choose."""

from pathlib import Path

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, GGUFWriter

Type = GGMLQuantizationType

# These are Llama 3.2 1B's sizes.
LAYERS, HIDDEN, INNER, HEADS, KV_HEADS, VOCAB = 16, 2048, 8192, 32, 8, 128_256
# Where a block has its f16 scales, and values for them that keep the activations ordinary.
SCALES = {Type.Q4_0: {0: 4e-3}, Type.Q8_0: {0: 3e-4}, Type.Q4_K: {0: 1e-4, 2: 7.5e-4}, Type.Q6_K: {208: 1.5e-5}}
# The usual type, that of the tied embedding, and that of the sensitive weights.
MIXES = {
    "Q4_0": (Type.Q4_0, Type.Q6_K, Type.Q4_0),
    "Q4_K_M": (Type.Q4_K, Type.Q6_K, Type.Q6_K),
    "Q8_0": (Type.Q8_0, Type.Q8_0, Type.Q8_0),
}


def add_blocks(writer: GGUFWriter, name: str, rows: int, columns: int, kind: Type, rng: np.random.Generator) -> None:
    length, size = GGML_QUANT_SIZES[kind]
    blocks = rng.integers(0, 256, (rows, columns // length, size), dtype=np.uint8)
    # A sign for each block centres the weights on zero.
    signs = rng.integers(0, 2, blocks.shape[:2], dtype=np.uint8) << 7
    for place, scale in SCALES[kind].items():
        blocks[..., place : place + 2] = np.array([scale], "<f2").view(np.uint8)
        blocks[..., place + 1] |= signs
    writer.add_tensor(f"{name}.weight", blocks.reshape(rows, -1), raw_dtype=kind)


def write(path: Path, mix: str) -> None:
    usual, embedding, sensitive = MIXES[mix]
    writer, rng, keys = GGUFWriter(path, "llama"), np.random.default_rng(0), HIDDEN // HEADS * KV_HEADS
    writer.add_block_count(LAYERS)
    writer.add_context_length(8192)
    writer.add_embedding_length(HIDDEN)
    writer.add_feed_forward_length(INNER)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(VOCAB)
    writer.add_tokenizer_model("none")

    add_blocks(writer, "token_embd", VOCAB, HIDDEN, embedding, rng)
    writer.add_tensor("output_norm.weight", np.ones(HIDDEN, np.float32))
    for layer in range(LAYERS):
        is_finer = not LAYERS // 8 <= layer < 7 * LAYERS // 8 or (layer - LAYERS // 8) % 3 == 2
        finer = sensitive if is_finer else usual
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(HIDDEN, np.float32))
        for name, rows, columns, kind in (
            ("attn_q", HIDDEN, HIDDEN, usual),
            ("attn_k", keys, HIDDEN, usual),
            ("attn_v", keys, HIDDEN, finer),
            ("attn_output", HIDDEN, HIDDEN, usual),
            ("ffn_gate", INNER, HIDDEN, usual),
            ("ffn_up", INNER, HIDDEN, usual),
            ("ffn_down", HIDDEN, INNER, finer),
        ):
            add_blocks(writer, f"blk.{layer}.{name}", rows, columns, kind, rng)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def files_in(folder: Path) -> list[Path]:
    """Writes those that are not there yet."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {mix: folder / f"random-1b-{mix}.gguf" for mix in MIXES}
    for mix, path in paths.items():
        if not path.exists():
            write(path.with_suffix(".partial"), mix)
            path.with_suffix(".partial").rename(path)
    return list(paths.values())
