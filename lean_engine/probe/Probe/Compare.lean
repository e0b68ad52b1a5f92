import Probe.Basic

/-! Asks the kernel whether a definition's new body is definitionally equal to its old one. -/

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

def compareBodies (request : Json) : IO Json := do
  let env ← importModules #[{ module := ← field Name request "module" }] {}
  let mut old : Std.HashMap String ConstantInfo := {}
  for path in ← field (Array String) request "definitions" do
    for info in ← loadConstants path do
      old := old.insert (toString info.name) info
  let survivors ← field Json request "survivors"
  let survivor := fun (name : Name) => (survivors.getObjValAs? Name (toString name)).toOption
  let verdicts := (← field (Array String) request "names").map fun name => Id.run do
    let some (ConstantInfo.defnInfo before) := old[name]? | false
    let some (ConstantInfo.defnInfo after) := (survivor before.name).bind (env.find? ·) | false
    -- The kernel never unfolds an unsafe definition, and its body may refer to itself.
    if before.safety != .safe || before.levelParams.length != after.levelParams.length then return false
    let oldBody := before.value.instantiateLevelParams before.levelParams (after.levelParams.map .param)
    return Kernel.isDefEq env {} (translate old survivor 64 oldBody) after.value matches .ok true
  return json% {equal: $verdicts}

end Probe
