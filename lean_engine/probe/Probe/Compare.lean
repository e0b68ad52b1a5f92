import Probe.Plain

/-! Whether a definition's new body is definitionally equal to its old one, with the same effects. -/

namespace Probe
open Lean

/-- Restates an old term for the new environment. A constant that still exists gets its new name,
and one that is gone is replaced by its definition. -/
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

/-- Wraps in `inline` each call for which `actsTooEarly` holds. `areEqual` does not unfold `inline`,
so such a call must appear in both terms. -/
def withEarlyEffectsKept (isOwn : Name → Bool) (term : Expr) : MetaM Expr :=
  Meta.transform term (post := fun e => do
    if actsTooEarly (← getEnv) isOwn e then .done <$> Meta.mkAppM ``inline #[e] else pure (.done e))

/-- Whether the `∀`s of two equal terms have the same implicit and default arguments. Definitional
equality ignores these, but code that applies a proof of the predicate depends on them. -/
partial def haveSameBinders (old new : Expr) : MetaM Bool := do
  if old.equal new then return true
  match old.consumeMData, new.consumeMData with
  | .lam name type body _, .lam _ _ newBody _ => under name type body newBody
  | .forallE name type body info, .forallE _ newType newBody newInfo =>
    pure (info == newInfo && type.getOptParamDefault? == newType.getOptParamDefault? && type.isAutoParam == newType.isAutoParam)
      <&&> haveSameBinders type newType <&&> under name type body newBody
  | old, new =>
    let isType ← Meta.isTypeFormer new
    unless isType || (← Meta.isConstructorApp new <&&> notM (Meta.isProof new)) do return true
    if old.isApp && old.getAppFn.isConst && old.getAppFn == new.getAppFn then
      return ← (old.getAppArgs.zip new.getAppArgs).allM haveSameBinders.uncurry
    let (unfolded, newUnfolded) := (← Meta.whnf old, ← Meta.whnf new)
    if !isType || (unfolded == old && newUnfolded == new) then pure true else haveSameBinders unfolded newUnfolded
where
  under (name : Name) (type body newBody : Expr) : MetaM Bool :=
    Meta.withLocalDeclD name type fun x => haveSameBinders (body.instantiate1 x) (newBody.instantiate1 x)

/-- Whether two bodies are equal for their users. The kernel's answer is not enough, since it unfolds
everything. So they must also be equal without unfolding `sealed`, which users cannot unfold, or
any constant that panics or prints at run time. -/
def areEqual (env : Environment) (isOwn : Name → Bool) (sealed : Array Name) (old new : Expr) : IO Bool := do
  unless Kernel.isDefEq env {} old new matches .ok true do return false
  let check : MetaM Bool := withOptions (Meta.smartUnfolding.set · false) do
    unless ← haveSameBinders old new do return false
    let hasEffects := hasEffects env isOwn
    let used := old.getUsedConstants ++ new.getUsedConstants
    unless !sealed.isEmpty || reaches env (fun _ => true) hasEffects used do return true
    let (old, new) := (← withEarlyEffectsKept isOwn old, ← withEarlyEffectsKept isOwn new)
    let staysFolded := fun name => hasEffects name || sealed.contains name || name == ``inline
    Meta.withCanUnfoldPred (fun _ info => pure !staysFolded info.name) <|
      Meta.withTransparency .all (Meta.isDefEq old new)
  try runMeta env check catch _ => pure false

def compareBodies (request : Json) : IO Json := do
  let env ← importModules #[{ module := ← field Name request "module" }] {}
  let mut old : Std.HashMap String ConstantInfo := {}
  for path in ← field (Array String) request "definitions" do
    for info in ← loadConstants path do
      old := old.insert (toString info.name) info
  let survivors ← field Json request "survivors"
  let survivor := fun (name : Name) => (survivors.getObjValAs? Name (toString name)).toOption
  let isOwn := isDeclaredIn (← field (Array Name) request "project") env
  let sealed ← field Json request "sealed"
  let verdicts ← (← field (Array (String × Name)) request "names").mapM fun (name, newName) => do
    let some (ConstantInfo.defnInfo before) := old[name]? | pure false
    let some (ConstantInfo.defnInfo after) := env.find? newName | pure false
    -- The kernel never unfolds an unsafe definition, and its body may refer to itself.
    if before.safety != .safe || before.levelParams.length != after.levelParams.length then return false
    let oldBody := before.value.instantiateLevelParams before.levelParams (after.levelParams.map .param)
    areEqual env isOwn (← field (Array Name) sealed name) (placeless (translate old survivor 64 oldBody))
      (placeless after.value)
  return json% {equal: $verdicts}

end Probe
