import Probe.Basic

/-! Whether a definition's new body is definitionally equal to its old one, with the same effects. -/

namespace Probe
open Lean

/-- Restates an old term for the new environment: what survives is renamed, the rest is inlined. -/
partial def translate (old : Std.HashMap String ConstantInfo) (survivor : Name → Option Name)
    (fuel : Nat) (term : Expr) : Expr :=
  term.replace fun
    | .const name levels =>
      match survivor name, old[toString name]?, fuel with
      | some name, _, _ => some (.const name levels)
      | _, none, _ => none
      | _, some info@(.defnInfo { value, .. }), fuel + 1 =>
        translate old survivor fuel (value.instantiateLevelParams info.levelParams levels)
      | _, some info@(.axiomInfo _), fuel + 1 =>
        let type := translate old survivor fuel (info.instantiateTypeLevelParams levels)
        mkApp (.const ``lcProof []) type
      | _, _, _ => some (.const `leanloop.untranslatable [])
    | _ => none

partial def placeless (term : Expr) : Expr :=
  term.replace fun e => (withoutPlace? e).map placeless

/-- When it runs, such a constant does more than its definition says: it panics, say, or prints. -/
def hasEffects (env : Environment) (isOwn : Name → Bool) (name : Name) : Bool :=
  let runsOtherCode := isExtern env name || (Compiler.getImplementedBy? env name).isSome
  hasNeverExtractAttribute env name || (runsOtherCode && (isOwn name || (toString name).contains '!'))

def reachesEffects (env : Environment) (hasEffects : Name → Bool) (terms : Array Expr) : Bool := Id.run do
  let mut (pending, seen) := (terms.flatMap (·.getUsedConstants), NameSet.empty)
  while let some name := pending.back? do
    pending := pending.pop
    if hasEffects name then return true
    if let (false, some (.defnInfo { value, .. })) := (seen.contains name, env.find? name) then
      (pending, seen) := (pending ++ value.getUsedConstants, seen.insert name)
  return false

/-- To the kernel a `panic!` is its default value. So the terms must also agree with it left folded. -/
def areEqual (env : Environment) (hasEffects : Name → Bool) (old new : Expr) : IO Bool := do
  unless Kernel.isDefEq env {} old new matches .ok true do return false
  unless reachesEffects env hasEffects #[old, new] do return true
  let check := Meta.withCanUnfoldPred (fun _ info => pure !hasEffects info.name) <|
    withOptions (Meta.smartUnfolding.set · false) <| Meta.withTransparency .all (Meta.isDefEq old new)
  try runMeta env check catch _ => pure false

def compareBodies (request : Json) : IO Json := do
  let env ← importModules #[{ module := ← field Name request "module" }] {}
  let mut old : Std.HashMap String ConstantInfo := {}
  for path in ← field (Array String) request "definitions" do
    for info in ← loadConstants path do
      old := old.insert (toString info.name) info
  let survivors ← field Json request "survivors"
  let survivor := fun (name : Name) => (survivors.getObjValAs? Name (toString name)).toOption
  let project ← field (Array Name) request "project"
  let isOwn := fun name =>
    (env.getModuleIdxFor? name).any (project.contains env.header.modules[·.toNat]!.module)
  let verdicts ← (← field (Array String) request "names").mapM fun name => do
    let some (ConstantInfo.defnInfo before) := old[name]? | pure false
    let some (ConstantInfo.defnInfo after) := (survivor before.name).bind (env.find? ·) | pure false
    -- The kernel never unfolds an unsafe definition, and its body may refer to itself.
    if before.safety != .safe || before.levelParams.length != after.levelParams.length then return false
    let oldBody := before.value.instantiateLevelParams before.levelParams (after.levelParams.map .param)
    areEqual env (hasEffects env isOwn) (placeless (translate old survivor 64 oldBody))
      (placeless after.value)
  return json% {equal: $verdicts}

end Probe
