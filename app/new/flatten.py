"""One plain file from a module in `models/` and the helpers that it reaches.

The source is copied with its comments. Only names change, where two modules use the same one.
"""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

#: A module in `models/`, and a name at its top level.
type Key = tuple[str, str]


@dataclass
class _Module:
    lines: list[bytes]
    docstring: str
    definitions: dict[str, ast.stmt]
    #: Names imported from a neighbour, and neighbours imported whole.
    borrowed: dict[str, Key]
    neighbours: dict[str, str]
    #: The statement that imports each name from a library.
    libraries: dict[str, str]


@cache
def _read(name: str) -> _Module:
    source = (files("twinbayes.models") / f"{name}.py").read_bytes()
    tree = ast.parse(source)
    module = _Module(source.splitlines(), ast.get_docstring(tree) or "", {}, {}, {}, {})
    for node in tree.body:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            own = [node.name] if isinstance(node, ast.FunctionDef | ast.ClassDef) else _bound(node)
            module.definitions |= dict.fromkeys(own, node)
            continue
        for alias in node.names:
            local = alias.asname or alias.name
            if isinstance(node, ast.Import):
                module.libraries[local] = f"import {ast.unparse(alias)}"
            elif not node.level:
                module.libraries[local] = f"from {node.module} import {ast.unparse(alias)}"
            elif node.module:
                module.borrowed[local] = node.module, alias.name
            else:
                module.neighbours[local] = alias.name
    return module


def _bound(node: ast.AST) -> set[str]:
    """The variables and arguments that are set anywhere inside `node`."""
    inside = list(ast.walk(node))
    names = {n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return names | {n.arg for n in inside if isinstance(n, ast.arg)}


def _locals(node: ast.stmt) -> set[str]:
    return _bound(node) if isinstance(node, ast.FunctionDef | ast.ClassDef) else set()


def _home(module: str, name: str) -> Key:
    source = _read(module).borrowed.get(name)
    return _home(*source) if source else (module, name)


def _node(key: Key) -> ast.stmt:
    return _read(key[0]).definitions[key[1]]


def _references(key: Key) -> Iterator[tuple[ast.expr, Key]]:
    """Each place where a definition uses another."""
    module, hidden = _read(key[0]), _locals(_node(key))
    visible = {*module.definitions, *module.borrowed} - hidden
    for node in ast.walk(_node(key)):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            if node.value.id in module.neighbours.keys() - hidden:
                yield node, _home(module.neighbours[node.value.id], node.attr)
        elif isinstance(node, ast.Name) and node.id in visible:
            yield node, _home(key[0], node.id)


def _reach(key: Key, seen: set[Key]) -> Iterator[Key]:
    """A definition, after all that it uses."""
    if key not in seen:
        seen.add(key)
        for _, used in _references(key):
            yield from _reach(used, seen)
        yield key


def _new_names(own: list[Key], helpers: list[Key]) -> dict[Key, str]:
    names = {key: key[1] for key in own}
    users = [(user, used) for user in own + helpers for _, used in _references(user)]
    for key in helpers:
        taken = set(names.values()).union(*(_locals(_node(u)) for u, to in users if to == key))
        module, name = key[0].strip("_"), key[1]
        checking = [f"check_{name}"] * (module in ("inputs", "records"))
        choices = checking * name.islower() * (name[0] != "_") + [name, f"{module}_{name}"]
        names[key] = next(choice for choice in choices if choice not in taken)
    return names


def _text(key: Key, names: dict[Key, str]) -> str:
    node, lines = _node(key), list(_read(key[0]).lines)
    places = sorted(_references(key), key=lambda found: -found[0].col_offset)
    for place, used in places:
        line = lines[place.lineno - 1]
        before, after = line[: place.col_offset], line[place.end_col_offset :]
        lines[place.lineno - 1] = before + names[used].encode() + after
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        keyword, _, rest = lines[node.lineno - 1].partition(b" ")
        lines[node.lineno - 1] = keyword + b" " + names[key].encode() + rest[len(key[1]) :]
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])]) - 1
    while lines[first - 1].startswith(b"#"):
        first -= 1
    return b"\n".join(lines[first : node.end_lineno]).decode()


def _imports(keys: list[Key]) -> str:
    needed = {
        statement
        for key in keys
        for name, statement in _read(key[0]).libraries.items()
        if any(isinstance(n, ast.Name) and n.id == name for n in ast.walk(_node(key)))
    }
    lines = sorted(needed, key=lambda line: (line.startswith("from"), line))
    own = [line for line in lines if line.split()[1].split(".")[0] in sys.stdlib_module_names]
    return "\n".join([*own, "", *(line for line in lines if line not in own)]).strip()


def flatten(topic: str) -> tuple[str, str, str, str]:
    """The model's docstring, its imports, its own definitions, and the helpers that they call."""
    module, seen = _read(topic), set[Key]()
    own = [(topic, name) for name in module.definitions]
    helpers = [key for start in own for key in _reach(start, seen) if key not in own]
    names = _new_names(own, helpers)
    model, rest = (
        "\n\n\n".join(dict.fromkeys(_text(key, names) for key in keys)) for keys in (own, helpers)
    )
    return module.docstring, _imports(own + helpers), model, rest
