"""What transformers' generate writes, for the models of `generation.py` and `published_generation.py`."""

from typing import Any

from transformers import GenerationConfig


def answer(model: Any, tokenizer: Any, prompts: list[Any], settings: dict[str, Any]) -> dict[str, Any]:
    """A prompt is a text, or a list of messages. `settings` take the place of the model's own."""
    tokenizer.padding_side = "left"
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    if isinstance(prompts[0], str):
        batch = tokenizer(prompts, padding=True, return_tensors="pt")
    else:
        batch = tokenizer.apply_chat_template(prompts, add_generation_prompt=True, padding=True, return_tensors="pt")

    model.generation_config = GenerationConfig(**settings)
    output = model.generate(**batch, tokenizer=tokenizer, return_dict_in_generate=True, output_scores=True)
    rows = output.sequences[:, batch["input_ids"].shape[1] :].tolist()
    scores = getattr(output, "sequences_scores", None)
    return {
        "prompts": prompts,
        "settings": settings,
        "rows": rows,
        "scores": None if scores is None else scores.tolist(),
    }
