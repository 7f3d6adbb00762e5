"""Opens each language model in a folder, and writes its logits, or prints that its weights do not fit."""

import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from common import save_answers

library: Any = transformers

for path in Path(sys.argv[1]).iterdir():
    try:
        model = library.AutoModelForCausalLM.from_pretrained(path, experts_implementation="eager")
    except RuntimeError as error:
        if "ignore_mismatched_sizes" not in str(error):
            raise
        print(path.name, "has mismatched sizes")
    else:
        save_answers(path, logits=model(torch.tensor([[3, 1, 4]])).logits)
