"""Small tokenizers in each form that they are published in, whose files disagree wherever transformers lets them."""

import json
from typing import Any

from common import folder
from tokenizer_answers import TEXTS, answers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

CORPUS = [*TEXTS[:3], *(text.lower() for text in TEXTS[:3])] * 3
BYTES = pre_tokenizers.ByteLevel.alphabet()


def trained(model: Any, splitter: Any, trainer: Any) -> Any:
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = splitter
    tokenizer.train_from_iterator(CORPUS, trainer)
    return tokenizer


def trainer(kind: Any, size: int, special: str, **options: Any) -> Any:
    return kind(vocab_size=size, special_tokens=special.split(), show_progress=False, **options)


def vocabularies() -> dict[str, Any]:
    words = trained(
        models.WordPiece(unk_token="[UNK]"),
        pre_tokenizers.Whitespace(),
        trainer(trainers.WordPieceTrainer, 150, "[PAD] [UNK] [CLS] [SEP] [MASK]"),
    )
    words.normalizer = normalizers.Lowercase()
    words.enable_truncation(5, direction="left")
    words.enable_padding(direction="left", length=40)

    special = "<s> <pad> </s> <unk> <|endoftext|> <|startoftranscript|> <|notimestamps|>"
    pairs = trained(
        models.BPE(),
        pre_tokenizers.ByteLevel(add_prefix_space=True),
        trainer(trainers.BpeTrainer, 330, special, initial_alphabet=BYTES),
    )
    pairs.decoder = decoders.ByteLevel()
    pairs.post_processor = processors.ByteLevel(trim_offsets=False)

    endings = trained(
        models.BPE(end_of_word_suffix="</w>"),
        pre_tokenizers.Sequence([pre_tokenizers.Whitespace(), pre_tokenizers.ByteLevel(add_prefix_space=False)]),
        trainer(trainers.BpeTrainer, 330, "<|startoftext|> <|endoftext|>", end_of_word_suffix="</w>"),
    )

    special = "<unk> <s> </s> " + " ".join(f"<0x{byte:02X}>" for byte in range(256))
    marked = trained(models.BPE(), pre_tokenizers.Metaspace(), trainer(trainers.BpeTrainer, 370, special))
    file = json.loads(marked.to_str())
    file["added_tokens"] = file["added_tokens"][:3]
    marked = Tokenizer.from_str(json.dumps(file))
    marked.post_processor = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)])

    pieces = trained(
        models.Unigram(),
        pre_tokenizers.Metaspace(),
        trainer(trainers.UnigramTrainer, 80, "<pad> </s> <unk> <s>", unk_token="<unk>"),
    )
    return {"words": words, "pairs": pairs, "endings": endings, "marked": marked, "pieces": pieces}


def token(content: str, **flags: bool) -> dict[str, Any]:
    return {"content": content, "lstrip": False, "normalized": False, "rstrip": False, "single_word": False} | flags


NEW = {"9001": token("<new>", normalized=True, special=False), "9000": token("<mask>", lstrip=True, special=True)}
OLD = {"eos_token": token("</s>", rstrip=True), "pad_token": "<pad>", "additional_special_tokens": ["<new>"]}

# The vocabulary, with a star if there is no tokenizer.json, the model_type, tokenizer_config.json, and other files.
CASES: list[tuple[str, str | None, dict[str, Any], dict[str, Any]]] = [
    ("words", "bert", {}, {}),
    ("words", "bert", {"do_lower_case": False, "model_max_length": 512, "padding_side": "right"}, {}),
    ("words", "bert", {"strip_accents": False, "tokenize_chinese_chars": False, "added_tokens_decoder": NEW}, {}),
    ("words", "bert", {"tokenizer_class": "PreTrainedTokenizerFast", "clean_up_tokenization_spaces": True}, {}),
    ("words", "distilbert", {"tokenizer_class": "DistilBertTokenizerFast", "clean_up_tokenization_spaces": True}, {}),
    ("words", "mpnet", {}, {}),
    ("words*", "bert", {"do_lower_case": False, "max_len": 128}, {"added_tokens": {"<new>": 9001, "<NEW>": 9000}}),
    ("words*", None, {"tokenizer_class": "BertTokenizer", "split_special_tokens": True}, {}),
    ("pairs", "gpt2", {}, {}),
    ("pairs", "gpt2", {"add_bos_token": True, "add_prefix_space": True, "truncation_side": "left"}, {}),
    ("pairs", "gpt2", {"eos_token": "<s>"}, {"special_tokens_map": OLD}),
    ("pairs", "gpt2", {"added_tokens_decoder": NEW, "image_token": "<image>"}, {"special_tokens_map": OLD}),
    ("pairs*", "gpt2", {"add_bos_token": True, "add_eos_token": True, "padding_side": "left"}, {}),
    ("pairs", "roberta", {"added_tokens_decoder": NEW}, {}),
    ("pairs*", "roberta", {"add_prefix_space": True, "trim_offsets": False}, {}),
    ("pairs", "qwen2", {"tokenizer_class": "LlamaTokenizerFast", "extra_special_tokens": ["<new>"]}, {}),
    ("pairs", "qwen2", {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": None}, {}),
    ("pairs", "qwen3", {"extra_special_tokens": {"image_token": "<image>"}, "unk_token": None}, {}),
    ("pairs", "gpt_neox", {}, {}),
    ("pairs", "llama", {"tokenizer_class": "GPT2Tokenizer", "clean_up_tokenization_spaces": True}, {}),
    ("pairs", "llama", {"tokenizer_class": "LlamaTokenizer", "bos_token": {"__type": "AddedToken"} | token("<s>")}, {}),
    ("pairs", "llama", {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}, {}),
    ("pairs*", "whisper", {}, {}),
    ("endings", "clip", {}, {}),
    ("endings*", "clip", {"pad_token": "!"}, {}),
    ("marked", "llama", {"tokenizer_class": "LlamaTokenizer", "add_bos_token": False}, {}),
    ("marked", "llama", {"tokenizer_class": "LlamaTokenizer", "legacy": True}, {}),
    ("marked", "llama", {"tokenizer_class": "LlamaTokenizer", "add_prefix_space": False}, {}),
    ("marked", "mistral", {"tokenizer_class": "LlamaTokenizer", "add_prefix_space": False}, {}),
    ("marked", "gemma", {}, {}),
    ("pieces", "t5", {"extra_ids": 3}, {}),
    ("pieces", "xlm-roberta", {}, {}),
    ("pieces", "xlm-roberta", {"add_prefix_space": False}, {}),
]

made, results = vocabularies(), []
for number, (vocabulary, model_type, settings, others) in enumerate(CASES):
    path = folder(f"{number}-{model_type}")
    if vocabulary.endswith("*"):
        made[vocabulary[:-1]].model.save(str(path))
    else:
        made[vocabulary].save(str(path / "tokenizer.json"))
    config = {"config": {"model_type": model_type}} if model_type else {}
    for name, content in ({"tokenizer_config": settings} | config | others).items():
        (path / f"{name}.json").write_text(json.dumps(content))
    results.append(answers(str(path)))
(folder("") / "answers.json").write_text(json.dumps(results))
