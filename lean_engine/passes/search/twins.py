"""The pass for twins: a theorem that repeats an earlier statement can cite it as its proof."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import takewhile

from lean_engine.passes.interface import FilePass, Proposal, Resources
from lean_engine.passes.search.allowance import proposal_within_allowance
from lean_engine.passes.search.module_search import ModuleSearch
from lean_engine.passes.search.proof_search import Version
from lean_engine.passes.search.proofs import Proof, survey
from lean_engine.passes.search.trials import Notes, rounded_up
from lean_engine.probe.session import Elaborated, Session
from lean_engine.snapshot.module import Constant, Module
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import MAX_COLUMNS
from lean_engine.syntax.source import comments, line_start, measure
from lean_engine.syntax.tree import Node
from plumbing.files import digest


class CiteTwins(FilePass):
    """One change set for each proof that Lean lets a citation replace."""

    def inputs(self, module: Module) -> list[str]:
        proofs = self._proofs(module, self._twins(module, ()))
        return [proof.key(proof.text) for proof in proofs.values()]

    def propose(self, module: Module, resources: Resources) -> Proposal:
        twins = self._twins(module, resources.deleted)
        twins = {i: twin for i, twin in twins.items() if resources.is_untouched(module, i)}
        if not twins:
            return Proposal()
        names = {i: _spelling(twin, module.declared_by[i][0]) for i, twin in twins.items()}
        search = ModuleSearch(
            module,
            self._proofs(module, twins),
            partial(_cited, names),
            self.context.forbidden_tactics,
            resources.lean(module),
            resources.memory / f"{digest(module.name)}-twins.json",
            resources.deadline,
        )
        return proposal_within_allowance("cite", search, resources)

    def _twins(self, module: Module, deleted: Collection[str]) -> dict[int, Constant]:
        """By command, an earlier theorem with the same statement."""
        snapshot, twins = self.snapshot, {}
        imports = snapshot.imports_of(module.name)
        for index, proof in survey(self.context).proofs_in(module.name).items():
            if not proof.is_theorem:
                continue
            theorem = module.declared_by[index][0]
            for other in snapshot.theorems_by_statement[snapshot.statement(theorem)]:
                is_earlier = other.line < theorem.line or other.module != module.name
                is_usable = other.label not in deleted and other.name not in proof.untrusted
                if other.module in imports and is_earlier and is_usable:
                    twins[index] = other
                    break
        return twins

    def _proofs(self, module: Module, twins: Mapping[int, Constant]) -> dict[int, Proof]:
        """With the twin among their inputs."""
        proofs, found = survey(self.context).proofs_in(module.name), {}
        for index, twin in twins.items():
            proof = proofs[index]
            about_twin = (
                self.context.inputs.meaning(twin.id),
                twin.name in proof.bounds.constants_to_avoid,
            )
            found[index] = replace(proof, inputs=digest(proof.inputs, about_twin))
        return found


def _spelling(twin: Constant, theorem: Constant) -> str:
    """The twin's name, without the namespace that the two share."""
    return twin.label.removeprefix(theorem.label.rpartition(".")[0] + ".")


def _cited(
    names: Mapping[int, str],
    session: Session,
    original: Elaborated,
    index: int,
    proof: Proof,
    _notes: Notes,
) -> list[Version]:
    """The first citation that is shorter, and that Lean accepts."""
    size = measure(proof.text)
    tree = session.parse_command(proof.text)
    for text in _citing(tree, proof.body_start, names[index]) if tree else ():
        if measure(text).is_below(size):
            result = session.elaborate(text, cap=rounded_up(4 * original.heartbeats + 4000))
            if proof.bounds.hold(result, original, proof.untrusted):
                saved = size.normalized_loc - measure(text).normalized_loc
                extra = result.heartbeats - original.heartbeats
                return [Version(text=text, lines_saved=saved, extra_heartbeats=extra)]
    return []


def _explicit_names(command: Node) -> Iterator[str]:
    """Those that its statement binds in parentheses, before the colon."""
    for signature in command.find(kinds.SIGNATURE)[:1]:
        for binder in (part for part in signature.parts if part.kind == kinds.EXPLICIT_BINDER):
            names = takewhile(lambda child: child.text not in (":", ")"), binder.children[1:])
            yield from (name.text for name in names)


def _citing(command: Node, body_start: int, twin: str) -> Iterator[str]:
    """The command with its proof replaced, clearest first. One with comments is left alone."""
    text = command.source
    head = text[:body_start].rstrip()
    if comments(text[body_start:]):
        return
    arguments = _explicit_names(command)
    for proof in (" ".join([twin, *arguments]), f"by apply {twin} <;> assumption"):
        fits = len(head) - line_start(head, len(head)) + len(proof) + 4 <= MAX_COLUMNS
        if len(proof) + 2 <= MAX_COLUMNS:
            yield f"{head} := {proof}" if fits else f"{head} :=\n  {proof}"
