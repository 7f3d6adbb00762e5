"""Tiny language models of each family, in GROUP/CASE, with transformers' logits, loss, gradient and greedy tokens."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from common import folder, randomise, save_answers
from safetensors.torch import load_file, save_file

Settings = dict[str, Any]
Tensors = dict[str, torch.Tensor]
library: Any = transformers

WIDTH, PROMPT, GREEDY_STEPS = 14, 7, 6
SIZES: Settings = {
    "vocab_size": 53,
    "hidden_size": 24,
    "intermediate_size": 19,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
# The heads together are wider than the hidden size.
WIDE: Settings = SIZES | {"head_dim": 12}
LLAMA: Settings = WIDE | {"model_type": "llama"}
TIED: Settings = LLAMA | {"tie_word_embeddings": True}
GEMMA3: Settings = WIDE | {"model_type": "gemma3_text", "sliding_window": 4, "query_pre_attn_scalar": 5}
MIXTRAL: Settings = SIZES | {"model_type": "mixtral"}
QWEN3_MOE: Settings = WIDE | {"model_type": "qwen3_moe", "num_experts": 5, "num_experts_per_tok": 3}
QWEN3_MOE |= {"moe_intermediate_size": 7}
GPT2: Settings = {"model_type": "gpt2", "vocab_size": 53, "n_embd": 24, "n_layer": 3, "n_head": 4, "n_positions": 20}
WINDOW: Settings = {"use_sliding_window": True, "sliding_window": 4}
ALTERNATE: Settings = {"layer_types": ["sliding_attention", "full_attention", "sliding_attention"]}

LINEAR: Settings = {"rope_type": "linear", "factor": 3.0}
DYNAMIC: Settings = {"rope_type": "dynamic", "factor": 4.0}
TRAINED = "original_max_position_embeddings"
LLAMA3: Settings = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, TRAINED: 64}
YARN: Settings = {"rope_type": "yarn", "factor": 4.0, TRAINED: 512}
LONGROPE: Settings = {"rope_type": "longrope", "short_factor": [1, 1.5, 2, 2, 3, 3], "long_factor": [2, 3, 5, 7, 8, 9]}

ROPES: dict[str, Settings] = {
    "old_linear": {"rope_theta": 50, "rope_scaling": {"type": "linear", "factor": 3}},
    "beside_empty_scaling": {"rope_scaling": {}, "rope_parameters": LINEAR | {"rope_theta": 50.0}},
    "scaling_wins": {"rope_scaling": LINEAR, "rope_parameters": YARN | {"rope_theta": 50.0}},
    "inner_theta_wins": {"rope_theta": 9.0, "rope_parameters": {"rope_theta": 777.0}},
    "llama3": {"rope_theta": 777.0, "rope_scaling": LLAMA3},
    "outer_trained_length": {"rope_theta": 777.0, "rope_scaling": LLAMA3, TRAINED: 16},
    "dynamic": {"rope_scaling": DYNAMIC, "max_position_embeddings": 4},
    "dynamic_while_decoding": {"rope_scaling": DYNAMIC, "max_position_embeddings": WIDTH + 2},
    "yarn": {"rope_scaling": YARN},
    "yarn_tuned": {"rope_scaling": YARN | {"beta_fast": 8, "beta_slow": 2, "truncate": False, "attention_factor": 0.7}},
    "yarn_implied": {"rope_scaling": YARN | {"factor": None, "mscale": 2.0, "mscale_all_dim": 0.5}},
    "longrope": {"rope_scaling": LONGROPE, TRAINED: 8},
    "longrope_while_decoding": {"rope_scaling": LONGROPE | {"factor": 4.0, TRAINED: WIDTH + 2}},
    "proportional": {"rope_parameters": {"rope_type": "proportional", "partial_rotary_factor": 0.6, "factor": 2.0}},
}
CONFIGS: dict[str, dict[str, Settings]] = {
    "llama": {
        "bare": SIZES | {"model_type": "llama", "num_key_value_heads": None},
        "biased": LLAMA | {"attention_bias": True, "mlp_bias": True, "rms_norm_eps": 1e-2, "hidden_act": "gelu"},
        "tied": TIED | {"num_key_value_heads": 1, "pad_token_id": -1, "hidden_act": "relu2"},
    },
    "rope": {name: LLAMA | rope for name, rope in ROPES.items()},
    "mistral": {
        "window": SIZES | {"model_type": "mistral", "sliding_window": 4},
        "no_window": WIDE | {"model_type": "mistral", "sliding_window": None},
        "layer_types": WIDE | ALTERNATE | {"model_type": "mistral", "sliding_window": 4},
    },
    "qwen": {
        "2_window_off": SIZES | {"model_type": "qwen2", "sliding_window": 4, "max_window_layers": 0},
        "2_late_windows": SIZES | WINDOW | {"model_type": "qwen2", "max_window_layers": 2, "tie_word_embeddings": True},
        "3_bare": SIZES | {"model_type": "qwen3"},
        "3_layer_types": WIDE | WINDOW | ALTERNATE | {"model_type": "qwen3", "attention_bias": True},
    },
    "gemma": {
        "1": WIDE | {"model_type": "gemma", "hidden_act": "gelu", "hidden_activation": None},
        "2_bare": WIDE | {"model_type": "gemma2", "sliding_window": 4, "query_pre_attn_scalar": 1},
        "2_low_caps": GEMMA3 | {"model_type": "gemma2", "attn_logit_softcapping": 0.5, "final_logit_softcapping": 2.0},
        "2_no_caps": GEMMA3 | {"model_type": "gemma2", "attn_logit_softcapping": None, "final_logit_softcapping": None},
        "3_bare": GEMMA3 | {"num_hidden_layers": 6},
        "3_old": GEMMA3
        | {"sliding_window_pattern": 2, "rope_scaling": LINEAR, "rope_theta": 70.0, "rope_local_base_freq": 9.0},
        "3_new": GEMMA3
        | ALTERNATE
        | {"rope_parameters": {"full_attention": YARN, "sliding_attention": LINEAR}, "final_logit_softcapping": 2.0},
    },
    "experts": {
        "mixtral": MIXTRAL,
        "mixtral_balanced": MIXTRAL
        | {"num_local_experts": 3, "sliding_window": 4, "output_router_logits": True, "router_aux_loss_coef": 0.5},
        "qwen3": QWEN3_MOE | WINDOW | {"mlp_only_layers": [1]},
        "qwen3_normalised": QWEN3_MOE | {"norm_topk_prob": True, "decoder_sparse_step": 2},
    },
    "gpt2": {
        "bare": GPT2,
        "by_depth": GPT2 | {"scale_attn_by_inverse_layer_idx": True, "reorder_and_upcast_attn": True, "n_inner": 24},
        "unscaled": GPT2 | {"scale_attn_weights": False, "tie_word_embeddings": False, "layer_norm_epsilon": 1e-2},
        "aliases": GPT2 | {"hidden_size": 16, "num_attention_heads": 2, "activation_function": "quick_gelu"},
    },
}


def unprefixed(weights: Tensors) -> Tensors:
    return {name.split(".", 1)[1]: tensor for name, tensor in weights.items()}


def with_head(head: Callable[[torch.Tensor], torch.Tensor], keeps_table: bool = True) -> Callable[[Tensors], Tensors]:
    def edit(weights: Tensors) -> Tensors:
        table = "model.embed_tokens.weight"
        return weights | {"lm_head.weight": head(weights[table] if keeps_table else weights.pop(table))}

    return edit


def with_buffers(weights: Tensors) -> Tensors:
    masks = {"h.0.attn.bias": torch.ones(1, 1, 20, 20).tril(), "h.0.attn.masked_bias": torch.tensor(-1e4)}
    return unprefixed(weights) | masks


FILES: dict[str, tuple[Settings, Callable[[Tensors], Tensors]]] = {
    "head_that_differs": (TIED, with_head(lambda table: table.flip(0))),
    "head_that_is_equal": (TIED, with_head(torch.clone)),
    "head_alone": (TIED, with_head(torch.clone, keeps_table=False)),
    "no_prefix": (TIED, lambda old: unprefixed(old) | {"layers.0.self_attn.rotary_emb.inv_freq": torch.ones(6)}),
    "bf16": (LLAMA, lambda old: {name: tensor.bfloat16() for name, tensor in old.items()}),
    "gemma_f16": (GEMMA3, lambda old: {name: tensor.half() for name, tensor in old.items()}),
    "gpt2_buffers": (GPT2, with_buffers),
}
PLAIN = {"attn_implementation": "eager", "experts_implementation": "eager", "dtype": torch.float32}


def build(path: Path, settings: Settings) -> Any:
    (path / "config.json").write_text(json.dumps(settings))
    torch.manual_seed(0)
    model = library.AutoModelForCausalLM.from_config(library.AutoConfig.from_pretrained(path), **PLAIN)
    randomise(model)
    return model.eval()


def answer(path: Path, model: Any) -> None:
    """The first row is full, the second is padded on the left, and the third on the right."""
    tokens = torch.randint(SIZES["vocab_size"], (3, WIDTH), generator=torch.Generator().manual_seed(1))
    tokens[0, 3], tokens[0, 4] = 0, SIZES["vocab_size"] - 1
    real = torch.ones_like(tokens)
    real[1, :5], real[2, -4:] = 0, 0
    positions = (real.cumsum(1) - 1) * real
    inputs = {"input_ids": tokens, "attention_mask": real, "position_ids": positions, "use_cache": False}
    labels = tokens.masked_fill(positions == 0, -100)
    output = model(**inputs, labels=labels)
    (gradient,) = torch.autograd.grad(output.loss, model.get_input_embeddings().weight)

    ignored = (torch.arange(WIDTH) < PROMPT).expand(3, -1)
    model.generation_config = library.GenerationConfig(pad_token_id=0, max_new_tokens=GREEDY_STEPS)
    with torch.no_grad():
        late_loss = model(**inputs, labels=labels.masked_fill(ignored, -100)).loss
        # With the balancing loss on, `generate` fails on a padded batch.
        model.config.output_router_logits = False
        greedy = model.generate(tokens[:2], attention_mask=real[:2], output_logits=True, return_dict_in_generate=True)
    save_answers(
        path,
        tokens=tokens,
        padding=real == 0,
        ignored=ignored,
        logits=output.logits * real[..., None],
        loss=output.loss,
        late_loss=late_loss,
        gradient=gradient,
        greedy=greedy.sequences[:, WIDTH:],
        greedy_logits=torch.stack(greedy.logits, 1),
    )


def main() -> None:
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    for group, cases in CONFIGS.items():
        for name, settings in cases.items():
            # The case's folder has the config as it is written above, and `saved` has it as transformers writes it.
            path = folder(f"{group}/{name}")
            model = build(path, settings)
            model.save_pretrained(path / "saved", max_shard_size="40KB")
            for file in (path / "saved").glob("model*"):
                shutil.copy(file, path)
            answer(path, model)

    for name, (settings, edit) in FILES.items():
        path = folder(f"files/{name}")
        build(path, settings).save_pretrained(path)
        save_file(edit(load_file(path / "model.safetensors")), path / "model.safetensors", {"format": "pt"})
        answer(path, library.AutoModelForCausalLM.from_pretrained(path, **PLAIN))

    for name, settings in {"fused_mixtral": MIXTRAL, "fused_qwen3": QWEN3_MOE}.items():
        path = folder(f"files/{name}")
        model = build(path, settings)
        model.save_pretrained(path, save_original_format=False)
        answer(path, model)

    # A pickle holds a tied weight under both its names.
    for name, settings in {"pickled_llama": TIED, "pickled_gpt2": GPT2}.items():
        path = folder(f"files/{name}")
        model = build(path, settings)
        torch.save(model.state_dict(), path / "pytorch_model.bin")
        answer(path, model)

    path = folder("not_causal")
    model = build(path, LLAMA | {"is_causal": False})
    model.save_pretrained(path)
    save_answers(path, first_logits=model(torch.tensor([[1, 2], [1, 3]])).logits[:, 0])


main()
