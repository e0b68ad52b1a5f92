"""Dotted names, such as `List.map` or `A.«b.c»`. The empty name is the root namespace."""

import re

from lean_engine.syntax.source import NAME_PART

NAME = re.compile(rf"{NAME_PART}(?:\.{NAME_PART})*")
ROOT = "_root_."


def parts(name: str) -> list[str]:
    return re.findall(r"«[^»]*»|[^.]+", name)


def join(*names: str) -> str:
    return ".".join(filter(None, names))


def parent(name: str) -> str:
    return join(*parts(name)[:-1])


def last(name: str) -> str:
    return join(*parts(name)[-1:])


def bare(name: str) -> str:
    """Without the `«»` that Lean leaves out when it prints the name."""
    return re.sub(r"«([^»]*)»", lambda m: m[1] if re.fullmatch(NAME_PART, m[1]) else m[0], name)


def is_within(name: str, namespace: str) -> bool:
    """Whether it is that name, or one below it."""
    return not namespace or name == namespace or name.startswith(f"{namespace}.")


def below(name: str, namespace: str) -> str | None:
    """What follows the namespace in the name. None unless something does."""
    return name[len(namespace) :].removeprefix(".") or None if is_within(name, namespace) else None


def omitted(name: str, written: str) -> str | None:
    """The namespace that a spelling leaves out. None unless the name ends with that spelling."""
    written = bare(written)
    return (
        f".{name}".removesuffix(f".{written}")[1:] if f".{name}".endswith(f".{written}") else None
    )


def enclosing(namespace: str) -> list[str]:
    """The namespace and those around it, innermost first. The root is the last."""
    words = parts(namespace)
    return [join(*words[:length]) for length in range(len(words), -1, -1)]


def label_of(identifier: str) -> str:
    """The full name as a person writes it, from the id of a constant."""
    name = re.sub(r"^(?:«[^»]*»|[^ «])+ ", "", identifier)
    return re.sub(r"^_private\..*?\.0\.", "", name)


def module_of(identifier: str) -> str:
    return re.split(r" (?![^«]*»)", identifier, maxsplit=1)[0]
