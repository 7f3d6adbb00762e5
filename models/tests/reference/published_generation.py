"""Greedy and beam search with published models, on padded batches."""

import json
from typing import Any

import torch
from common import folder
from generation_answers import answer
from transformers import AutoModelForCausalLM, AutoTokenizer

TEXTS = ["In 1905, a clerk in Zürich wrote", "The end", "One, two,"]
CHATS = [
    [{"role": "user", "content": text}] for text in ["What is 2 + 2?", "Say only the name of the capital of Japan."]
]
BEAMS = {"num_beams": 3, "num_return_sequences": 2}

CASES: dict[str, list[tuple[list[Any], dict[str, Any]]]] = {
    "distilbert/distilgpt2": [(TEXTS, {}), (TEXTS, BEAMS | {"no_repeat_ngram_size": 2})],
    "HuggingFaceTB/SmolLM2-135M-Instruct": [(TEXTS, {"repetition_penalty": 1.3}), (CHATS, {}), (CHATS, BEAMS)],
}
for name, cases in CASES.items():
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(name)
    base = {"eos_token_id": model.generation_config.eos_token_id, "max_new_tokens": 16}
    answers = [answer(model, tokenizer, prompts, base | settings) for prompts, settings in cases]
    (folder(name) / "answers.json").write_text(json.dumps(answers))
