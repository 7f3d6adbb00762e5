"""A tiny random Whisper with a window of one second, and what transformers writes down under each generation config."""

import json
from typing import Any

import torch
from common import edit_json, folder, randomise, save_answers
from transformers import WhisperConfig, WhisperFeatureExtractor, WhisperForConditionalGeneration, WhisperTokenizer

TEXT = [*"abcdefghijklmnopqrs", "Ġ"]
SPECIAL = ["endoftext", "startoftranscript", "en", "fr", "de", "translate", "transcribe", "notimestamps"]
END, START, EN, FR, DE, TRANSLATE, TRANSCRIBE, NO_TIMESTAMPS = range(len(TEXT), len(TEXT) + len(SPECIAL))
IDS = {"eos_token_id": END, "bos_token_id": END, "pad_token_id": END, "decoder_start_token_id": START}
MULTILINGUAL = {
    "is_multilingual": True,
    "lang_to_id": {"<|en|>": EN, "<|fr|>": FR, "<|de|>": DE},
    "task_to_id": {"transcribe": TRANSCRIBE, "translate": TRANSLATE},
    "forced_decoder_ids": [[1, None], [2, TRANSCRIBE]],
}

torch.manual_seed(0)
vocabulary = {token: at for at, token in enumerate(TEXT + [f"<|{name}|>" for name in SPECIAL])}
tokenizer = WhisperTokenizer(vocab=vocabulary, merges=[], extra_special_tokens=list(vocabulary)[END:])
front_end = WhisperFeatureExtractor(feature_size=6, chunk_length=1, n_fft=256, hop_length=400, padding_value=0.01)
sizes = {"d_model": 16, "num_mel_bins": 6, "max_source_positions": 20, "max_target_positions": 64}
for side in ("encoder", "decoder"):
    sizes |= {f"{side}_layers": 1, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 8}
config = WhisperConfig(vocab_size=NO_TIMESTAMPS + 22, tie_word_embeddings=False, init_std=0.5, **sizes, **IDS)
original = WhisperForConditionalGeneration(config)
randomise(original)

time = torch.arange(53_000) / 16_000
sound = torch.sin(9000 * time * (1 + time)) * torch.sin(7 * time) + 0.01 * torch.randn(len(time))
clips = [sound[:16_000], sound[30_000:41_000] / 50, sound]


def write(case: str, model_settings: Any = (), **settings: Any) -> None:
    path = folder(case)
    for part in (original, tokenizer, front_end):
        part.save_pretrained(path)
    edit_json(path / "config.json", **dict(model_settings))
    suppressed = {"suppress_tokens": [3, *range(START, NO_TIMESTAMPS)], "begin_suppress_tokens": [19, END]}
    shared = {"max_length": 64, "no_timestamps_token_id": NO_TIMESTAMPS, "max_initial_timestamp_index": 3}
    (path / "generation_config.json").write_text(json.dumps(IDS | suppressed | shared | settings))

    model, answers = WhisperForConditionalGeneration.from_pretrained(path).eval(), {}
    for place, clip in enumerate(clips):
        padding = "longest" if len(clip) > 16_000 else "max_length"
        heard = front_end(clip.numpy(), sampling_rate=16_000, truncation=False, padding=padding, return_tensors="pt")
        # Without timestamps, transformers still seeks by any that a random model happens to write.
        is_timed = place == 2 or settings.get("return_timestamps", False)
        options = {"return_segments": True} if is_timed else {"force_unique_generate_call": True}
        written = model.generate(heard.input_features, **options)
        tokens = written["sequences"] if is_timed else written
        answers |= {f"clip{place}": clip, f"features{place}": heard.input_features[0], f"tokens{place}": tokens[0]}
    save_answers(path, **answers)


write("detected", **MULTILINGUAL)
write("timed", **MULTILINGUAL, return_timestamps=True)
write("beams", **MULTILINGUAL, num_beams=3)
write("french", **MULTILINGUAL, language="French")
write("translated", **MULTILINGUAL, task="translate")
write("forced", **MULTILINGUAL | {"forced_decoder_ids": [[1, DE], [2, TRANSLATE], [3, NO_TIMESTAMPS]]})
write("forced_by_the_model", {"forced_decoder_ids": [[1, FR]]}, **MULTILINGUAL | {"forced_decoder_ids": None})
write("english", is_multilingual=False, forced_decoder_ids=[[1, NO_TIMESTAMPS]])
