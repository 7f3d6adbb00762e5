"""A tiny tied Llama and a tiny BERT in each of PyTorch's formats, and a training checkpoint that holds other objects."""

import argparse
from typing import Any

import numpy
import torch
import transformers
from common import folder, randomise, save_answers
from huggingface_hub import save_torch_state_dict

library: Any = transformers

SIZES = {"vocab_size": 31, "hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2, "num_attention_heads": 2}


def write(family: str, model: Any) -> None:
    randomise(model)
    tokens, state = torch.randint(31, (2, 5)), model.state_dict()
    output = model(tokens).logits if family == "llama" else model.bert(tokens).last_hidden_state
    paths = {name: folder(f"{family}/{name}") for name in ["zip", "legacy", "shards", "legacy_shards"]}
    for path in paths.values():
        model.config.save_pretrained(path)
        save_answers(path, tokens=tokens, output=output)
    torch.save(state, paths["zip"] / "pytorch_model.bin")
    torch.save(state, paths["legacy"] / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    for name in ["shards", "legacy_shards"]:
        save_torch_state_dict(state, paths[name], max_shard_size=2000, safe_serialization=False)
    for shard in paths["legacy_shards"].glob("*.bin"):
        torch.save(torch.load(shard), shard, _use_new_zipfile_serialization=False)

    for name, other in [("settings", argparse.Namespace(lr=0.1)), ("scalar", numpy.float64(0.5))]:
        path = folder(f"runs/{name}")
        model.config.save_pretrained(path)
        torch.save({"model": state, "other": other}, path / "last.pt")


def main() -> None:
    torch.manual_seed(0)
    write("llama", library.LlamaForCausalLM(library.LlamaConfig(**SIZES, tie_word_embeddings=True)).eval())
    write("bert", library.BertForPreTraining(library.BertConfig(**SIZES)).eval())


if __name__ == "__main__":
    main()
