import Probe.Attributes

/-! When an instance or a lemma with an attribute acts, and which others it competes with. -/

namespace Probe
open Lean Elab Meta

/-- The keys of a term in a discrimination tree, the index in which Lean looks up instances and lemmas. -/
def keysOf (e : Expr) : MetaM (Array String) :=
  return (← DiscrTree.mkPath e).map fun key => toString (repr key)

/-- The constants that a term must have in order to match this one. -/
def patternOf (e : Expr) : MetaM (Array String) :=
  return (← DiscrTree.mkPath e).filterMap fun
    | .const name _ | .proj name _ _ => some (toString name)
    | _ => none

/-- The goal with metavariables for its `outParam`s, since instance search accepts anything there.
Also returns its `semiOutParam`s, which are the source types of a coercion or lift. -/
def withOpenOutputs (goal : Expr) : MetaM (Expr × Array Expr) := do
  forallTelescope (← inferType goal.getAppFn) fun parameters _ => do
    let typed := goal.getAppArgs.zip (← parameters.mapM inferType)
    let opened ← typed.mapM fun (argument, type) => do
      if type.isOutParam || type.isSemiOutParam then mkFreshExprMVar (← inferType argument) else pure argument
    return (mkAppN goal.getAppFn opened, (typed.filter (·.2.isSemiOutParam)).map (·.1))

/-- When an attribute acts. An empty field means that this is not known. `Effect` in
`snapshot/module.py` describes the fields. -/
structure Triggers where
  pattern : Array String := #[]
  rivalry : Array String := #[]
  premises : Array String := #[]
  deriving ToJson

def triggersOf (use : AttributeUse) : MetaM Triggers := do
  let type := (← getConstInfo use.target).type
  if use.name == `instance then
    let goal ← whnfR (← forallMetaTelescopeReducing type).2.2
    -- Which of two proofs is found makes no difference.
    let isMoot := (← isProp goal) && !hasOutParams (← getEnv) goal.getAppFn.constName
    let premises ← forallTelescope type fun bound _ => bound.filterMapM fun x => do isClass? (← inferType x)
    let (pattern, sources) ← withOpenOutputs goal
    let rivalry ← if isMoot then pure #[] else keysOf goal
    return { pattern := ← patternOf pattern, rivalry
             premises := premises.map toString ++ (← sources.flatMapM patternOf) }
  let (bound, _, claim) ← forallMetaTelescope type
  let claim := claim.consumeMData
  if use.name == `default_instance then return { rivalry := #[toString claim.getAppFn.constName] }
  let subject ← match use.name with
    | `ext => pure (claim.eq?.map (·.1))
    | `cases_eliminator | `induction_eliminator => bound.back?.mapM inferType
    | _ => pure none
  if let some subject := subject then return { pattern := ← patternOf subject, rivalry := ← keysOf subject }
  let words := wordsOf use.stx
  if (use.name == `simp || words == "grind =") && (← isProp type) then
    if let some (left, right) := claim.eq?.map (·.2) <|> claim.iff? then
      return { pattern := ← patternOf (if words.contains '←' then right else left) }
    -- Any other claim is rewritten to `True`, and each half of a conjunction on its own.
    if use.name == `simp && !(← whnfR claim).isAppOf ``And then return { pattern := ← patternOf claim }
  return {}

/-- Instances that compete for the same goals, in their order, where the project has some of them. -/
def rivalInstances (env : Environment) (isOwn : Name → Bool) : Array (Array String) :=
  let groups := (instanceExtension.getState env).discrTree.foldValues (init := ({} : Std.HashMap _ _))
    fun groups entry => groups.alter (entry.keys, entry.priority) fun names =>
      some (names.getD #[] ++ entry.globalName?.toArray)
  groups.valuesArray.filter (fun names => names.any isOwn && !names.all isOwn) |>.map (·.map toString)

end Probe
