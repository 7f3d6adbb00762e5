"""Tiny random T5 and Whisper models over the variations of their configs, with transformers' answers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from common import edit_json, folder, randomise, save_answers
from safetensors.torch import load_file, save_file

Tensors = dict[str, torch.Tensor]
Edit = Callable[[Tensors], Tensors]

T5 = {
    "vocab_size": 24,
    "d_model": 12,
    "d_kv": 5,
    "d_ff": 10,
    "num_layers": 2,
    "num_heads": 3,
    "decoder_start_token_id": 0,
}
WHISPER = {
    "vocab_size": 24,
    "d_model": 12,
    "num_mel_bins": 5,
    "max_source_positions": 9,
    "max_target_positions": 40,
    "encoder_layers": 2,
    "encoder_attention_heads": 2,
    "encoder_ffn_dim": 10,
    "decoder_layers": 1,
    "decoder_attention_heads": 3,
    "decoder_ffn_dim": 14,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 1,
    "decoder_start_token_id": 2,
    "begin_suppress_tokens": None,
}


def answer(path: Path, model: Any) -> None:
    """The logits, the loss and its gradients, and what each search writes."""
    generator = torch.Generator().manual_seed(1)
    if model.config.model_type == "whisper":
        inputs = {"input_features": torch.randn(3, 5, 18, generator=generator)}
    else:
        # Long enough to reach every bucket, and padded at either end.
        mask = torch.ones(3, 140, dtype=torch.long)
        mask[1, 7:] = mask[2, :120] = 0
        inputs = {"input_ids": torch.randint(2, 24, (3, 140), generator=generator), "attention_mask": mask}
    tokens = torch.randint(24, (3, 36), generator=generator)
    labels = tokens.masked_fill(torch.arange(36) >= torch.tensor([[36], [4], [20]]), -100)
    loss = model(**inputs, labels=labels).loss
    loss.backward()
    gradients = {f"gradient.{name}": part.grad for name, part in model.named_parameters() if part.grad is not None}

    starts = torch.full((3, 1), model.config.decoder_start_token_id)
    settings = {"max_new_tokens": 12, "eos_token_id": 1, "pad_token_id": 1, "no_repeat_ngram_size": 2}
    search = transformers.GenerationMixin.generate
    written = {
        f"beams{beams}": search(model, **inputs, decoder_input_ids=starts, num_beams=beams, **settings)[:, 1:]
        for beams in (1, 3)
    }
    logits = model(**inputs, decoder_input_ids=tokens).logits
    save_answers(path, **inputs, **gradients, **written, tokens=tokens, labels=labels, loss=loss, logits=logits)


def write(case: str, kind: str, weights: Edit = dict, edits: Any = (), remove: Any = (), **settings: Any) -> None:
    """The answers are those of the files as they are after the edits."""
    torch.manual_seed(0)
    model_class = getattr(transformers, f"{kind}ForConditionalGeneration")
    config = getattr(transformers, f"{kind}Config")(**(WHISPER if kind == "Whisper" else T5) | settings)
    model, path = model_class(config), folder(case)
    randomise(model)
    model.save_pretrained(path)
    tensors = weights(load_file(path / "model.safetensors"))
    save_file({name: tensor.clone() for name, tensor in tensors.items()}, path / "model.safetensors", {"format": "pt"})
    edit_json(path / "config.json", remove, **dict(edits))
    answer(path, model_class.from_pretrained(path, dtype=torch.float32).eval())


def with_head(name: str) -> Edit:
    return lambda tensors: tensors | {name: torch.randn(24, 12) / 3}


def with_copies(table: str, *names: str, keep: bool = True) -> Edit:
    def edit(tensors: Tensors) -> Tensors:
        values = tensors[table] if keep else tensors.pop(table)
        return tensors | dict.fromkeys(names, values)

    return edit


def as_in_the_first_checkpoints(tensors: Tensors) -> Tensors:
    copies = with_copies(
        "shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight"
    )
    return copies(tensors) | {
        "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight": torch.ones(32, 3)
    }


def halved(tensors: Tensors) -> Tensors:
    return {name: tensor.bfloat16() for name, tensor in tensors.items()}


DERIVED = ("scale_decoder_outputs", "dense_act_fn", "is_gated_act")
DEFAULTS = (
    *DERIVED,
    "tie_word_embeddings",
    "feed_forward_proj",
    "num_decoder_layers",
    "relative_attention_max_distance",
)
head, untied = with_head("lm_head.weight"), {"tie_word_embeddings": False}

write("t5/plain", "T5")
write("t5/first", "T5", as_in_the_first_checkpoints, remove=DEFAULTS)
write("t5/flan", "T5", head, untied, DERIVED, feed_forward_proj="gated-gelu", num_decoder_layers=1)
write("t5/flan_saved_again", "T5", head, feed_forward_proj="gated-gelu", tie_word_embeddings=False)
write("t5/tied_with_a_head", "T5", head, feed_forward_proj="gated-silu", layer_norm_epsilon=0.1)
write("t5/untied_without_a_head", "T5", edits=untied, remove=DERIVED, feed_forward_proj="gelu")
write("t5/head_alone", "T5", with_copies("shared.weight", "lm_head.weight", keep=False))
write("t5/derived_keys_win", "T5", edits={"dense_act_fn": "tanh", "feed_forward_proj": "gated-relu"})
write("t5/aliases", "T5", edits={"d_model": 8, "hidden_size": 12, "head_dim": 5}, remove=("d_kv",))
write("t5/buckets", "T5", halved, relative_attention_num_buckets=11, relative_attention_max_distance=20)
write("t5/mt5", "MT5", head, untied, (*DERIVED, "feed_forward_proj"))
write("t5/mt5_tied", "MT5")

table, head = "model.decoder.embed_tokens.weight", with_head("proj_out.weight")
noise = {"apply_spec_augment": True, "mask_time_length": 2, "mask_feature_prob": 0.3, "mask_feature_length": 2}

write("whisper/plain", "Whisper")
write(
    "whisper/copied", "Whisper", with_copies(table, "proj_out.weight"), activation_function="relu", scale_embedding=True
)
write("whisper/head_alone", "Whisper", with_copies(table, "proj_out.weight", keep=False))
write("whisper/untied", "Whisper", halved, tie_word_embeddings=False)
write("whisper/tied_with_a_head", "Whisper", head, {"num_hidden_layers": 2, "encoder_layers": 5})
write("whisper/unprefixed", "Whisper", lambda tensors: {name[6:]: tensor for name, tensor in tensors.items()})
write("whisper/noisy", "Whisper", dropout=0.2, encoder_layerdrop=0.3, decoder_layerdrop=0.3, **noise)
