"""The pass for special cases: a theorem that an earlier one implies can cite it as its proof."""

from functools import cached_property

from pydantic import BaseModel

from lean_engine.passes.change_sets import ChangeSet, replacing
from lean_engine.passes.interface import FilePass, Proposal, Resources
from lean_engine.passes.search.allowance import allowance_left
from lean_engine.passes.search.citing import Theorem, citations_for, cited, theorems_in
from lean_engine.passes.search.proof_search import Version
from lean_engine.passes.walk import Gaps, walk
from lean_engine.probe.session import Elaborated, Session
from lean_engine.snapshot.module import Constant, Module
from plumbing.files import digest, read_replaceable, write_atomically


class Memory(BaseModel):
    """What the last search in a module found. Fewer lemmas cannot help, so only new ones count."""

    lemmas: list[str] = []
    """A digest of each of the project's theorems that it could cite, in their order."""
    unrelated: set[str] = set()
    """The keys of the statements that no lemma fits, whatever their proofs become."""
    versions: dict[str, Version | None] = {}
    """For the other theorems, by a digest of the key, the text and the lemmas."""

    @cached_property
    def _of_lemmas(self) -> str:
        return digest(self.lemmas)

    def key_of(self, theorem: Theorem) -> str:
        return digest(theorem.key, theorem.text, self._of_lemmas)


class CiteSpecialCases(FilePass):
    """One change set for each proof that Lean lets a shorter citation replace."""

    def inputs(self, module: Module) -> list[str]:
        theorems = list(theorems_in(self.context, module))
        lemmas = [digest(list(self._lemmas(module, theorems)))] if theorems else []
        return [*(digest(each.key, each.text) for each in theorems), *lemmas]

    def propose(self, module: Module, resources: Resources) -> Proposal:
        file = resources.memory / f"{digest(module.name)}-citations.json"
        theorems = [
            t for t in theorems_in(self.context, module) if resources.is_untouched(module, t.index)
        ]
        if not theorems:
            return Proposal()
        lemmas = self._lemmas(module, theorems)
        lemmas = {key: each for key, each in lemmas.items() if each.label not in self._unused}
        memory = self._recalled(read_replaceable(file, Memory) or Memory(), theorems, lemmas)
        known = memory.unrelated | memory.versions.keys()
        pending = [t for t in theorems if known.isdisjoint([t.key, memory.key_of(t)])]
        gaps = self._search(module, pending, resources, memory)
        write_atomically(file, memory.model_dump_json(), durable=False)
        found, allowance = [], allowance_left(module, resources)
        for theorem in theorems:
            version = memory.versions.get(memory.key_of(theorem))
            if version and version.extra_heartbeats <= allowance:
                allowance -= version.extra_heartbeats
                edits = (replacing(module, theorem.index, version.text),)
                found.append(
                    ChangeSet(
                        "cite",
                        edits,
                        extra_heartbeats=version.extra_heartbeats,
                        is_in_place_of_others=True,
                    )
                )
        return Proposal(found, gaps)

    @cached_property
    def _unused(self) -> set[str]:
        """They are to be deleted, so no proof may start to cite one."""
        return {each.label for unused in self.context.unused for each in unused.declarations}

    def _lemmas(self, module: Module, theorems: list[Theorem]) -> dict[str, Constant]:
        """By a digest, the project's theorems that are about what these are about."""
        inputs, imports = self.context.inputs, self.snapshot.imports_of(module.name)
        known = inputs.vocabulary([theorem.constant.id for theorem in theorems])
        avoided = {theorem.bounds.constants_to_avoid for theorem in theorems}
        return {
            digest(inputs.meaning(each.id), sum(each.name in names for names in avoided)): each
            for name in sorted(imports)
            for declared in self.snapshot.modules[name].declared_by
            for each in declared
            if each.is_proof and each.kind != "example" and each.name not in self.context.untrusted
            if inputs.is_about(each, known)
        }

    def _recalled(
        self, old: Memory, theorems: list[Theorem], lemmas: dict[str, Constant]
    ) -> Memory:
        """The part of the old memory that still holds."""
        memory, seen = Memory(lemmas=list(lemmas)), set(old.lemmas)
        if [key for key in old.lemmas if key in lemmas] != [key for key in lemmas if key in seen]:
            return memory
        fresh = [lemma for key, lemma in lemmas.items() if key not in seen]
        for theorem in theorems:
            if theorem.key in old.unrelated and not self._may_follow(theorem.constant, fresh):
                memory.unrelated.add(theorem.key)
            elif (key := memory.key_of(theorem)) in old.versions:
                memory.versions[key] = old.versions[key]
        return memory

    def _may_follow(self, theorem: Constant, lemmas: list[Constant]) -> bool:
        inputs = self.context.inputs
        known = inputs.vocabulary([theorem.id])
        earlier = (
            each for each in lemmas if each.module != theorem.module or each.line < theorem.line
        )
        return any(inputs.is_about(each, known) for each in earlier)

    def _search(
        self, module: Module, theorems: list[Theorem], resources: Resources, memory: Memory
    ) -> Gaps:
        """Fills the memory, at the price of the module's statements."""
        context, pending = self.context, {theorem.index: theorem for theorem in theorems}
        named = (self.snapshot.by_label.get(label, ()) for label in self._unused)
        barred = context.untrusted | {each.name for constants in named for each in constants}

        def visit(session: Session, index: int, statement: Elaborated) -> None:
            theorem = pending[index]
            if citations := citations_for(session, statement):
                usable = [each for each in citations if each.name not in barred]
                memory.versions[memory.key_of(theorem)] = cited(session, theorem, usable, context)
            else:
                memory.unrelated.add(theorem.key)

        return walk(
            resources.lean(module),
            module,
            pending,
            visit,
            resources.deadline,
            activity="Looking for special cases",
            stand_ins={index: theorem.stub for index, theorem in pending.items()},
        )
