"""Prints the types, bounds and signatures of rustdoc's JSON as Rust."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

Json = Any

STANDARD_CRATES = {"alloc", "core", "std"}


def variant(value: Json) -> tuple[str, Json]:
    """The tag and the contents of a serialised enum."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def angled(parts: Iterable[str]) -> str:
    text = ", ".join(parts)
    return f"<{text}>" if text else ""


@dataclass
class Renderer:
    """Names an item by its public name, by `CRATE::Name` if it is foreign, or by `_::Name` if users cannot name it."""

    crate: Json
    names: dict[int, str]
    tuple_sizes: list[int] = field(default_factory=list)
    """The size of each tuple that was printed."""

    def name(self, path: Json) -> str:
        if path["id"] in self.names:
            return self.names[path["id"]]
        home, *_, last = self.crate["paths"].get(str(path["id"]), {"path": ["dimwise", *path["path"].split("::")]})[
            "path"
        ]
        return last if home in STANDARD_CRATES else f"{'_' if home == 'dimwise' else home}::{last}"

    def path(self, path: Json) -> str:
        return self.name(path) + self.arguments(path["args"])

    def arguments(self, arguments: Json) -> str:
        match variant(arguments or "none"):
            case "angle_bracketed", inner:
                return angled([*map(self.argument, inner["args"]), *map(self.constraint, inner["constraints"])])
            case "parenthesized", inner:
                return f"({', '.join(map(self.type, inner['inputs']))}){self.output(inner['output'])}"
        return ""

    def argument(self, argument: Json) -> str:
        match variant(argument):
            case "type", inner:
                return self.type(inner)
            case "const" | "constant", inner:
                return inner["expr"]
            case _, lifetime:
                return lifetime or "_"

    def constraint(self, constraint: Json) -> str:
        kind, inner = variant(constraint["binding"])
        name = constraint["name"] + self.arguments(constraint["args"])
        return f"{name} = {self.argument(inner)}" if kind == "equality" else f"{name}: {self.bounds(inner)}"

    def type(self, value: Json) -> str:
        match variant(value):
            case "resolved_path", path:
                return self.path(path)
            case "generic" | "primitive", name:
                return name
            case "tuple", items:
                self.tuple_sizes.append(len(items))
                return f"({', '.join(map(self.type, items))}{',' if len(items) == 1 else ''})"
            case "slice", item:
                return f"[{self.type(item)}]"
            case "array", array:
                return f"[{self.type(array['type'])}; {array['len']}]"
            case "impl_trait", bounds:
                return f"impl {self.bounds(bounds)}"
            case "dyn_trait", inner:
                traits = [self.binder(poly) + self.path(poly["trait"]) for poly in inner["traits"]]
                return f"dyn {' + '.join([*traits, *filter(None, [inner['lifetime']])])}"
            case "borrowed_ref", inner:
                lifetime = f"{inner['lifetime']} " if inner["lifetime"] else ""
                return f"&{lifetime}{'mut ' if inner['is_mutable'] else ''}{self.type(inner['type'])}"
            case "raw_pointer", inner:
                return f"*{'mut' if inner['is_mutable'] else 'const'} {self.type(inner['type'])}"
            case "function_pointer", inner:
                inputs = ", ".join(self.type(given) for _, given in inner["sig"]["inputs"])
                return f"{self.binder(inner)}fn({inputs}){self.output(inner['sig']['output'])}"
            case "qualified_path", inner:
                owner, trait = self.type(inner["self_type"]), inner["trait"]
                owner = f"<{owner} as {self.path(trait)}>" if trait and trait["path"] else owner
                return f"{owner}::{inner['name']}{self.arguments(inner['args'])}"
        raise ValueError(f"a type of an unknown form: {value}")

    def output(self, output: Json) -> str:
        return f" -> {self.type(output)}" if output else ""

    def binder(self, owner: Json) -> str:
        return f"for{self.parameters(owner['generic_params'])} " if owner["generic_params"] else ""

    def bounds(self, bounds: list[Json]) -> str:
        return " + ".join(map(self.bound, bounds))

    def bounded(self, name: str, bounds: list[Json]) -> str:
        return f"{name}: {self.bounds(bounds)}" if bounds else name

    def bound(self, bound: Json) -> str:
        match variant(bound):
            case "trait_bound", inner:
                return f"{self.binder(inner)}{'?' if inner['modifier'] == 'maybe' else ''}{self.path(inner['trait'])}"
            case "use", captured:
                return f"use<{', '.join(variant(capture)[1] for capture in captured)}>"
            case _, lifetime:
                return lifetime

    def parameters(self, parameters: list[Json]) -> str:
        """Leaves out those that stand for an `impl Trait` argument."""
        written = [each for each in parameters if not variant(each["kind"])[1].get("is_synthetic")]
        return angled(map(self.parameter, written))

    def parameter(self, parameter: Json) -> str:
        name = parameter["name"]
        match variant(parameter["kind"]):
            case "type", inner:
                default = f" = {self.type(inner['default'])}" if inner["default"] else ""
                return self.bounded(name, inner["bounds"]) + default
            case "const", inner:
                default = f" = {inner['default']}" if inner["default"] else ""
                return f"const {name}: {self.type(inner['type'])}{default}"
            case _, inner:
                return f"{name}: {' + '.join(inner['outlives'])}" if inner["outlives"] else name

    def where(self, generics: Json) -> str:
        predicates = ", ".join(map(self.predicate, generics["where_predicates"]))
        return f" where {predicates}" if predicates else ""

    def predicate(self, predicate: Json) -> str:
        match variant(predicate):
            case "bound_predicate", inner:
                return self.binder(inner) + self.bounded(self.type(inner["type"]), inner["bounds"])
            case "lifetime_predicate", inner:
                return f"{inner['lifetime']}: {' + '.join(inner['outlives'])}"
        raise ValueError(f"a predicate of an unknown form: {predicate}")

    def function(self, name: str, function: Json) -> str:
        qualifiers = "".join(f"{word} " for word in ("const", "async", "unsafe") if function["header"][f"is_{word}"])
        generics, signature = function["generics"], function["sig"]
        inputs = ", ".join(self.input(*given) for given in signature["inputs"])
        head = f"{qualifiers}fn {name}{self.parameters(generics['params'])}"
        return f"{head}({inputs}){self.output(signature['output'])}{self.where(generics)}"

    def input(self, name: str, value: Json) -> str:
        text = self.type(value)
        return (
            text.replace("Self", "self") if name == "self" and text.endswith("Self") else f"{name.lstrip('_')}: {text}"
        )
