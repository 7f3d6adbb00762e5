"""whisper-tiny on a long recording and on German, and T5 and Flan-T5 on a padded batch."""

import json

import torch
from common import folder, save_answers
from published_whisper import record
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

STORY = (
    "My name is John, and I live in a small house near the river. Every morning I walk to the station, and take the "
    "train to the city. I work in a library, where I help people to find the books that they need. At noon I eat my "
    "lunch in the garden, and talk with my friends. In the evening I come home, and cook dinner for my family. After "
    "dinner we play games, or listen to music. On Sunday we visit my mother, who lives in the mountains. "
    "That is the end of my story. Thank you very much for listening."
)
TEXTS = ["translate English to German: The house is wonderful.", f"summarize: {STORY} {STORY}", "Is the sun a star?"]

record("long", "en-us", STORY, greedy={"return_timestamps": True}, beams={"return_timestamps": True, "num_beams": 2})
german = "Guten Morgen. Ich wohne in Berlin, und ich habe zwei Kinder."
record("german", "de", german, greedy={}, translated={"language": "de", "task": "translate", "num_beams": 3})

for name in ("google-t5/t5-small", "google/flan-t5-small"):
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name).eval()
    inputs, path = tokenizer(TEXTS, padding=True, return_tensors="pt"), folder(name)
    written = {beams: model.generate(**inputs, num_beams=beams, max_new_tokens=16) for beams in (1, 4)}
    texts = {beams: tokenizer.batch_decode(tokens, skip_special_tokens=True) for beams, tokens in written.items()}
    (path / "texts.json").write_text(json.dumps([TEXTS, texts]))
    with torch.no_grad():
        save_answers(path, tokens=written[1], logits=model(**inputs, decoder_input_ids=written[1]).logits)
