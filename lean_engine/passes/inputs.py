"""Digests of what a command's surroundings contribute to a search for its proof.

A pass remembers its results under these. No proof goes into them, so an edit to one proof leaves
the digests of all the others as they were.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from lean_engine.probe.process import PROBE_VERSION
from lean_engine.snapshot.attributes import SHOWN_BY_TRAITS, acts_only_where_named
from lean_engine.snapshot.kinds import VARIABLES
from lean_engine.snapshot.module import Constant, Effect, Module
from lean_engine.snapshot.snapshot import Snapshot, reach
from lean_engine.syntax.source import code_tokens
from plumbing.files import digest

VERSION_FILES = ("lean-toolchain", "lake-manifest.json")


@dataclass(frozen=True, order=True)
class Candidate:
    """A declaration of the project that a word in a proof may stand for."""

    name: str
    meaning: str


def words_of(text: str) -> set[str]:
    """The parts of the names in code, so that `h.symm` may stand for any `symm`."""
    names = (token.text for token in code_tokens(text) if token.kind == "name")
    return {part for name in names for part in name.split(".")}


def _scope_of(module: Module, index: int) -> object:
    """A theorem's proof sees only the variables in its signature, wherever they are declared."""
    scope = module.commands[index].scope
    if any(each.kind != "theorem" for each in module.declared_by[index]):
        return scope.digest
    commands = (module.commands[i] for i in scope.commands)
    texts = [module.text_of(command) for command in commands if command.kind not in VARIABLES]
    return [text for text in texts if text != "section"]


class Inputs:
    """The digests for one snapshot, each computed once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.meaning = cache(self._meaning)
        self.candidates = cache(self._candidates)
        self.used_unnamed = cache(self._used_unnamed)
        self._own_digest = cache(self._digest_alone)
        self._imports = cache(snapshot.imports_of)
        self._effects = cache(self._effects_in)
        self._exports = cache(self._exported_by)
        self._shared = cache(self._shared_by_commands_of)

    def surroundings(self, module: Module, index: int) -> str:
        """Lean and its options, the scope, what is declared, and all that acts without a mention.

        The last are `simp` lemmas, instances, notation and the like, from earlier in the project.
        """
        declared = [(d.label, d.arguments, self.meaning(d.id)) for d in module.declared_by[index]]
        effects = [
            fingerprint
            for effect, fingerprint in self._effects(module.name)
            if effect.command < index
        ]
        return digest(self._shared(module.name), _scope_of(module, index), declared, effects)

    def lemmas_about(self, theorem: Constant) -> list[str]:
        """The earlier theorems that a library search could apply: they mention nothing new."""
        snapshot, imports = self._snapshot, self._imports(theorem.module)
        known = self.vocabulary([theorem.id])
        return sorted(
            self.meaning(other.id)
            for other in snapshot.declarations
            if other.is_proof and other.module in imports
            if other.module != theorem.module or other.line < theorem.line
            if self.is_about(other, known)
        )

    def vocabulary(self, identifiers: Iterable[str]) -> set[str]:
        """These constants, and those that their statements and definitions reach."""
        return set(reach(identifiers, self._mentions))

    def is_about(self, theorem: Constant, vocabulary: set[str]) -> bool:
        return vocabulary.issuperset(self._mentions[theorem.id])

    def _meaning(self, identifier: str) -> str:
        """Covers a constant's name, statement and attributes, and each definition it reaches."""
        return digest(sorted(map(self._own_digest, reach([identifier], self._mentions))))

    def _candidates(self, module: str) -> dict[str, list[Candidate]]:
        """For each word in the module, the declarations in sight that end in it."""
        imports, found = self._imports(module), defaultdict(list)
        for word in words_of(self._snapshot.modules[module].source):
            for constant in self._by_last_word.get(word, ()):
                if constant.module in imports:
                    found[word].append(Candidate(constant.name, self.meaning(constant.id)))
        return {word: sorted(candidates) for word, candidates in found.items()}

    def _used_unnamed(self, module: str) -> set[str]:
        """The full names of the constants that a tactic in the module may use without a mention."""
        snapshot = self._snapshot
        effects = (effect for name in self._imports(module) for effect, _ in self._effects(name))
        subjects = [subject for effect in effects for subject in self._subjects(effect)]
        subjects += [constant.id for constant, _ in self._local_attributes(module)]
        named = {*subjects, *(other for subject in subjects for other in self._mentions[subject])}
        return {snapshot.constants[identifier].name for identifier in named}

    def _shared_by_commands_of(self, name: str) -> str:
        module = self._snapshot.modules[name]
        imported = sorted(self._exports(other) for other in self._imports(name) - {name})
        local = [(self.meaning(c.id), words) for c, words in self._local_attributes(name)]
        options = sorted(module.options.items())
        return digest(self._toolchain, module.is_module, module.imports, options, imported, local)

    def _exported_by(self, name: str) -> str:
        fingerprints = [fingerprint for _, fingerprint in self._effects(name)]
        return digest(self._snapshot.modules[name].imports, fingerprints)

    def _effects_in(self, name: str) -> list[tuple[Effect, str]]:
        """Those that can act on a proof which does not mention them, each with a digest."""
        found = []
        for effect in self._snapshot.modules[name].effects:
            target = self._snapshot.target_of(effect)
            is_inert = effect.kind == "test" or effect.name in SHOWN_BY_TRAITS
            if not is_inert and not (target and acts_only_where_named(effect, target)):
                meanings = [self.meaning(subject) for subject in self._subjects(effect)]
                found.append((effect, digest(effect.shape.digest, meanings)))
        return found

    def _subjects(self, effect: Effect) -> list[str]:
        target = self._snapshot.target_of(effect)
        return self._known([*effect.shape.refs, target.id] if target else effect.shape.refs)

    def _local_attributes(self, name: str) -> list[tuple[Constant, str]]:
        """These end with their section, so they are not among a module's effects."""
        by_name = self._snapshot.by_name
        return [
            (by_name[target], words)
            for target, words in self._snapshot.modules[name].attributes
            if words.startswith("local ") and target in by_name
        ]

    def _digest_alone(self, identifier: str) -> str:
        snapshot = self._snapshot
        constant = snapshot.constants[identifier]
        shapes = [
            (shape.digest, [snapshot.constants[ref].label for ref in self._known(shape.refs)])
            for shape in snapshot.shapes_of(constant)
        ]
        attributes = sorted(snapshot.attributes.get(constant.name, set()) - SHOWN_BY_TRAITS)
        # Some traits of a theorem, such as `defeq`, follow from its proof.
        traits = [] if constant.is_proof else constant.traits
        return digest(constant.label, constant.kind, shapes, attributes, traits)

    def _known(self, identifiers: Iterable[str]) -> list[str]:
        return [identifier for identifier in identifiers if identifier in self._snapshot.constants]

    @cached_property
    def _mentions(self) -> dict[str, list[str]]:
        snapshot = self._snapshot
        return {c.id: self._known(snapshot.mentions(c)) for c in snapshot.constants.values()}

    @cached_property
    def _by_last_word(self) -> dict[str, list[Constant]]:
        snapshot, found = self._snapshot, defaultdict(list)
        for declaration in snapshot.declarations:
            for constant in (declaration, *snapshot.members(declaration)):
                found[constant.label.rpartition(".")[2]].append(constant)
        return found

    @cached_property
    def _toolchain(self) -> str:
        """Lean's version, and those of the libraries."""
        snapshot = self._snapshot
        folders = tuple(f"{folder}/" for folder in snapshot.dependency_folders)
        files = [
            (path, blob)
            for path, blob in snapshot.files.items()
            if path in VERSION_FILES or path.startswith(folders)
        ]
        return digest(PROBE_VERSION, snapshot.lean_build, sorted(files))
