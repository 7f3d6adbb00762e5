"""Converts each model in a folder's folders with llama.cpp's own converter, whose source `DIMWISE_LLAMA_CPP` holds."""

import importlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

source = Path(os.environ["DIMWISE_LLAMA_CPP"]) / "source"
sys.path[:0] = [str(source), str(source / "gguf-py")]
conversion: Any = importlib.import_module("conversion")
package: Any = importlib.import_module("gguf")

for case in Path(sys.argv[1]).iterdir():
    config = json.loads((case / "config.json").read_text())
    converter = conversion.get_model_class(config["architectures"][0])
    # It knows only published tokenizers, and cuts Gemma's embedding to the size of the one that it finds.
    converter.set_vocab = converter._set_vocab_none
    with tempfile.TemporaryDirectory() as name:
        copy = Path(shutil.copytree(case, name, dirs_exist_ok=True))
        vocabulary = {str(id): id for id in range(config["vocab_size"])}
        (copy / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}, "added_tokens": []}))
        converter(copy, package.LlamaFileType.ALL_F32, case / "answers" / "converted.gguf").write()
