import Probe.Wording

/-! Logs each attribute that a command applies, whichever library defines it. -/

namespace Probe
open Lean Elab Meta

/-- One application of an attribute to the constant `target`. -/
structure AttributeUse where
  target : Name
  name : Name
  stx : Syntax
  /-- Empty if it is global. -/
  scope : String
  /-- The environments before and after, unless Lean registered it without running the attribute. -/
  span : Option (Environment × Environment)

def AttributeUse.words (use : AttributeUse) : String :=
  use.scope ++ if use.stx.isMissing then toString use.name else wordsOf use.stx

initialize attributeLog : EnvExtension (Array AttributeUse) ←
  registerEnvExtension (pure #[]) (asyncMode := .local)

def attributesUsed (env : Environment) : Array AttributeUse := attributeLog.getState env

/-- Empties the log, and makes each attribute that is not in `logged` write its uses to it. -/
def logAttributes (env : Environment) (logged : Option Environment) : Environment :=
  let env := attributeLog.setState env #[]
  let known := (logged.map (attributeExtension.getState · |>.map)).getD {}
  if known.size == (attributeExtension.getState env).map.size then env else
  attributeExtension.modifyState env fun state => { state with
    map := state.map.map fun name impl => if known.contains name then impl else { impl with
      add := fun target stx kind => do
        let before ← getEnv
        impl.add target stx kind
        let scope ← match kind with
          | .global => pure ""
          | .local => pure "local "
          | .scoped => do pure s!"scoped[{← getCurrNamespace}] "
        modifyEnv fun after =>
          attributeLog.modifyState after (·.push { target, name, stx, scope, span := (before, after) }) } }

def madeUpUse (target name : Name) (argument : String) (scope := "") : AttributeUse :=
  { target, name, scope, span := none, stx := mkNullNode #[mkAtom (toString name), mkAtom argument] }

/-- An instance with its priority as a number, however that was written. -/
def instanceUse? (env : Environment) (target : Name) (scope := "") : Option AttributeUse :=
  ((instanceExtension.getState env).instanceNames.find? target).map fun entry =>
    madeUpUse target `instance (toString entry.priority) scope

/-- Instances that Lean registers directly: a class's parents, and those derived for a definition. -/
def unloggedInstances (env : Environment) (added : Array ConstantInfo) : Array AttributeUse :=
  ((added.map (·.name)).qsort Name.lt).filterMap fun target => do
    guard !((attributesUsed env).any fun use => (use.target, use.name) == (target, `instance))
    instanceUse? env target

/-- Each name that an `export` adds counts as an attribute of the constant that it stands for. -/
def newAliases (before after : Environment) : Array AttributeUse :=
  let (old, new) := (aliasExtension.getEntries before, aliasExtension.getEntries after)
  (new.take (new.length - old.length)).toArray.map fun (name, target) => madeUpUse target `export_as (toString name)

end Probe
