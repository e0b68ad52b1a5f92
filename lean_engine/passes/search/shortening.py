"""The pass that searches for shorter proofs."""

from collections.abc import Callable, Sequence

from lean_engine.passes.interface import FilePass, Proposal, Resources
from lean_engine.passes.search.allowance import proposal_within_allowance
from lean_engine.passes.search.module_search import ModuleSearch
from lean_engine.passes.search.proof_search import ProofSearch, Version
from lean_engine.passes.search.proofs import Proof, survey
from lean_engine.passes.search.trials import Notes
from lean_engine.probe.session import Elaborated, Session
from lean_engine.snapshot.module import Module
from plumbing.files import digest


def _shorter_versions(
    session: Session, original: Elaborated, _index: int, proof: Proof, notes: Notes
) -> list[Version]:
    search = ProofSearch(session, original, proof.untrusted, proof.bounds, notes)
    return search.versions(is_theorem=proof.is_theorem)


class ShortenProofs(FilePass):
    """One change set for each proof that the moves make shorter."""

    def inputs(self, module: Module) -> list[str]:
        proofs = survey(self.context).proofs_in(module.name)
        return [proof.key(proof.text) for proof in proofs.values()]

    def propose(self, module: Module, resources: Resources) -> Proposal:
        return proposal_within_allowance("search", self._search(module, resources), resources)

    def parts(self, module: Module, resources: Resources) -> Sequence[Callable[[], object]]:
        return self._search(module, resources).parts()

    def _search(self, module: Module, resources: Resources) -> ModuleSearch:
        proofs = survey(self.context).proofs_in(module.name)
        return ModuleSearch(
            module,
            {i: proof for i, proof in proofs.items() if resources.is_untouched(module, i)},
            _shorter_versions,
            self.context.forbidden_tactics,
            resources.lean(module),
            resources.memory / f"{digest(module.name)}.json",
            resources.deadline,
        )
