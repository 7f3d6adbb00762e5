"""Small tokenizers of the kinds that GGUF files have: SentencePiece's, and byte pairs by `tokenizer.ggml.pre`."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import gguf
from tokenizer_answers import TEXTS
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

package: Any = gguf

# A few rows of the embedding have no token.
VOCAB, TRAINED = 416, 400
SPECIAL = ["<unk>", "<s>", "</s>", "<|endoftext|>"]
ADDED = "<new>"
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
LLAMA3_WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
SENTENCE_PIECES = ("first", "prefixed", "gemma")
# These build their own steps around the vocabulary.
CLASSES = {"first": "LlamaTokenizer", "gemma": "GemmaTokenizer", "qwen2": "Qwen2Tokenizer", "gpt-2": "GPT2Tokenizer"}


@cache
def vocabulary(has_scores: bool) -> tuple[list[str], list[tuple[str, str]]]:
    """Its tokens cross the borders of words, so that it matters where a text is split."""
    tokenizer: Any = Tokenizer(models.BPE())
    if has_scores:
        tokenizer.normalizer = normalizers.Replace(" ", "▁")
        options: dict[str, Any] = {"special_tokens": SPECIAL + BYTES}
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        options = {"special_tokens": SPECIAL, "initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}
    trainer: Any = trainers.BpeTrainer
    corpus = [*TEXTS[:2], "prices rose", " 2024 12345   ", "n't 345"] * 2
    tokenizer.train_from_iterator(corpus, trainer(vocab_size=TRAINED, show_progress=False, **options))
    model = json.loads(tokenizer.to_str())["model"]
    tokens = sorted(model["vocab"], key=model["vocab"].get)
    if not has_scores:
        return tokens, [(left, right) for left, right in model["merges"]]
    splits = [(token[:at], token[at:]) for token in tokens[len(SPECIAL + BYTES) :] for at in range(len(token), 0, -1)]
    return tokens, [(left, right) for left, right in splits if left in tokens and right in tokens]


def adds_bos(kind: str) -> bool:
    return kind in (*SENTENCE_PIECES, "llama-bpe")


def save_tokenizer(path: Path, kind: str) -> None:
    tokens, merges = vocabulary(kind in SENTENCE_PIECES)
    ids = {token: id for id, token in enumerate(tokens)}
    tokenizer: Any
    if kind in SENTENCE_PIECES:
        tokenizer = Tokenizer(models.BPE(ids, merges, unk_token="<unk>", byte_fallback=True, fuse_unk=True))
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
        steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
        tokenizer.decoder = decoders.Sequence(steps)
    else:
        tokenizer = Tokenizer(models.BPE(ids, merges, ignore_merges=kind == "llama-bpe"))
        is_smol = kind == "smollm"
        first = pre_tokenizers.Digits(True) if is_smol else pre_tokenizers.Split(Regex(LLAMA3_WORDS), "isolated")
        last = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=is_smol)
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([first, last])
        tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.add_tokens([AddedToken(ADDED, normalized=False)])
    if adds_bos(kind):
        tokenizer.post_processor = processors.TemplateProcessing("<s> $A", "<s> $A <s> $B", [("<s>", 1)])
    tokenizer.save(str(path / "tokenizer.json"))
    named = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "pad_token": "</s>", "mask_token": None}
    settings = named | {"tokenizer_class": CLASSES.get(kind, "PreTrainedTokenizerFast")}
    (path / "tokenizer_config.json").write_text(json.dumps(settings))


def write_tokenizer(writer: Any, kind: str) -> None:
    tokens, merges = vocabulary(kind in SENTENCE_PIECES)
    unused = [f"[PAD{id}]" for id in range(len(tokens) + 1, VOCAB)]
    types = package.TokenType
    kinds = dict.fromkeys(SPECIAL, types.CONTROL) | dict.fromkeys(unused, types.UNUSED) | {ADDED: types.USER_DEFINED}
    tokens = [*tokens, ADDED, *unused]
    if kind in SENTENCE_PIECES:
        kinds |= dict.fromkeys(BYTES, types.BYTE) | {"<unk>": types.UNKNOWN}
        writer.add_tokenizer_model("llama")
        writer.add_token_scores([-float(id) for id in range(VOCAB)])
        writer.add_add_space_prefix(kind != "gemma")
        if kind == "first":
            writer.add_string("tokenizer.ggml.metaspace.prepend_scheme", kind)
    else:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(kind)
        writer.add_token_merges([" ".join(merge) for merge in merges])
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, types.NORMAL) for token in tokens])
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
