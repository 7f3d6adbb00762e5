"""Tiny random models in BASE, and PEFT's adapters for them in BASE.CASE, with the logits that it gives."""

from typing import Any

import torch
import transformers as hf
from common import edit_json, folder, randomise, save_answers
from peft import LoraConfig, PeftModel, get_peft_model

torch.manual_seed(0)
SIZES: dict[str, Any] = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 3, "num_attention_heads": 2}
DECODER: dict[str, Any] = SIZES | {"vocab_size": 40, "num_key_value_heads": 1}
TOKENS = {"input_ids": torch.randint(3, 40, (2, 7))}
ENCODER: dict[str, Any] = SIZES | {"vocab_size": 40, "num_hidden_layers": 1}
VISION: dict[str, Any] = SIZES | {"image_size": 8, "patch_size": 4, "num_hidden_layers": 1}
PICTURES = {"pixel_values": torch.randn(2, 3, 8, 8)}
WRITTEN = {"decoder_input_ids": torch.randint(3, 40, (2, 4))}
T5 = hf.T5Config(vocab_size=40, d_model=16, d_kv=8, d_ff=24, num_layers=1, num_heads=2, decoder_start_token_id=0)
WHISPER = hf.WhisperConfig.from_dict(
    {"vocab_size": 40, "d_model": 16, "num_mel_bins": 8, "max_source_positions": 5}
    | {
        f"{side}_{key}": size
        for side in ("encoder", "decoder")
        for key, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 24))
    }
    | {f"{token}_token_id": 1 for token in ("pad", "bos", "eos", "decoder_start")}
)

BASES: dict[str, tuple[Any, dict[str, torch.Tensor]]] = {
    "llama": (hf.LlamaForCausalLM(hf.LlamaConfig(**DECODER, attention_bias=True, mlp_bias=True)), TOKENS),
    "tied": (hf.LlamaForCausalLM(hf.LlamaConfig(**DECODER, tie_word_embeddings=True)), TOKENS),
    "shallow": (hf.LlamaForCausalLM(hf.LlamaConfig(**DECODER | {"num_hidden_layers": 2})), TOKENS),
    "gpt2": (hf.GPT2LMHeadModel(hf.GPT2Config(vocab_size=40, n_embd=16, n_layer=2, n_head=2)), TOKENS),
    "gemma2": (hf.Gemma2ForCausalLM(hf.Gemma2Config(**DECODER, head_dim=8)), TOKENS),
    "mixtral": (hf.MixtralForCausalLM(hf.MixtralConfig(**DECODER, num_local_experts=3)), TOKENS),
    "bert": (hf.BertForSequenceClassification(hf.BertConfig(**ENCODER)), TOKENS),
    "roberta": (hf.RobertaForSequenceClassification(hf.RobertaConfig(**ENCODER)), TOKENS),
    "distilbert": (
        hf.DistilBertForSequenceClassification(
            hf.DistilBertConfig(vocab_size=40, dim=16, hidden_dim=24, n_layers=1, n_heads=2)
        ),
        TOKENS,
    ),
    "tagger": (hf.BertForTokenClassification(hf.BertConfig(**ENCODER)), TOKENS),
    "vit": (hf.ViTForImageClassification(hf.ViTConfig(**VISION)), PICTURES),
    "dinov2": (hf.Dinov2ForImageClassification(hf.Dinov2Config(**VISION)), PICTURES),
    "t5": (hf.T5ForConditionalGeneration(T5), TOKENS | WRITTEN),
    "whisper": (hf.WhisperForConditionalGeneration(WHISPER), {"input_features": torch.randn(2, 8, 10)} | WRITTEN),
}
CASES: dict[str, dict[str, Any]] = {
    "llama.default": {},
    "llama.all_linear": {"target_modules": "all-linear", "lora_dropout": 0.2, "init_lora_weights": "gaussian"},
    "llama.regex": {"target_modules": r"(?!.*\.1\.).*(q|down)_proj", "exclude_modules": r".*\.0\.mlp.*"},
    "llama.excluded": {"target_modules": ["k_proj", "mlp.up_proj"], "exclude_modules": ["2.mlp.up_proj"]},
    "llama.patterns": {
        "use_rslora": True,
        "rank_pattern": {r"^model.layers.0.self_attn.q_proj": 1, "v_proj": 2},
        "alpha_pattern": {r"layers\.[12]\..*": 2.5, "proj": 100},
    },
    "llama.blocks": {"target_modules": ["q_proj", "model.layers.1.mlp.up_proj"], "layers_to_transform": [0, 2]},
    "llama.block": {"layers_to_transform": 0, "layers_pattern": "layers"},
    "llama.own_biases": {"bias": "lora_only"},
    "llama.all_biases": {"bias": "all"},
    "llama.whole": {"modules_to_save": ["embed_tokens", "lm_head", "norm", "1.self_attn"]},
    "llama.head": {"target_modules": ["lm_head", "o_proj"]},
    "tied.default": {},
    "shallow.default": {},
    "gpt2.default": {},
    "gpt2.all_linear": {"target_modules": "all-linear", "bias": "all"},
    "gpt2.whole": {"modules_to_save": ["attn.c_proj", "c_fc"]},
    "gemma2.default": {},
    "mixtral.default": {"target_modules": ["q_proj", "v_proj"]},
    "bert.default": {},
    "roberta.default": {"target_modules": ["query", "dense"]},
    "distilbert.default": {"target_modules": ["q_lin", "lin2"]},
    "tagger.default": {},
    "vit.default": {"target_modules": ["q_proj", "fc1"], "modules_to_save": ["classifier"]},
    "dinov2.default": {"target_modules": "all-linear"},
    "t5.default": {"target_modules": "all-linear"},
    "whisper.default": {"target_modules": "all-linear"},
    "llama.dora": {"use_dora": True},
    "llama.lora_bias": {"lora_bias": True},
    "llama.pissa": {"init_lora_weights": "pissa"},
    "llama.embedding": {"target_modules": ["embed_tokens", "q_proj"]},
    "tied.head": {"target_modules": ["lm_head", "q_proj"]},
    "tied.whole": {"modules_to_save": ["embed_tokens"]},
    "mixtral.experts": {"target_modules": "all-linear"},
}
TASKS = {
    "CausalLM": "CAUSAL_LM",
    "LMHeadModel": "CAUSAL_LM",
    "SequenceClassification": "SEQ_CLS",
    "TokenClassification": "TOKEN_CLS",
    "T5ForConditionalGeneration": "SEQ_2_SEQ_LM",
}


def fresh(base: str) -> Any:
    return type(BASES[base][0]).from_pretrained(folder(base), attn_implementation="eager")


def write(case: str, settings: dict[str, Any], is_pickled: bool = False, **edits: Any) -> None:
    base, path = case.split(".")[0], folder(case)
    task = next((task for end, task in TASKS.items() if type(BASES[base][0]).__name__.endswith(end)), None)
    model = get_peft_model(fresh(base), LoraConfig(r=4, lora_alpha=6, task_type=task, **settings))
    randomise(torch.nn.ParameterList(parameter for parameter in model.parameters() if parameter.requires_grad))
    model.save_pretrained(path, safe_serialization=not is_pickled)
    edit_json(path / "adapter_config.json", **edits)

    loaded = PeftModel.from_pretrained(fresh(base), path, is_trainable=True).eval()
    logits = loaded(**BASES[base][1]).logits
    logits.square().mean().backward()
    gradients = [parameter.grad for parameter in loaded.parameters() if parameter.grad is not None]
    save_answers(path, logits=logits, gradient_norm=torch.cat([gradient.flatten() for gradient in gradients]).norm())


for name, (base_model, inputs) in BASES.items():
    randomise(base_model)
    base_model.save_pretrained(folder(name))
    save_answers(folder(name), **inputs)
for name, case_settings in CASES.items():
    write(name, case_settings)
write("llama.pickled", {}, is_pickled=True)
write("llama.unsorted", {}, alpha_pattern={"v_proj": 1, ".*": 9})
write("llama.shorthand", {"target_modules": "all-linear"}, target_modules="all-linear", fan_in_fan_out=True)
