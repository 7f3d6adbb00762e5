"""Tiny ResNets, ViTs, DINOv2s and CLIPs, and pictures as transformers' processors prepare them."""

import json
import string
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from common import edit_json, folder, randomise, save_answers
from PIL import Image, ImageOps
from safetensors.torch import load_file, save_file

library: Any = transformers

# No two sizes are alike, so that none can stand in for another.
LAYERS: dict[str, Any] = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3, "layer_norm_eps": 1e-2}
PATCHES: dict[str, Any] = LAYERS | {"image_size": 20, "patch_size": 4}
VIT: dict[str, Any] = PATCHES | {"intermediate_size": 17}
RESNET: dict[str, Any] = {"embedding_size": 8, "hidden_sizes": [8, 20, 13], "depths": [2, 1, 3]}
TEXT: dict[str, Any] = LAYERS | {
    "hidden_size": 18,
    "num_hidden_layers": 3,
    "intermediate_size": 11,
    "vocab_size": 54,
    "max_position_embeddings": 16,
    "bos_token_id": 52,
}
CLASSIFIERS: dict[str, tuple[str, dict[str, Any]]] = {
    "resnet_bottleneck": ("ResNet", RESNET),
    "resnet_basic": ("ResNet", RESNET | {"layer_type": "basic", "hidden_act": "silu", "num_channels": 1}),
    "resnet_early": (
        "ResNet",
        RESNET | {"downsample_in_first_stage": True, "downsample_in_bottleneck": True, "hidden_act": "gelu"},
    ),
    "vit": ("ViT", VIT),
    "vit_odd": ("ViT", VIT | {"qkv_bias": False, "head_dim": 7, "hidden_act": "gelu_new", "num_channels": 2}),
    "dinov2": ("Dinov2", PATCHES | {"mlp_ratio": 3, "hidden_act": "relu", "drop_path_rate": 0.5}),
    "dinov2_swiglu": (
        "Dinov2",
        PATCHES | {"use_swiglu_ffn": True, "mlp_ratio": 5, "qkv_bias": False, "use_mask_token": False},
    ),
    "dinov2_registers": ("Dinov2WithRegisters", PATCHES | {"num_register_tokens": 3, "use_swiglu_ffn": True}),
    "dinov2_no_registers": ("Dinov2WithRegisters", PATCHES | {"num_register_tokens": 0}),
    "clip": ("CLIP", {"vision_config": VIT}),
}
SHORTER = {"size": {"shortest_edge": 24}, "crop_size": {"height": 20, "width": 20}}
PROCESSORS: dict[str, tuple[str, dict[str, Any]]] = {
    **{f"filter_{number}": ("ViT", {"size": [45, 21], "resample": number}) for number in range(6)},
    "vit_defaults": ("ViT", {}),
    "vit_number": ("ViT", {"size": 17, "image_mean": 0.3, "image_std": [0.1, 0.2, 0.4], "rescale_factor": 0.01}),
    "vit_raw": ("ViT", {"do_resize": False, "do_rescale": False, "do_normalize": False}),
    "clip_defaults": ("CLIP", {}),
    "clip_numbers": ("CLIP", {"size": 18, "crop_size": 15, "do_convert_rgb": False, "do_normalize": None}),
    "bit": ("Bit", SHORTER),
    "bit_uncropped": ("Bit", SHORTER | {"do_center_crop": False}),
    "bit_padded": ("Bit", {"size": {"height": 10, "width": 31}, "crop_size": {"height": 15, "width": 20}}),
    "bit_cropped": ("Bit", {"size": {"height": 20, "width": 28}, "crop_size": {"height": 9, "width": 11}}),
    "convnext": ("ConvNext", {"size": 21, "crop_pct": 0.9}),
    "convnext_defaults": ("ConvNext", {}),
}


def noise(*shape: int) -> torch.Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(1))


def saved(model: Any, case: str) -> Path:
    randomise(model)
    for name, buffer in model.named_buffers():
        if "running" in name:
            buffer.add_(0.3 * torch.rand_like(buffer))
    model.eval().save_pretrained(folder(case))
    return folder(case)


def classifier(case: str, family: str, settings: dict[str, Any]) -> None:
    config = getattr(library, f"{family}Config")(**settings, id2label=dict(enumerate("abcde")))
    model = getattr(library, f"{family}ForImageClassification")(config)
    path = saved(model, f"classifiers/{case}")
    colours = settings.get("num_channels", 3)
    pictures, others = noise(2, colours, 20, 20), noise(3, colours, 13, 37)
    logits = model(pictures).logits
    logits.square().sum().backward()
    gradients = {f"gradient.{name}": value.grad for name, value in model.named_parameters() if value.grad is not None}
    stretched = model(others, interpolate_pos_encoding=True).logits if family != "CLIP" else None
    extra = {"others": others, "other_logits": stretched} if stretched is not None else {}
    save_answers(path, pictures=pictures, logits=logits, **extra, **gradients)


def encoders() -> None:
    wide = VIT | {"image_size": [12, 30], "patch_size": [4, 6], "pooler_output_size": 7, "pooler_act": "relu"}
    for case, model, size in [
        ("resnet", library.ResNetModel(library.ResNetConfig(**RESNET)), (33, 70)),
        ("vit", library.ViTModel(library.ViTConfig(**wide)), (12, 30)),
        ("dinov2", library.Dinov2Model(library.Dinov2Config(**PATCHES)), (9, 30)),
        ("clip", library.CLIPVisionModel(library.CLIPVisionConfig(**VIT)), (9, 30)),
    ]:
        path, pictures = saved(model, f"encoders/{case}"), noise(2, 3, *size)
        output = model(pictures, interpolate_pos_encoding=case == "clip")
        save_answers(path, pictures=pictures, features=output.last_hidden_state, pooled=output.pooler_output.flatten(1))


def halves() -> None:
    """The answers are those of f32 arithmetic on the rounded weights."""
    for case in ("resnet_bottleneck", "vit", "dinov2_registers", "clip"):
        source, path = folder(f"classifiers/{case}"), folder(f"halves/{case}")
        model = library.AutoModelForImageClassification.from_pretrained(source).bfloat16()
        model.save_pretrained(path)
        save_answers(path, pictures=noise(2, 3, 20, 20), logits=model.float()(noise(2, 3, 20, 20)).logits)


def clips(picture: Image.Image) -> None:
    for case, end in [("new", 40), ("old", 2)]:
        config = library.CLIPConfig(text_config=TEXT | {"eos_token_id": end}, vision_config=VIT, projection_dim=7)
        model = library.CLIPModel(config)
        path, pictures = saved(model, f"clip/{case}"), noise(2, 3, 20, 20)
        tokens = torch.tensor([[5, 45, 2, 40, 40, 40], [5, 9, 53, 3, 8, 40], [5, 40, 53, 53, 0, 0]])
        output = model(input_ids=tokens, pixel_values=pictures)
        texts, images = model.get_text_features(tokens), model.get_image_features(pictures)
        embeddings = {"texts": texts.pooler_output, "images": images.pooler_output}
        save_answers(path, pictures=pictures, tokens=tokens, logits=output.logits_per_image, **embeddings)

    # The older files have the towers' settings twice, and store the positions' numbers.
    settings = json.loads((path / "config.json").read_text())
    stale = settings["text_config"] | {"hidden_act": "relu", "num_attention_heads": 2}
    edit_json(path / "config.json", text_config=stale, text_config_dict=TEXT | {"eos_token_id": 2})
    numbers = {"text_model.embeddings.position_ids": torch.arange(16)[None]}
    save_file(load_file(path / "model.safetensors") | numbers, path / "model.safetensors")

    letters = [*string.ascii_lowercase, *(f"{letter}</w>" for letter in string.ascii_lowercase)]
    vocab = {token: number for number, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    parts = {"tokenizer": library.CLIPTokenizer(vocab=vocab, merges=[])}
    parts["image_processor"] = library.CLIPImageProcessorPil(**SHORTER)
    library.CLIPProcessor(**parts).save_pretrained(path)
    pipeline = library.pipeline("zero-shot-image-classification", model=model, **parts)
    ranked = pipeline(picture, candidate_labels=["a cat", "Two dogs", "x"], hypothesis_template="{}")
    (path / "answers" / "ranked.json").write_text(json.dumps(ranked))


def pictures() -> dict[str, Image.Image]:
    """Each file, as Pillow reads it back and turns it upright."""
    levels, path = np.random.default_rng(0).integers(0, 256, (30, 47, 4), dtype=np.uint8), folder("pictures")
    colour, turned = Image.fromarray(levels[..., :3]), Image.Exif()
    turned[0x0112] = 6
    colour.save(path / "colour.png")
    colour.save(path / "turned.png", exif=turned)
    colour.convert("L").save(path / "grey.png")
    colour.quantize(16).save(path / "palette.png")
    Image.fromarray(levels).save(path / "alpha.png")
    Image.fromarray(levels[..., :2]).save(path / "grey_alpha.png")
    read = {file.name: ImageOps.exif_transpose(Image.open(file)) for file in path.glob("*.png")}
    # Pillow would clip these 16-bit levels, and not scale them.
    Image.fromarray(np.array(read["grey.png"]).astype(np.uint16) * 257).save(path / "deep.png")
    colour.save(path / "turned.jpeg", exif=turned)
    return read | {"deep.png": read["grey.png"]}


def processors(files: dict[str, Image.Image]) -> None:
    for case, (family, settings) in PROCESSORS.items():
        path = folder(f"processors/{case}")
        (path / "preprocessor_config.json").write_text(
            json.dumps(settings | {"image_processor_type": f"{family}ImageProcessor"})
        )
        processor = getattr(library, f"{family}ImageProcessorPil").from_pretrained(path)
        chosen = files if case in ("bit", "clip_numbers") else {"turned.png": files["turned.png"]}
        inputs = {name: file if processor.do_convert_rgb else file.convert("RGB") for name, file in chosen.items()}
        answers = {name: processor(file, return_tensors="pt").pixel_values.float() for name, file in inputs.items()}
        save_answers(path, **answers)


def pipelines(picture: Image.Image) -> None:
    for case, problem in [("vit", None), ("dinov2", "multi_label_classification"), ("resnet_basic", "regression")]:
        path, is_grey = folder(f"classifiers/{case}"), case == "resnet_basic"
        edit_json(path / "config.json", problem_type=problem)
        grey = {"image_mean": [0.4], "image_std": [0.2]} if is_grey else {}
        processor = library.ViTImageProcessorPil(size=20, **grey)
        processor.save_pretrained(path)
        model = library.AutoModelForImageClassification.from_pretrained(path)
        pipeline = library.pipeline("image-classification", model=model, image_processor=processor)
        # The pipeline would make a grey picture RGB again.
        ranked = pipeline(np.array(picture.convert("L"))[None]) if is_grey else pipeline(picture)
        (path / "answers" / "ranked.json").write_text(json.dumps(ranked))


def main() -> None:
    torch.manual_seed(0)
    for case, (family, settings) in CLASSIFIERS.items():
        classifier(case, family, settings)
    files = pictures()
    with torch.no_grad():
        encoders()
        halves()
        clips(files["colour.png"])
        processors(files)
        pipelines(files["colour.png"])


if __name__ == "__main__":
    main()
