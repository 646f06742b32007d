"""Reading a YAML file into a schema, with errors that name the line."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from exporter.errors import InputError

MAX_BYTES = 1 << 20
_MAX_VALUES = 200_000
_MAX_DEPTH = 20
_MAX_PROBLEMS = 20
# A typo can make a secret part of a key, as in `password:abc`, or of the value before it.
_PLAIN_KEY = re.compile(r"[\w.-]+")
_HIDDEN_KEY = "unknown key, not shown in case it is a secret; put a space after a colon, and quote text with a comma"
_HOLD_SECRETS = ("prometheus", "remote_write", "basic_auth_users", "tls_server_config", "http_server_config")

Location = Sequence[str | int]


@dataclass(frozen=True)
class Document[M: BaseModel]:
    path: Path
    root: yaml.Node | None
    content: M

    def error(self, problem: str, location: Location = ()) -> InputError:
        return InputError(_placed(self.path, *_find(self.root, location), problem))


def load_yaml[M: BaseModel](path: Path, model: type[M]) -> M:
    return read_yaml(path, model).content


def read_yaml[M: BaseModel](path: Path, model: type[M]) -> Document[M]:
    document, root = _read(path)
    try:
        return Document(path, root, model.model_validate(document, context={"folder": path.parent}))
    except ValidationError as error:
        details = error.errors()
        # A list whose entries all failed is also reported as too short, which would only mislead.
        details = [detail for detail in details if detail["type"] != "too_short"] or details
        problems = [_describe(path, root, model, detail) for detail in details[:_MAX_PROBLEMS]]
        raise InputError("\n".join(problems)) from None


class _Loader(yaml.SafeLoader):
    """Leaves every scalar but null as text, for the schema to convert: YAML would read `010` as 8 and `no` as false."""


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def _read(path: Path) -> tuple[Any, yaml.Node | None]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of 1 MiB")
        loader = _Loader(content)
        root = loader.get_single_node()
        if root is None:
            return {}, None
        _check_shape(path, root)
        return loader.construct_document(root) or {}, root
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}:{line}: not valid YAML: {_explain(error.problem or '')}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path}: not UTF-8 text at position {error.position}; save it as UTF-8") from None
    except ValueError, LookupError, AttributeError, RecursionError:
        raise InputError(f"{path}: not valid YAML: a tag does not fit its value, or it is nested too deeply") from None


def _explain(problem: str) -> str:
    """Never the text itself, which may be a secret."""
    if re.search("alias|anchor|tag", problem):
        return "quote text that starts with *, & or !"
    if "'\\t'" in problem:
        return "indent with spaces, not tabs"
    return f"{problem}; check the indentation and for no-break spaces, and quote text that holds {{ or ': '"


def _check_shape(path: Path, root: yaml.Node) -> None:
    """Refuse repeated keys, which YAML would drop silently, and aliases that expand without bound."""
    pending, values = [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        values += 1
        if values > _MAX_VALUES or depth > _MAX_DEPTH:
            raise InputError(f"{path}: more than {_MAX_VALUES} values or {_MAX_DEPTH} levels, with aliases expanded")
        if isinstance(node, yaml.SequenceNode):
            pending += [(child, depth + 1) for child in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, child in node.value:
                where = f"{path}:{key.start_mark.line + 1}"
                if not isinstance(key, yaml.ScalarNode):
                    raise InputError(f"{where}: a key must be plain text; quote text that starts with {{")
                if key.value in seen:
                    raise InputError(f"{where}: the key {_shown(key.value)!r} appears twice")
                seen.add(key.value)
                pending.append((child, depth + 1))


def _describe(path: Path, root: yaml.Node | None, model: type[BaseModel], detail: ErrorDetails) -> str:
    location = detail["loc"]
    line, written = _find(root, location)
    key = str(location[-1]) if location else ""
    guarded = len(location) > 1 and location[0] in _HOLD_SECRETS
    if detail["type"] == "extra_forbidden":
        written = written[:-1]
        valid = sorted(_keys_at(model, location[:-1]))
        nearest = difflib.get_close_matches(key.lower(), valid, n=1, cutoff=0)
        problem = f"unknown key {key!r}" + "".join(f"; the nearest valid key is {name!r}" for name in nearest)
        if re.search(r"[:=]", key) or (detail["input"] is None and guarded) or (guarded and _shown(key) != key):
            problem = _HIDDEN_KEY
    elif detail["type"] == "missing":
        problem = f"the key {key!r} is required" if isinstance(location[-1], str) else "has too few entries"
    elif detail["type"] == "string_type":
        problem = "must be text; quote text that starts with { or ["
    elif detail["type"] == "tuple_type":
        problem = "must be a list, like [a, b]"
    elif detail["type"] in ("model_type", "model_attributes_type", "dict_type"):
        problem = "must be a mapping of keys to values"
    else:
        problem = detail["msg"].removeprefix("Value error, ").replace("Input should be", "must be")
    if guarded and detail["type"] != "extra_forbidden":
        problem = problem.replace(repr(detail["input"]), "this")
        if detail["input"] is None and written and not _keys_at(model, location[:-1]) & {key}:
            written[-1] = "..."  # a key of the user's own, without a value
    return _placed(path, line, written, problem)


def _shown(key: str) -> str:
    return key if _PLAIN_KEY.fullmatch(key) else "..."


def _placed(path: Path, line: int, written: Location, problem: str) -> str:
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{_shown(part)}" for part in written).removeprefix(".")
    return f"{path}:{line}: {place + ': ' if place else ''}{problem}"


def _find(node: yaml.Node | None, location: Location) -> tuple[int, list[str | int]]:
    """The line of a location, and those of its parts that are written in the file."""
    line, written = 1, []
    for part in location:
        if isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            marked = node = node.value[part]
        elif isinstance(node, yaml.MappingNode) and (pairs := [pair for pair in node.value if pair[0].value == part]):
            marked, node = pairs[-1]
        else:
            continue
        line = marked.start_mark.line + 1
        written.append(part)
    return line, written


def _keys_at(model: type[BaseModel], location: Location) -> set[str]:
    models = [model]
    for part in location:
        inner = [
            found
            for outer in models
            for name, field in outer.model_fields.items()
            if part == (field.alias or name)
            for found in _models_in(field.annotation)
        ]
        tagged = [m for m in models if "type" in m.model_fields and m.model_fields["type"].default == part]
        models = inner or tagged or models
    return {field.alias or name for found in models for name, field in found.model_fields.items()}


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
