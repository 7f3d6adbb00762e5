"""What AutoTokenizer makes of some texts, for the tokenizers of `tokenizer.py` and `published_tokenizer.py`."""

from typing import Any

from transformers import AutoTokenizer

TEXTS = [
    "The quick brown Fox , isn't lazy !",
    "  two  spaces\tand a tab\r\nin 2024,  12345 times ",
    "Naïve CAFÉ cafe\u0301 prices in 東京 rose by 3.5% 🙂",
    "a <s> b</s>c [MASK] <mask> <|endoftext|>d <new> <NEW>x<extra_id_1> <image>",
    "x",
    "",
]
SHORT = 9


def encoded(tokenizer: Any, texts: list[str], **options: Any) -> dict[str, Any]:
    result = tokenizer(*([text] for text in texts), return_offsets_mapping=True, **options)
    ids = result["input_ids"][0]
    offsets = [
        [0 if part is None else len(texts[part][:place].encode()) for place in places]
        for part, places in zip(result.sequence_ids(0), result["offset_mapping"][0], strict=True)
    ]
    return {
        "texts": texts,
        "max_length": options.get("max_length"),
        "ids": ids,
        "type_ids": result.get("token_type_ids", [[0] * len(ids)])[0],
        "offsets": offsets,
        "words": result.word_ids(0),
        "plain": tokenizer.encode(texts[0], add_special_tokens=False),
        "decoded": tokenizer.decode(ids, skip_special_tokens=True),
        "decoded_all": tokenizer.decode(ids),
    }


def answers(model: str) -> dict[str, Any]:
    tokenizer = AutoTokenizer.from_pretrained(model)
    inputs = [[text] for text in TEXTS] + [TEXTS[:2], TEXTS[1:3], [TEXTS[4], TEXTS[0]]]
    encodings = [encoded(tokenizer, texts) for texts in inputs]
    encodings += [encoded(tokenizer, texts, truncation=True, max_length=SHORT) for texts in inputs]
    special = {name: tokenizer.convert_tokens_to_ids(text) for name, text in tokenizer.special_tokens_map.items()}
    size, limit = len(tokenizer), tokenizer.model_max_length
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.convert_ids_to_tokens(0)
    batch = tokenizer(TEXTS[:5], padding=True)
    return {
        "model": model,
        "encodings": encodings,
        "special": special,
        "size": size,
        "max_length": limit if limit < 1e9 else None,
        "batch": {"texts": TEXTS[:5], "ids": batch["input_ids"], "mask": batch["attention_mask"]},
    }
