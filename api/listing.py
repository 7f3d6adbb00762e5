"""Turns rustdoc's JSON into the listing: each public declaration, with its members."""

import re
from collections import defaultdict, deque

from render import Json, Renderer, variant

Listing = dict[str, set[str]]

FORMAT_VERSION = 57
UNSTABLE_TRAITS = {"Freeze", "StructuralPartialEq", "UnsafeUnpin"}
AUTO_TRAITS = {"RefUnwindSafe", "Send", "Sync", "Unpin", "UnwindSafe"}
LARGEST_LISTED_TUPLE = 2
"""Macros write the impls for all sizes of tuple, so the small ones stand for the others."""


def listing_of(crate: Json) -> Listing:
    if crate["format_version"] != FORMAT_VERSION:
        raise SystemExit(f"rustdoc wrote format {crate['format_version']}, and api/ reads format {FORMAT_VERSION}")
    return Lister(crate).listing


class Lister:
    def __init__(self, crate: Json) -> None:
        self.crate = crate
        self.listing: Listing = defaultdict(set)
        self.paths: dict[int, str] = {}
        self.walk_modules()
        self.show = Renderer(crate, self.names())
        self.headers = {item: self.declare(self.item(item)) for item in self.paths if str(item) in crate["index"]}
        for item in crate["index"].values():
            if "impl" in item["inner"]:
                self.implement(item["inner"]["impl"])

    def item(self, item: int) -> Json:
        return self.crate["index"][str(item)]

    def walk_modules(self) -> None:
        """Finds what each module exports. An item's home is its first path, breadth first, outside the prelude."""
        exports = []
        modules = deque([("dimwise", self.item(self.crate["root"]))])
        while modules:
            path, module = modules.popleft()
            self.listing[f"mod {path}"] = set()
            for item in map(self.item, module["inner"]["module"]["items"]):
                for name, target in self.exported_by(item):
                    child = self.crate["index"].get(str(target), {"inner": {}})["inner"].get("module")
                    if not child:
                        exports.append((path, name, target))
                    elif not child["is_stripped"]:
                        modules.append((f"{path}::{name}", self.item(target)))
        for path, name, target in sorted(exports, key=lambda export: export[0].endswith("prelude")):
            home = self.paths.setdefault(target, f"{path}::{name}")
            if str(target) not in self.crate["index"]:
                foreign = self.crate["paths"][str(target)]
                self.listing[f"mod {path}"].add(f"use {foreign['kind']} {foreign['path'][0]}::{name}")
            elif home != f"{path}::{name}":
                self.listing[f"mod {path}"].add(f"use {home}" + ("" if home.endswith(f"::{name}") else f" as {name}"))

    def exported_by(self, item: Json) -> list[tuple[str, int]]:
        kind, inner = variant(item["inner"])
        if kind != "use":
            return [(item["name"], item["id"])] if item["name"] else []
        if not inner["is_glob"]:
            return [(inner["name"], inner["id"])]
        _, source = variant(self.item(inner["id"])["inner"])
        members = map(self.item, source.get("items") or source["variants"])
        return [export for member in members for export in self.exported_by(member)]

    def names(self) -> dict[int, str]:
        return {item: path.split("::")[-1] for item, path in self.paths.items() if str(item) in self.crate["index"]}

    def declare(self, item: Json) -> str:
        """Lists an item, and gives the line that its members stand under."""
        show, path = self.show, self.paths[item["id"]]
        module, name = path.rsplit("::", 1)
        kind, inner = variant(item["inner"])
        if kind == "variant":
            self.listing[f"mod {module}"].add(f"use variant {name}")
            return ""
        if kind == "macro":
            rules = re.findall(r"(.*?) => \{ \.\.\. \};", " ".join(inner.split("{", 1)[1].split()))
            self.listing[f"macro {path}"] = {rule.strip() for rule in rules}
            return ""
        if kind not in ("struct", "enum", "trait"):
            self.listing[f"mod {module}"].add(self.member(item, name))
            return ""

        header = f"{kind} {path}{show.parameters(inner['generics']['params'])}"
        header = show.bounded(header, inner.get("bounds", [])) + show.where(inner["generics"])
        is_open = "non_exhaustive" in item["attrs"]
        if kind == "trait":
            members = {self.member(member, member["name"]) for member in map(self.item, inner["items"])}
            members |= {"is dyn compatible"} if inner["is_dyn_compatible"] else set()
            header = "unsafe " * inner["is_unsafe"] + header
        else:
            parts, is_whole = self.variants(inner) if kind == "enum" else self.fields(inner["kind"])
            # To add to a type that users can build or match whole is to change it, so its parts go in the header.
            members = set(parts) if is_open or not is_whole else set()
            header += " { .. }" if is_open or not is_whole else f" {{ {', '.join(parts)} }}" * bool(parts)
        header += " #[non_exhaustive]" * is_open
        self.listing[header] |= members
        return header

    def fields(self, shape: Json) -> tuple[list[str], bool]:
        """The public fields of a struct or a variant, and whether it has no others."""
        _, inner = variant(shape)
        is_named = isinstance(inner, dict)
        ids = inner["fields"] if is_named else inner or []
        fields = [self.item(field) for field in ids if field is not None]
        is_whole = not inner["has_stripped_fields"] if is_named else None not in ids
        return [f"{field['name']}: {self.show.type(field['inner']['struct_field'])}" for field in fields], is_whole

    def variants(self, enum: Json) -> tuple[list[str], bool]:
        lines = []
        for item in map(self.item, enum["variants"]):
            fields, is_whole = self.fields(item["inner"]["variant"]["kind"])
            fields += [".."] * (not is_whole or "non_exhaustive" in item["attrs"])
            lines.append(item["name"] + f" {{ {', '.join(fields)} }}" * bool(fields))
        return lines, not enum["has_stripped_variants"]

    def member(self, item: Json, name: str) -> str:
        show = self.show
        match variant(item["inner"]):
            case "function", inner:
                return show.function(name, inner) + ("" if inner["has_body"] else ";")
            case "assoc_type" | "type_alias", inner:
                head = show.bounded(name + show.parameters(inner["generics"]["params"]), inner.get("bounds", []))
                value = f" = {show.type(inner['type'])}" if inner["type"] else ""
                return f"type {head}{value}{show.where(inner['generics'])}"
            case "assoc_const" | "constant", inner:
                is_required = inner.get("value", "") is None
                return f"const {name}: {show.type(inner['type'])}{';' * is_required}"
        raise ValueError(f"{name} is of an unknown form")

    def implement(self, impl: Json) -> None:
        show, trait = self.show, impl["trait"]
        if impl["blanket_impl"] or impl["is_negative"] or (trait and show.name(trait) in UNSTABLE_TRAITS):
            return
        show.tuple_sizes.clear()
        target, implemented = show.type(impl["for"]), show.path(trait) if trait else ""
        if target.startswith("_::") or implemented.startswith("_::"):
            return
        if trait and max(show.tuple_sizes, default=0) > LARGEST_LISTED_TUPLE:
            self.listing[f"impl {show.name(trait)} for larger tuples"].add(f"sizes {max(show.tuple_sizes)}")
            return

        generics, items = impl["generics"], list(map(self.item, impl["items"]))
        parameters, where = show.parameters(generics["params"]), show.where(generics)
        if not trait:
            self.listing[f"impl{parameters} {target}{where}"] |= {self.member(item, item["name"]) for item in items}
            return
        types = {self.member(item, item["name"]) for item in items if "assoc_type" in item["inner"]}
        owner = self.headers.get(impl["for"].get("resolved_path", {}).get("id"))
        if owner and implemented in AUTO_TRAITS:
            self.listing[owner].add(f"implements {implemented}{' (if its parameters do)' * bool(where)}")
        elif owner and not (parameters or types or "<" in target + implemented):
            self.listing[owner].add(f"implements {implemented}")
        else:
            self.listing[f"impl{parameters} {implemented} for {target}{where}"] |= types
