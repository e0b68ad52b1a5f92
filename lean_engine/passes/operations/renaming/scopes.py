"""New text for the commands that name a namespace: `namespace`, `end`, `open` and `export`."""

from collections.abc import Iterator

from lean_engine.passes.operations.lists import span_of_item
from lean_engine.passes.operations.renaming.place import Place
from lean_engine.passes.operations.renaming.uses import Replacement
from lean_engine.snapshot.kinds import ENDS_A_SECTION, OPENS_A_SECTION
from lean_engine.syntax import kinds
from lean_engine.syntax.names import below, is_within, last, omitted, parent
from lean_engine.syntax.tree import IDENTIFIER, Node


def namespace_replacements(place: Place) -> Iterator[Replacement]:
    """For a command in which the old name's last part is unresolved."""
    plan, command = place.plan, place.command
    if command.kind in (*OPENS_A_SECTION, ENDS_A_SECTION):
        ends = (command.scope.namespace, place.module.scope_after(place.index).namespace)
        outer, inner = sorted(ends, key=len)
        written = below(inner, outer)
        new = below(plan.namespace(inner), plan.namespace(outer))
        if new and written and (start := place.module.text_of(command).rfind(written)) > 0:
            yield command.start + start, command.start + start + len(written), new
        return
    for opening in place.tree.find(*kinds.OPENINGS) if command.opens else ():
        names = [child for child in opening.children if child.kind == IDENTIFIER]
        for name in names[:1] if opening.kind in kinds.OPENINGS_WITH_LISTS else names:
            for full in (full for full in command.opens if is_within(full, plan.old)):
                if (left_out := omitted(full, name.text)) is not None:
                    new = below(plan.name(full), plan.name(left_out)) or plan.name(full)
                    yield name.start + place.shift, name.end + place.shift, new
                    break


def list_around(place: Place, start: int) -> Node | None:
    """The `open` or `export` that lists the name at this offset."""
    lists = place.tree.find(*kinds.OPENINGS_WITH_LISTS) if place.command.opens else []
    return next((node for node in lists if node.start <= start - place.shift < node.end), None)


def list_replacements(place: Place, listing: Node, start: int, label: str) -> Iterator[Replacement]:
    """A name that leaves its namespace also leaves the list, and gets a line of its own."""
    plan, shift, name = place.plan, place.shift, place.identifier_at(start)
    new = plan.name(label)
    if name is None or last(name.text) != last(label):
        return
    # An alias has to stay as hidden, or as exported, as the name was.
    has_alias = label == plan.old and label in plan.aliased
    stays = has_alias and listing.token("hiding", "export") is not None
    if plan.keeps_its_parent(label):
        yield (
            name.start + shift,
            name.end + shift,
            f"{last(new)} {name.text}" if stays else last(new),
        )
        return
    if stays and listing.token("hiding"):
        return
    namespace, *items = listing.parts
    item = next(item for item in items if item.start <= name.start < item.end)
    moved = last(new) + item.text.removeprefix(name.text)
    if len(items) == 1 and listing.token("hiding"):
        yield namespace.end + shift, listing.end + shift, ""
    elif len(items) == 1:
        yield namespace.start + shift, namespace.end + shift, parent(new) or "_root_"
        yield item.start + shift, item.end + shift, moved
    else:
        first, end = span_of_item(items, item)
        yield first + shift, end + shift, ""
        opening = listing if listing.keyword == "export" else listing.parent
        if opening and parent(new) and not listing.token("hiding"):
            words = f"renaming {moved}" if listing.token("renaming") else f"({moved})"
            is_prefix = listing.source[listing.end :].split()[:1] == ["in"]
            gap = " in " if is_prefix else "\n" + " " * opening.column
            after = listing.end + shift
            yield after, after, f"{gap}{opening.keyword} {parent(new)} {words}"
