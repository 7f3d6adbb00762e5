"""Published tokenizers: with and without a tokenizer.json, and of each kind of vocabulary."""

import json

from common import folder
from tokenizer_answers import answers

MODELS = [
    "dslim/bert-base-NER",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "sentence-transformers/all-MiniLM-L6-v2",
    "FacebookAI/roberta-base",
    "distilbert/distilgpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-t5/t5-small",
    "openai/whisper-tiny",
]

(folder("") / "answers.json").write_text(json.dumps([answers(model) for model in MODELS]))
