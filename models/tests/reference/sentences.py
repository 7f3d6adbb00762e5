"""Tiny models of sentence-transformers, in the layout that it writes and in its older one."""

import json
import shutil
import string
from pathlib import Path
from typing import Any

import torch
import transformers
from common import edit_json, folder, randomise, save_answers
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer import modules

library: Any = transformers

TEXTS = ["a cat", "", "Bo met Al [SEP] at noon", "x " * 50, " hi "]
MODES = ("lasttoken", "weightedmean", "cls", "mean_sqrt_len_tokens", "max", "mean")
PROMPTS = {"query": "find ", "topic": "On ab"}


def encoder(case: str, head: str) -> str:
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_letters]
    pieces += [f"##{letter}" for letter in string.ascii_letters]
    vocab = {piece: id for id, piece in enumerate(pieces)}
    library.BertTokenizer(vocab=vocab, do_lower_case=False).save_pretrained(folder(case))
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 3, "intermediate_size": 17}
    model = getattr(library, head)(library.BertConfig(vocab_size=len(vocab), max_position_embeddings=30, **sizes))
    randomise(model)
    model.save_pretrained(folder(case))
    return str(folder(case))


def answer(path: Path) -> None:
    model = SentenceTransformer(str(path), device="cpu")
    plain, queries = (encode(TEXTS, convert_to_tensor=True) for encode in (model.encode, model.encode_query))
    own = model.encode(TEXTS, prompt="so ", convert_to_tensor=True)
    save_answers(path, plain=plain, queries=queries, own=own, similarities=model.similarity(plain, queries[:2]))


def current(case: str, base: str, *steps: Any, **settings: Any) -> None:
    model = SentenceTransformer(modules=[modules.Transformer(base), *steps], device="cpu", **settings)
    for step in steps:
        randomise(step)
    model.max_seq_length = 20
    model.save(str(folder(f"embedders/{case}")), create_model_card=False)
    answer(folder(f"embedders/{case}"))


def older(case: str, base: str, flags: dict[str, bool]) -> None:
    path = folder(f"embedders/{case}")
    shutil.copytree(base, path / "0_Transformer")
    settings = {"max_seq_length": 16, "do_lower_case": True}
    (path / "0_Transformer" / "sentence_distilbert_config.json").write_text(json.dumps(settings))
    (path / "1_Pooling").mkdir()
    (path / "1_Pooling" / "config.json").write_text(json.dumps({"word_embedding_dimension": 12} | flags))
    listed = [
        {"idx": place, "name": str(place), "path": f"{place}_{name}", "type": f"sentence_transformers.models.{name}"}
        for place, name in enumerate(["Transformer", "Pooling", "Normalize"])
    ]
    (path / "modules.json").write_text(json.dumps(listed))
    answer(path)


def cross_encoder() -> None:
    path = Path(encoder("cross_encoder", "BertForSequenceClassification"))
    edit_json(path / "config.json", sbert_ce_default_activation_function="torch.nn.modules.activation.Sigmoid")
    model = CrossEncoder(str(path), device="cpu")
    model.save(str(folder("saved_cross_encoder")), create_model_card=False)
    for case in (path, folder("saved_cross_encoder")):
        save_answers(case, scores=model.predict([("a cat", text) for text in TEXTS[2:]], convert_to_tensor=True))


def main() -> None:
    torch.manual_seed(0)
    base = encoder("embedders/bare", "BertModel")
    current("all_modes", base, modules.Pooling(12, MODES), prompts=PROMPTS, similarity_fn_name="dot")
    unprompted = modules.Pooling(12, MODES, include_prompt=False)
    current("prompted", base, unprompted, prompts=PROMPTS, default_prompt_name="topic", similarity_fn_name="manhattan")
    steps = [
        modules.Pooling(12, "cls"),
        modules.Dense(12, 9),
        modules.Dense(9, 9, bias=False, activation_function=torch.nn.GELU(), use_residual=True),
        modules.Dropout(0.5),
        modules.LayerNorm(9),
        modules.Dense(9, 7, activation_function=torch.nn.Identity(), use_residual=True),
        modules.Normalize(),
    ]
    current("dense", base, *steps, truncate_dim=5, similarity_fn_name="euclidean")
    older("older", base, {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True})
    older("older_unflagged", base, {"pooling_mode_max_tokens": False})
    answer(Path(base))
    cross_encoder()


if __name__ == "__main__":
    main()
