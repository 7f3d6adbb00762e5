"""A tiny Llama and GPT-2 under each setting of generation, and what sampling's filters leave."""

import itertools
import json
from typing import Any

import torch
import transformers
from common import folder, randomise
from generation_answers import answer
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

LETTERS = ["<eos>", "<pad>", *"abcdefghijklm "]
PROMPTS = ["abc def", "g", "hi a", "mml kj"]
BASE = {"eos_token_id": 0, "max_new_tokens": 9}

RULES: list[dict[str, Any]] = [
    {},
    {"eos_token_id": [0, 4, 7, 11]},
    {"eos_token_id": None, "pad_token_id": 1, "max_new_tokens": None, "max_length": 12},
    {"repetition_penalty": 1.8},
    {"no_repeat_ngram_size": 2, "min_new_tokens": 5, "eos_token_id": [3, 5, 6, 9]},
    {"no_repeat_ngram_size": 1, "max_new_tokens": 5},
    {"min_length": 11, "eos_token_id": [2, 8, 10, 12, 13]},
    {"suppress_tokens": [2, 3, 4, 99], "begin_suppress_tokens": [5, 6, 7, 8, 9, 10]},
    {"bad_words_ids": [[0], [5], *([first, first] for first in range(16)), [3, 4, 6]], "forced_eos_token_id": [0, 9]},
    {"stop_strings": ["e", "aa", "k"]},
]
BEAMS: list[dict[str, Any]] = [
    {"num_beams": 4, "num_return_sequences": 4, "length_penalty": penalty, "early_stopping": early}
    | {"eos_token_id": [0, 4, 7]}
    for penalty, early in itertools.product([1.0, 2.5, 0.0, -1.0], [False, True, "never"])
]
START = {"forced_bos_token_id": 3, "begin_suppress_tokens": list(range(8))}

CASES = [(PROMPTS, rule | kind) for rule in RULES for kind in [{}, {"num_beams": 3, "num_return_sequences": 2}]]
CASES += [(PROMPTS, beams) for beams in BEAMS]
CASES += [(["a", "b"], START), (["a", "b"], START | {"num_beams": 3}), (["abc"], {"num_beams": 20})]

letters = Tokenizer(models.BPE({letter: number for number, letter in enumerate(LETTERS)}, []))
letters.pre_tokenizer = pre_tokenizers.Split("", "isolated")
letters.decoder = decoders.Fuse()
tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=letters, eos_token="<eos>", pad_token="<pad>")
tokenizer.chat_template = "{% for message in messages %}{{ message.content }} {% endfor %}"

shared = {"vocab_size": len(LETTERS), "bos_token_id": 0, "eos_token_id": 0}
sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 24}
CONFIGS = {
    "llama": transformers.LlamaConfig(**shared, **sizes, intermediate_size=24, initializer_range=0.3),
    "gpt2": transformers.GPT2Config(**shared, **sizes, initializer_range=0.3),
}
for name, config in CONFIGS.items():
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    randomise(model)
    model.save_pretrained(folder(name))
    tokenizer.save_pretrained(folder(name))
    answers = [answer(model, tokenizer, prompts, BASE | settings) for prompts, settings in CASES]
    (folder(name) / "answers.json").write_text(json.dumps(answers))

logits = 3 * torch.randn(1, 500, generator=torch.Generator().manual_seed(0))
logits[0, :5] = -torch.inf
filtered = []
for temperature, top_k, top_p, min_p in itertools.product(
    [0.3, 1.0, 2.0], [0, 1, 50, 900], [1, 0.9, 0.3], [None, 0.05]
):
    settings = {"do_sample": True, "temperature": temperature, "top_k": top_k, "top_p": top_p, "min_p": min_p}
    processors = model._get_logits_processor(transformers.GenerationConfig(**settings), 1, device="cpu")
    scores = processors(torch.zeros(1, 1, dtype=torch.long), logits)
    filtered.append({"settings": settings, "probabilities": scores[0].double().softmax(-1).tolist()})
(folder("") / "sampling.json").write_text(json.dumps({"logits": logits[0, 5:].tolist(), "cases": filtered}))
