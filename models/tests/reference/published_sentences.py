"""all-MiniLM-L6-v2's embeddings. Each text goes through alone, so no padding can touch them."""

import json

from common import folder, save_answers
from sentence_transformers import SentenceTransformer

TOO_LONG = "".join(f"item {number}, " for number in range(200))
TEXTS = ["A cat sleeps.", "", "Naïve CAFÉ prices in 東京 rose by 3.5% 🙂", TOO_LONG]

if __name__ == "__main__":
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    save_answers(folder(""), embeddings=model.encode(TEXTS, batch_size=1, convert_to_tensor=True))
    (folder("") / "texts.json").write_text(json.dumps(TEXTS))
