import Lean

/-! The parts of Lean's library that are spelled differently from one version to another. Each
definition lists the spellings, and `first` takes the one that compiles. -/

namespace Probe
open Lean

/-- How many entries an extension in this state would write to the `.olean`. -/
def entryCount (extension : PersistentEnvExtension α β σ) (env : Environment) (state : σ) : Nat := by
  first
  | exact (extension.exportEntriesFn env state OLeanLevel.private).size
  | exact (extension.exportEntriesFn env state).private.size

def moduleAt (env : Environment) (index : ModuleIdx) : Name := by
  first
  | exact env.header.modules[index.toNat]!.module
  | exact env.header.moduleNames[index.toNat]!

/-- Where a constant was declared, if it has a place of its own in the source. -/
def rangesOf? (env : Environment) (name : Name) : Option DeclarationRanges := by
  first
  | exact declRangeExt.find? (includeServer := true) env name
  | exact declRangeExt.find? (level := .server) env name

def isMetaConstant (env : Environment) (name : Name) : Bool := by
  first
  | exact Lean.isMarkedMeta env name
  | exact Lean.isMeta env name

/-- False in a Lean that has no `meta section`. -/
def isMetaSection (scope : Elab.Command.Scope) : Bool := by
  first
  | exact scope.isMeta
  | exact false

def trimmed (text : String) : String := by
  first
  | exact text.trimAscii.toString
  | exact text.trim

def textIn (source : FileMap) (range : DeclarationRange) : String := by
  first
  | exact String.Pos.Raw.extract source.source (source.ofPosition range.pos) (source.ofPosition range.endPos)
  | exact source.source.extract (source.ofPosition range.pos) (source.ofPosition range.endPos)

end Probe
