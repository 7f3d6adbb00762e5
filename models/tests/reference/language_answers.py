"""A published language model's logits and greedy tokens for a batch that is padded on the left, in f32."""

from typing import Any

import torch
import transformers
from common import folder, save_answers

library: Any = transformers

PROMPTS = ["In 1905, a clerk in Zürich wrote", "The river"]
GREEDY_STEPS = 64


def answer(name: str) -> None:
    tokenizer = library.AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model = library.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    # It goes on past any end token.
    model.generation_config = library.GenerationConfig(pad_token_id=0, max_new_tokens=GREEDY_STEPS)
    batch = tokenizer(PROMPTS, padding=True, return_tensors="pt")
    tokens, real = batch.input_ids, batch.attention_mask
    with torch.no_grad():
        logits = model(tokens, attention_mask=real, position_ids=(real.cumsum(1) - 1) * real).logits
    save_answers(
        folder(""),
        tokens=tokens,
        padding=real == 0,
        logits=logits * real[..., None],
        greedy=model.generate(tokens, attention_mask=real)[:, tokens.shape[1] :],
    )
