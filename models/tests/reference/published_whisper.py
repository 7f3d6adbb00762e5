"""What whisper-tiny makes of speech that espeak-ng reads out. The long recordings are left to the script that imports this."""

import subprocess
from typing import Any

import numpy as np
import torch
from common import folder, save_answers
from scipy.io import wavfile
from scipy.signal import resample_poly
from transformers import WhisperForConditionalGeneration, WhisperProcessor

processor: Any = WhisperProcessor.from_pretrained("openai/whisper-tiny")
model: Any = WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny").eval()


def record(case: str, voice: str, text: str, **searches: dict[str, Any]) -> None:
    """Writes espeak-ng's own file, at 22,050 Hz, and a copy at the model's rate, which transformers hears."""
    path = folder(case)
    subprocess.run(["espeak-ng", "-v", voice, "-s", "140", "-w", path / "spoken.wav", text], check=True)
    rate, spoken = wavfile.read(path / "spoken.wav")
    sound = resample_poly(spoken / 32768, 16_000, rate).astype(np.float32)
    wavfile.write(path / "heard.wav", 16_000, sound)

    padding = "longest" if len(sound) > 480_000 else "max_length"
    features = processor(
        sound, sampling_rate=16_000, truncation=False, padding=padding, return_tensors="pt"
    ).input_features
    answers = {"features": features[0]}
    for name, options in searches.items():
        with torch.no_grad():
            answers[name] = model.generate(features, **options)[0]
        (path / f"{name}.txt").write_text(processor.decode(answers[name], skip_special_tokens=True).strip())
    save_answers(path, **answers)


if __name__ == "__main__":
    record("english", "en-us", "We are going to the park. Thank you very much.", greedy={})
