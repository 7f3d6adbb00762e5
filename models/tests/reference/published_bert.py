"""Published BERTs' answers."""

import json
from typing import Any

import torch
import transformers
from common import folder, save_answers

library: Any = transformers

TEXTS = ["Zoë Müller flew from New York City to Kraków for Siemens.", "A dull, joyless film.", "Berlin has 3.5m people"]
QUESTION = "How many people live in Berlin?"


def main() -> None:
    (folder("") / "texts.json").write_text(json.dumps(TEXTS))
    for model, head, given in [
        ("cross-encoder/ms-marco-MiniLM-L6-v2", "AutoModelForSequenceClassification", [[QUESTION] * 3, TEXTS]),
        ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "AutoModelForSequenceClassification", [TEXTS]),
        ("FacebookAI/roberta-base", "AutoModel", [TEXTS]),
    ]:
        batch = library.AutoTokenizer.from_pretrained(model)(*given, padding=True, return_tensors="pt")
        save_answers(folder(model), output=getattr(library, head).from_pretrained(model)(**batch)[0])

    found = library.pipeline("ner", "dslim/bert-base-NER", aggregation_strategy="first")(TEXTS[0])
    entities = [[TEXTS[0][it["start"] : it["end"]], it["entity_group"], float(it["score"])] for it in found]
    (folder("") / "entities.json").write_text(json.dumps(entities))


if __name__ == "__main__":
    with torch.no_grad():
        main()
