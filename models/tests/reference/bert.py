"""Tiny BERTs, RoBERTas and DistilBERTs with each head, and what transformers' pipelines make of them."""

import json
import string
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from common import edit_json, folder, randomise, save_answers
from safetensors.torch import load_file, save_file

library: Any = transformers

SHARED: dict[str, Any] = {"vocab_size": 61, "max_position_embeddings": 40, "id2label": dict(enumerate("abc"))}
BERT: dict[str, Any] = SHARED | {
    "hidden_size": 12,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "intermediate_size": 17,
    "layer_norm_eps": 1e-2,
}
DISTILBERT: dict[str, Any] = SHARED | {"dim": 12, "n_layers": 3, "n_heads": 2, "hidden_dim": 17}
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "bert": ("Bert", BERT),
    "bert_odd": ("Bert", BERT | {"hidden_act": "gelu_new", "type_vocab_size": 3, "pad_token_id": None}),
    "roberta": ("Roberta", BERT | {"type_vocab_size": 1}),
    "xlm_roberta": ("XLMRoberta", BERT | {"pad_token_id": 3, "hidden_act": "relu"}),
    "distilbert": ("DistilBert", DISTILBERT),
    "distilbert_odd": ("DistilBert", DISTILBERT | {"activation": "relu", "sinusoidal_pos_embds": True}),
}
HEADS = {
    "encoders": "Model",
    "pretrained": "ForMaskedLM",
    "classifiers": "ForSequenceClassification",
    "taggers": "ForTokenClassification",
}
TEXTS = ["a cat", "Zoë met Bo, at noon.", "x " * 50]


def inputs(config: Any) -> dict[str, torch.Tensor]:
    """One row is padded on the right, and one on the left."""
    mask = torch.tensor([[1, 1, 1, 1, 1, 1, 1], [1, 1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 1, 1, 1]])
    ids = torch.randint(4, config.vocab_size, mask.shape).where(mask == 1, config.pad_token_id or 0)
    segments = torch.randint(getattr(config, "type_vocab_size", 1), mask.shape)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": segments}


def saved(case: str, head: str, family: str, settings: dict[str, Any]) -> tuple[Any, Path]:
    model = getattr(library, family + head)(getattr(library, f"{family}Config")(**settings)).eval()
    randomise(model)
    model.save_pretrained(folder(case))
    return model, folder(case)


def answer(model: Any, path: Path) -> None:
    given = inputs(model.config)
    output = model.base_model(**given)
    answers = {"features": output.last_hidden_state}
    if (pooled := getattr(output, "pooler_output", None)) is not None:
        answers["pooled"] = pooled
    if hasattr(model, "classifier"):
        answers["logits"] = model(**given).logits
        answers["logits"].square().sum().backward()
        answers |= {f"gradient.{name}": value.grad for name, value in model.named_parameters()}
    save_answers(path, **given, **answers)


def old_checkpoint() -> None:
    """It has the norms' first names, stored buffers and both heads of pretraining."""
    model, path = saved("pretrained/old", "ForPreTraining", "Bert", BERT)
    weights = load_file(path / "model.safetensors") | {"bert.embeddings.position_ids": torch.arange(40)[None]}
    old = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): it for name, it in weights.items()
    }
    save_file(old, path / "model.safetensors")
    answer(model, path)


def half() -> None:
    """The answers are those of f32 arithmetic on the rounded weights."""
    model, path = saved("encoders/half", "Model", "Bert", BERT)
    model.half().save_pretrained(path)
    answer(model.float(), path)


def adapters() -> None:
    for case, targets in [("bert", ["query", "output.dense"]), ("roberta", ["value"]), ("distilbert", ["q_lin"])]:
        base = library.AutoModelForSequenceClassification.from_pretrained(folder(f"classifiers/{case}"))
        model = peft.get_peft_model(base, peft.LoraConfig(task_type="SEQ_CLS", r=2, target_modules=targets)).eval()
        randomise(torch.nn.ParameterList(value for value in model.parameters() if value.requires_grad))
        path, given = folder(f"adapters/{case}"), inputs(base.config)
        model.save_pretrained(str(path))
        save_answers(path, **given, logits=model(**given).logits)


def pipelines() -> None:
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ",", ".", *string.ascii_lowercase]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    tokenizer = library.BertTokenizer(vocab={piece: id for id, piece in enumerate(pieces)}, model_max_length=32)
    problems: dict[str, dict[str, Any]] = {
        "single": {},
        "multi": {"problem_type": "multi_label_classification"},
        "regression": {"problem_type": "regression"},
        "one": {"id2label": {0: "relevant"}},
    }
    for case, settings in problems.items():
        model, path = saved(f"pipelines/{case}", "ForSequenceClassification", "Bert", BERT | settings)
        tokenizer.save_pretrained(path)
        pipeline = library.pipeline("text-classification", model=model, tokenizer=tokenizer, truncation=True)
        given = [*TEXTS, {"text": TEXTS[1], "text_pair": TEXTS[2]}]
        (path / "ranked.json").write_text(json.dumps([pipeline(text, top_k=None) for text in given]))
    # transformers leaves out the names of two labels, if they are its own.
    model, path = saved("pipelines/unnamed", "ForSequenceClassification", "Bert", BERT | {"id2label": None})
    edit_json(path / "config.json", remove=("id2label", "label2id"))

    labels = {"id2label": dict(enumerate(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]))}
    model, path = saved("pipelines/tagger", "ForTokenClassification", "Bert", BERT | labels)
    tokenizer.save_pretrained(path)
    found = library.pipeline("ner", model=model, tokenizer=tokenizer, aggregation_strategy="first")(TEXTS[1])
    entities = [[TEXTS[1][it["start"] : it["end"]], it["entity_group"], float(it["score"])] for it in found]
    (path / "entities.json").write_text(json.dumps(entities))


def main() -> None:
    torch.manual_seed(0)
    for case, (family, settings) in CASES.items():
        for group, head in HEADS.items():
            answer(*saved(f"{group}/{case}", head, family, settings))
    old_checkpoint()
    half()
    adapters()
    pipelines()


if __name__ == "__main__":
    main()
