"""The imports that a move needs: those of the target, and those of the target by others."""

from collections.abc import Collection, Sequence

from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.operations.importers import acts_unnamed
from lean_engine.passes.operations.imports import Imports
from lean_engine.passes.operations.moving.cargo import Cargo
from lean_engine.passes.operations.moving.scope import Excerpt
from lean_engine.passes.operations.project_bench import ProjectBench
from lean_engine.snapshot.module import AUXILIARY
from lean_engine.syntax.names import below, label_of, module_of


class Wiring:
    """`is_generous` adds the imports that may be needed, and not only those that clearly are."""

    def __init__(
        self, bench: ProjectBench, cargoes: Sequence[Cargo], target: str, *, is_generous: bool
    ) -> None:
        self._bench, self._sources, self._cargoes = bench, bench.sources, cargoes
        self._target, self._is_generous = target, is_generous
        self._before, self._imports = Imports(bench.sources), Imports(bench.sources)
        self._moved = {site for cargo in cargoes for site in cargo.sites}

    def imports(self, excerpts: Sequence[Excerpt], emptied: Collection[str]) -> Imports:
        """Raises `Refused` if they would form a cycle."""
        if self._target not in self._sources.paths:
            self._imports.create(self._target, is_modular=self._cargoes[0].module.is_module)
        for cargo, excerpt in zip(self._cargoes, excerpts, strict=True):
            self._supply_target(cargo, self._needed_modules(cargo, excerpt))
        for name in emptied:
            self._imports.remove(name, [self._target])
        for cargo in self._cargoes:
            self._supply_users(cargo)
        if self._target not in self._sources.paths:
            self._complete_lists()
        return self._imports

    def _complete_lists(self) -> None:
        """A top module that imports each module below it goes on doing so."""
        imports, target = self._imports, self._target
        for top in self._sources.targets.top_modules & imports.of.keys():
            own = {module for module in self._sources.paths if below(module, top)}
            lists_all = len(own) > 1 and own <= {line.module for line in self._before.of[top]}
            is_listed = any(line.module == target for line in imports.of[top])
            if (
                lists_all
                and below(target, top)
                and not is_listed
                and top not in imports.loads(target)
            ):
                imports.add(top, target)

    def _needed_modules(self, cargo: Cargo, excerpt: Excerpt) -> set[str]:
        """The project's modules that will still have something that the moved commands use."""
        snapshot = self._bench.snapshot
        used = {u for d in cargo.declarations for part in snapshot.parts[d.id] for u in part.uses}
        used |= {i for i, _ in excerpt.named([*cargo.commands, *excerpt.settings])}
        found = {site.module for site in cargo.needed() - self._moved}
        # Lean makes a matcher or an equation lemma again where it finds none.
        for identifier in (i for i in used if not AUXILIARY.search(label_of(i))):
            if module_of(identifier) not in snapshot.modules:
                found.add(module_of(identifier))
            elif constant := snapshot.constants.get(identifier):
                owner = snapshot.owner(constant)
                if (owner.module, owner.command) not in self._moved:
                    found.add(owner.module)
        return found & self._sources.paths.keys() - {self._target}

    def _supply_target(self, cargo: Cargo, needed: Collection[str]) -> None:
        imports, target, lines = self._imports, self._target, self._before.of[cargo.module.name]
        for module in reversed(imports.in_order(needed)):
            if target in imports.loads(module):
                raise Refused(
                    f"That would make an import cycle: what moves needs `{module}`, which imports "
                    f"`{target}`. Move what it uses from there too, or choose another module."
                )
            if module not in imports.sees(target):
                own = (line.keywords for line in lines if line.module == module)
                imports.add(target, module, next(own, "public import"))
        known = self._sources.paths
        for line in lines:
            is_library = line.module not in known and target not in known
            is_wanted = self._is_generous or is_library or line.module in needed
            is_special = not set(line.keywords.split()) <= {"public", "import"}
            is_new = is_special or line.module not in imports.sees(target)
            if is_wanted and is_new and target not in imports.loads(line.module):
                keywords = line.keywords if cargo.module.is_module else "public import"
                imports.add(target, line.module, keywords)

    def _supply_users(self, cargo: Cargo) -> None:
        """Lets all see the target that use what moved, or that export it."""
        imports, source = self._imports, cargo.module.name
        seeing = {m for m in self._before.of.keys() & imports.of if source in self._before.sees(m)}
        required = {site.module for site in cargo.users() - self._moved}
        required |= {
            m for m in seeing & self._sources.targets.top_modules if self._exports(m, source)
        }
        is_unnamed = any(acts_unnamed(cargo.module, index) for index in cargo.commands)
        possible = seeing if is_unnamed or self._is_generous else set()
        for module in imports.in_order((required | possible) & imports.of.keys()):
            self._let_see(module, source, is_required=module in required)
        for module in imports.in_order(seeing):
            if not self._is_built(like=source):
                self._let_see(module, source, is_required=False)
        if not self._is_built(like=source):
            raise Refused(
                f"Nothing would build `{self._target}`. Add it to the `globs` of the lakefile."
            )

    def _is_built(self, like: str) -> bool:
        """Whether `lake build` builds the target. If it leaves out `like`, any build will do."""
        by_default, imports = self._bench.tree.built_by_default, self._imports
        return any(
            self._target in imports.loads(module)
            for target in self._sources.targets.all
            if like not in by_default or any(map(target.builds, by_default))
            for module in filter(target.builds, imports.of)
        )

    def _exports(self, module: str, source: str) -> bool:
        return source in self._before.sees(module, as_exported=True)

    def _let_see(self, module: str, source: str, *, is_required: bool) -> None:
        imports, target, exports = self._imports, self._target, self._exports(module, source)
        if target in imports.sees(module, as_exported=exports):
            return
        if module not in imports.loads(target):
            own = [line.keywords for line in self._before.of[module] if line.module == source]
            for keywords in own or ["public import" if exports else "import"]:
                imports.add(module, target, keywords)
        elif is_required:
            raise Refused(
                f"That would make an import cycle: `{module}` needs what moves, and `{target}` "
                "comes after it. Move its users there too, or choose another module."
            )
