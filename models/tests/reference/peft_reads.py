"""Loads each adapter in a folder with PEFT, and answers the inputs that lie beside it."""

import sys
import warnings
from pathlib import Path

import torch
import transformers as hf
from common import save_answers
from peft import PeftConfig, PeftModel
from safetensors.torch import load_file

warnings.filterwarnings("error", message=".*(missing adapter keys|Unexpected keyword).*")
for path in Path(sys.argv[1]).iterdir():
    base = str(PeftConfig.from_pretrained(str(path)).base_model_name_or_path)
    architecture = getattr(hf, hf.AutoConfig.from_pretrained(base).architectures[0])
    model = PeftModel.from_pretrained(
        architecture.from_pretrained(base, dtype=torch.float32, attn_implementation="eager"), path
    )
    save_answers(path, logits=model(**load_file(path / "inputs.safetensors")).logits)
