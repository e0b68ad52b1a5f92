import Probe.Attributes

/-! Which environment extensions a command wrote to, apart from Lean's own bookkeeping. -/

namespace Probe
open Lean

/-- Lean's own extensions are registered first. Those of plugins and imports follow. -/
initialize builtInExtensions : Nat ← Array.size <$> persistentEnvExtensionsRef.get

/-- How the names start of Lean's own extensions whose entries act on importers. Its others are
bookkeeping: their content follows from the declarations, or `traitsOf` reads it. Those are not
listed, since each version of Lean has different ones. -/
def watchedExtensions : List String :=
  ["cbvEvalExt", "cbvOpaqueExt", "cbvSimprocExt", "internalSpecMap", "Lean.attributeExtension",
    "Lean.auxParentProjInfoExt", "Lean.bool_to_prop", "Lean.builtinInitAttr", "Lean.classExtension",
    "Lean.CodeAction.", "Lean.Compiler.CSimp.ext", "Lean.Compiler.nospecializeAttr",
    "Lean.Compiler.specializeAttr", "Lean.Compiler.weakSpecializeAttr", "Lean.deprecatedModuleExt",
    "Lean.Doc.code", "Lean.Doc.DeferredCheck.handlerExt", "Lean.Doc.doc", "Lean.Elab.Command.",
    "Lean.Elab.ComputedFields.computedFieldAttr", "Lean.Elab.deprecatedArgExt",
    "Lean.Elab.deprecatedSyntaxExt", "Lean.Elab.Do.", "Lean.Elab.incrementalAttr",
    "Lean.Elab.macroAttribute", "Lean.Elab.Tactic.", "Lean.Elab.Term.",
    "Lean.Elab.WF.wfPreprocessSimpExtension", "Lean.errorExplanationExt", "Lean.exportAttr",
    "Lean.externAttr", "Lean.identifierSuggestForAttr.", "Lean.IR.UnboxResult.unboxAttr",
    "Lean.LibrarySuggestions.", "Lean.Linter.deprecatedAttr", "Lean.Linter.EnvLinter.envLinterExt",
    "Lean.Linter.linterSetsExt", "Lean.Linter.MissingDocs.missingDocsExt",
    "Lean.Linter.unusedVariablesIgnoreFnsExt", "Lean.matchPatternAttr", "Lean.Meta.coeDeclAttr",
    "Lean.Meta.coeExt", "Lean.Meta.congrExtension", "Lean.Meta.customEliminatorExt",
    "Lean.Meta.defaultInstanceExtension", "Lean.Meta.Ext.extExtension", "Lean.Meta.Grind.",
    "Lean.Meta.instanceExtension", "Lean.Meta.Monotonicity.monotoneExt", "Lean.Meta.NormCast.",
    "Lean.Meta.recursorAttribute", "Lean.Meta.Rfl.reflExt", "Lean.Meta.sevalSimpExtension",
    "Lean.Meta.Simp.", "Lean.Meta.simpExtension", "Lean.Meta.Sym.Simp.symSimpExtension",
    "Lean.Meta.Symm.symmExt", "Lean.Meta.Tactic.BVDecide.", "Lean.Meta.Tactic.Cbv.cbvSimprocDeclExt",
    "Lean.Meta.unificationHintExtension", "Lean.methodSpecsAttr", "Lean.methodSpecsSimpExtension",
    "Lean.modPkgExt", "Lean.neverExtractAttr", "Lean.Parser.", "Lean.ppNoDotAttr",
    "Lean.ppUsingAnonymousConstructorAttr", "Lean.PrettyPrinter.", "Lean.projectionFnInfoExt",
    "Lean.regularInitAttr", "Lean.Server.", "Lean.structureExt", "Lean.Widget.", "reducibilityExtra",
    "specMap", "Std.Internal.treeTacExt", "symDSimpVariantExtension", "symSimpVariantExtension"]

/-- What Lean also registers for a new inductive type, such as the injectivity of its constructors. -/
def byProductsOfTypes : List String :=
  ["Lean.structureExt", "Lean.projectionFnInfoExt", "Lean.auxParentProjInfoExt", "Lean.classExtension",
    "Lean.Meta.simpExtension", "Lean.Meta.Grind.", "Lean.Elab.Term.elabAsElim",
    "Lean.Linter.deprecatedAttr"]

/-- The environment extensions to which a command added entries that importers see, unless an
attribute added them. -/
unsafe def extensionsChanged (before after : Environment) (harmless : List String) : IO (Array Name) := do
  (← persistentEnvExtensionsRef.get).zipIdx.filterMapM fun (extension, index) => do
    let stateIn := fun env => (extension.toEnvExtension.getState env (asyncMode := .local)).state
    let differs := fun old new => !ptrEq (stateIn old) (stateIn new)
    let entries := fun env => entryCount extension env (stateIn env)
    if !differs before after then return none
    let isIn := fun (starts : List String) => starts.any (String.isPrefixOf · (toString (label extension.name)))
    if isIn harmless || (index < builtInExtensions && !isIn watchedExtensions) then return none
    let explained := (attributesUsed after).any (·.span.any differs.uncurry)
    return if explained || entries before == entries after then none else some extension.name

end Probe
