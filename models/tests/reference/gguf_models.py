"""A tiny model of each family with its tokenizer: as transformers saves it, and as the `gguf` package writes it."""

import json
from pathlib import Path
from typing import Any

import gguf
import torch
import transformers
from common import folder, randomise, save_answers
from gguf_tokenizers import VOCAB, save_tokenizer, write_tokenizer
from safetensors.torch import load_file
from tokenizer_answers import TEXTS

Settings = dict[str, Any]
library: Any = transformers
package: Any = gguf

SIZES: Settings = {
    "vocab_size": VOCAB,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "rms_norm_eps": 1e-3,
    "rope_theta": 500.0,
}
WIDE: Settings = SIZES | {"head_dim": 16}
GEMMA: Settings = WIDE | {"sliding_window": 4, "query_pre_attn_scalar": 16, "final_logit_softcapping": 4.0}
EXPERTS: Settings = {"num_local_experts": 11, "num_experts_per_tok": 2}
TRAINED = "original_max_position_embeddings"
LLAMA3: Settings = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, TRAINED: 32}
LINEAR: Settings = {"rope_type": "linear", "factor": 3.0}
YARN: Settings = {"rope_type": "yarn", "factor": 4.0, TRAINED: 64}
GPT2: Settings = {"vocab_size": VOCAB, "n_embd": 32, "n_layer": 3, "n_head": 4, "n_positions": 256, "n_ctx": 256}

# The architecture in GGUF, the model_type, the tokenizer and the config.
CASES: dict[str, tuple[str, str, str, Settings]] = {
    "llama2": ("llama", "llama", "first", WIDE | {"attention_bias": True, "mlp_bias": True, "rope_scaling": LINEAR}),
    "llama3": ("llama", "llama", "llama-bpe", SIZES | {"tie_word_embeddings": True, "rope_scaling": LLAMA3}),
    "mistral": ("llama", "mistral", "smollm", WIDE | {"sliding_window": None}),
    "mixtral": ("llama", "mixtral", "prefixed", SIZES | EXPERTS),
    "qwen2": ("qwen2", "qwen2", "qwen2", SIZES | {"rope_scaling": YARN}),
    "qwen3": ("qwen3", "qwen3", "qwen2", WIDE),
    "qwen3moe": (
        "qwen3moe",
        "qwen3_moe",
        "qwen2",
        WIDE | EXPERTS | {"moe_intermediate_size": 32, "norm_topk_prob": True},
    ),
    "gemma": ("gemma", "gemma", "gemma", WIDE | {"rope_theta": 1e4}),
    "gemma2": ("gemma2", "gemma2", "gemma", GEMMA | {"attn_logit_softcapping": 1.5, "rope_theta": 1e4}),
    "gemma3": (
        "gemma3",
        "gemma3_text",
        "gemma",
        GEMMA | {"num_hidden_layers": 7, "rope_scaling": LINEAR, "rope_local_base_freq": 30.0},
    ),
    "gpt2": ("gpt2", "gpt2", "gpt-2", GPT2),
}


def write_settings(writer: Any, config: Any, settings: Settings) -> None:
    writer.add_block_count(config.num_hidden_layers)
    # A linear rope stretches the context, unless some layers have a rope without it.
    is_stretched = settings.get("rope_scaling") == LINEAR and "rope_local_base_freq" not in settings
    writer.add_context_length(int(config.max_position_embeddings * (LINEAR["factor"] if is_stretched else 1)))
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(settings.get("intermediate_size", 4 * config.hidden_size))
    writer.add_head_count(config.num_attention_heads)
    if config.model_type == "gpt2":
        writer.add_layer_norm_eps(config.layer_norm_epsilon)
        return
    optional = {
        "num_key_value_heads": [writer.add_head_count_kv],
        "rms_norm_eps": [writer.add_layer_norm_rms_eps],
        "head_dim": [writer.add_key_length, writer.add_value_length],
        "rope_theta": [writer.add_rope_freq_base],
        "rope_local_base_freq": [writer.add_rope_freq_base_swa],
        "sliding_window": [writer.add_sliding_window],
        "attn_logit_softcapping": [writer.add_attn_logit_softcapping],
        "final_logit_softcapping": [writer.add_final_logit_softcapping],
        "num_local_experts": [writer.add_expert_count],
        "num_experts_per_tok": [writer.add_expert_used_count],
        "moe_intermediate_size": [writer.add_expert_feed_forward_length],
    }
    for key, adders in optional.items():
        for add in adders if settings.get(key) else []:
            add(settings[key])
    scaling = settings.get("rope_scaling", {})
    if scaling.get("rope_type") in ("linear", "yarn"):
        writer.add_rope_scaling_type(package.RopeScalingType(scaling["rope_type"]))
        writer.add_rope_scaling_factor(scaling["factor"])
        if TRAINED in scaling:
            writer.add_rope_scaling_orig_ctx_len(scaling[TRAINED])


def tensors_of(path: Path, architecture: str, model: Any) -> dict[str, torch.Tensor]:
    """The package knows the names. The changes of layout are llama.cpp's conventions."""
    config, tensors = model.config, {}
    number = next(number for number, name in package.MODEL_ARCH_NAMES.items() if name == architecture)
    names = package.get_tensor_name_map(number, config.num_hidden_layers)
    saved = load_file(path / "model.safetensors")
    for name, tensor in saved.items():
        if ".experts." in name:
            if ".experts.0." not in name:
                continue
            experts = range(EXPERTS["num_local_experts"])
            tensor = torch.stack([saved[name.replace(".experts.0.", f".experts.{expert}.")] for expert in experts])
            name = name.replace(".experts.0.", ".experts.")
            if "block_sparse_moe" in name:
                name = name.removeprefix("model.").replace("block_sparse_moe", "feed_forward")
        elif architecture == "llama" and ("q_proj" in name or "k_proj" in name):
            first, second = tensor.unflatten(
                0, (-1, config.head_dim or config.hidden_size // config.num_attention_heads)
            ).chunk(2, dim=1)
            tensor = torch.stack([first, second], dim=2).flatten(0, 2)
        elif architecture.startswith("gemma") and name.endswith("norm.weight"):
            tensor = tensor + 1
        elif architecture == "gpt2" and ".h." in name and tensor.ndim == 2:
            tensor = tensor.T
        tensors[names.get_name(name, try_suffixes=(".weight", ".bias"))] = tensor
    if getattr(config, "rope_parameters", {}).get("rope_type") == "llama3":
        own = model.model.rotary_emb.inv_freq
        tensors["rope_freqs.weight"] = SIZES["rope_theta"] ** (-torch.arange(len(own)) / len(own)) / own
    return tensors


def main() -> None:
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    for case, (architecture, model_type, kind, settings) in CASES.items():
        path = folder(f"cases/{case}")
        (path / "config.json").write_text(
            json.dumps(settings | {"model_type": model_type, "bos_token_id": 1, "eos_token_id": 2})
        )
        torch.manual_seed(0)
        config = library.AutoConfig.from_pretrained(path)
        plain = {"attn_implementation": "eager", "experts_implementation": "eager", "dtype": torch.float32}
        model = library.AutoModelForCausalLM.from_config(config, **plain).eval()
        randomise(model)
        model.save_pretrained(path)
        save_tokenizer(path, kind)
        tokenizer = library.AutoTokenizer.from_pretrained(path)
        tokens = tokenizer(TEXTS[0], return_tensors="pt").input_ids
        save_answers(path, tokens=tokens, logits=model(tokens).logits)
        encoded = [(text, tokenizer(text).input_ids) for text in TEXTS]
        texts = [(text, ids, tokenizer.decode(ids, skip_special_tokens=True)) for text, ids in encoded]
        (path / "answers" / "texts.json").write_text(json.dumps(texts))

        writer = package.GGUFWriter(path / "answers" / "model.gguf", architecture)
        write_settings(writer, config, settings)
        write_tokenizer(writer, kind)
        for name, tensor in tensors_of(path, architecture, model).items():
            writer.add_tensor(name, tensor.contiguous().numpy())
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


main()
