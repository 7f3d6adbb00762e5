"""Reads op_db, which takes long to import, and applies the rules to its samples."""

import json
import random
import re
import warnings
import zlib
from collections import defaultdict
from typing import Any

import numpy
import torch
from torch.testing._internal.common_methods_invocations import op_db

from opinfo.answers import answers, case_of, encode, has_a_narrower_float, holds_in_f32, rounded_to_f32
from opinfo.rules import Rules, Sample
from opinfo.store import Generated, Settings

# PyTorch's internals, and its ops for sparse tensors or for types that dimwise lacks.
NOT_PUBLIC = re.compile(
    r"^_|^torch\.|^masked\.|^sparse\.|^jiterator|^native_|_backward$|^unsafe_|^resolve_|^resize_|^to_sparse$"
    r"|^hash_tensor$|_ex$|^(new_)?empty|^(alias|as_strided|diagonal|expand|narrow|permute|split_with_sizes|squeeze|t"
    r"|transpose|unbind|unfold|unsqueeze|view)_copy$|^(chalf|char|short)$"
)
KINDS = {"float": torch.float64, "complex": torch.complex128, "int": torch.int64, "bool": torch.bool}
# The runner chooses the device and what is tracked.
PLACEMENT = ("device", "layout", "pin_memory", "requires_grad")
LARGEST_SAMPLE = 200_000
# A quarter of the runner's, since another order of sums rounds otherwise.
F32_TOLERANCE = 5e-6


def variants_by_op() -> dict[str, list[Any]]:
    variants = defaultdict(list)
    for info in op_db:
        if not NOT_PUBLIC.search(info.name):
            # `unfold` is another op.
            name = info.name if info.name == "nn.functional.unfold" else info.name.removeprefix("nn.functional.")
            variants[name].append(info)
    return dict(variants)


VARIANTS = variants_by_op()


def draw(op: str, info: Any, kind: str, seed: int) -> list[Sample]:
    def listed(tracked: bool) -> list[Sample]:
        torch.manual_seed(seed)
        random.seed(seed)
        numpy.random.seed(seed)
        # Left to itself, op_db sets one fixed seed before each sample.
        drawn = info.sample_inputs("cpu", KINDS[kind], tracked, set_seed=False)
        return [Sample(op, info.variant_test_name, kind, [s.input, *s.args], dict(s.kwargs), info.op) for s in drawn]

    plain = listed(False)
    if not info.supports_autograd or kind in ("int", "bool"):
        return plain
    # Some samples are given only where gradients are asked for, and some only where they are not.
    tracked = listed(True)
    return tracked if len(tracked) >= len(plain) else tracked + plain


def add_case(made: Generated, sample: Sample, rules: Rules, settings: Settings, layout: int) -> None:
    sample.kwargs = {name: value for name, value in sample.kwargs.items() if name not in PLACEMENT}
    for rule in rules.listed:
        if rule.action == "rewrite" and rule.when(sample):
            rule.value(sample)
    if sum(x.numel() for x in sample.tensors()) > LARGEST_SAMPLE:
        raise ValueError(f"it has over {LARGEST_SAMPLE} elements, so a rule must cut it down")

    answer = next(iter(rules.values("reference", sample)), Sample.run)
    bounds = [rule(sample) for rule in rules.values("random", sample)]
    order, why = min([(2, ""), *rules.values("derivatives", sample)])
    if bounds:
        order, why = 0, "the result is random"
    found = answers(rounded_to_f32(sample) if settings.precision == "f32" else sample, answer, order)
    if settings.precision == "f32":
        if rules.values("f64_only", sample) or has_a_narrower_float(found):
            return made.skip("the call fixes a precision")
        if not bounds and not holds_in_f32(found, answer, F32_TOLERANCE):
            return made.skip("PyTorch itself is too far off in f32")

    case = case_of(found) | {"layout": layout} | ({"bounds": encode(bounds[0])} if bounds else {})
    made.cases.append(json.dumps(case, separators=(",", ":"), allow_nan=False))
    if len(found.grads) < 2 and any(x.requires_grad for x in sample.tensors()):
        reason = why if len(found.grads) == order else "PyTorch has none"
        reason = f"{'second gradients' if found.grads else 'gradients'}: {reason}"
        made.unchecked[reason] = made.unchecked.get(reason, 0) + 1


def add_variant(made: Generated, op: str, info: Any, rules: Rules, settings: Settings) -> None:
    supported = {dtype for variant in VARIANTS[op] for dtype in variant.supported_dtypes("cpu")}
    has_floats = bool(supported & {torch.float32, torch.float64, torch.complex128})
    for kind, dtype in KINDS.items():
        # `broadcast_shapes` takes no tensors, and is listed for f32 alone.
        if dtype not in info.supported_dtypes("cpu") and (op, kind) != ("broadcast_shapes", "float"):
            continue
        seed = zlib.crc32(f"{settings.seed} {op} {info.variant_test_name} {kind}".encode())
        samples, chance = draw(op, info, kind, seed), random.Random(seed)
        layouts = [chance.randrange(5) for _ in samples]
        kept = []
        for number, sample in enumerate(samples):
            if kind == "complex" and settings.real:
                made.skip("--real leaves out complex samples")
            elif kind in ("int", "bool") and has_floats and kind not in rules.values("takes"):
                made.skip(f"kinds never mix, and the op takes no {kind.title()} tensor")
            elif reasons := rules.values("skip", sample):
                made.skip(reasons[0])
            else:
                kept.append(number)
        chosen = sorted(chance.sample(kept, max(round(len(kept) * settings.share), min(len(kept), 1))))
        made.skip("not in the share", len(kept) - len(chosen))
        for number in chosen:
            torch.manual_seed(seed + number)
            try:
                add_case(made, samples[number], rules, settings, layouts[number])
            except Exception as error:  # noqa: BLE001 (it fails this op alone)
                place = f"{info.variant_test_name} {kind} sample {number}".strip()
                made.errors.append(f"{place} has no answer: {type(error).__name__}: {error}")


def generate(op: str, rules: Rules, settings: Settings) -> Generated:
    torch.set_default_dtype(torch.float64)
    made = Generated(left_out=next(iter(rules.of(op, "").values("leave_out")), None))
    with warnings.catch_warnings(action="ignore"):
        for info in VARIANTS[op] if made.left_out is None else []:
            try:
                add_variant(made, op, info, rules.of(op, info.variant_test_name), settings)
            except Exception as error:  # noqa: BLE001 (it fails this op alone)
                made.errors.append(f"drawing or choosing the samples failed: {type(error).__name__}: {error}")
    return made
