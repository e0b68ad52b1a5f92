import Probe.Plain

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

/-- Wraps each call whose arguments act before it, so that they cannot move in or out of a branch. -/
def withStrictCallsKept (term : Expr) : MetaM Expr := Meta.transform term (post := fun e => do
  let env ← getEnv
  let isStrict := match e with
    | .letE _ _ value _ _ => actsAtOnce env value
    | _ => !(e.getAppFn.constName?.any (Compiler.hasMacroInlineAttribute env)) && e.getAppArgs.any (actsAtOnce env)
  if isStrict then .done <$> Meta.mkAppM ``inline #[e] else pure (.done e))

/-- Definitional equality ignores which arguments of a predicate's `∀` are implicit. Its users cannot. -/
partial def haveSameBinders (old new : Expr) : MetaM Bool := do
  if old.equal new then return true
  match old.consumeMData, new.consumeMData with
  | .lam name type body _, .lam _ _ newBody _ => under name type body newBody
  | .forallE name type body info, .forallE _ newType newBody newInfo =>
    pure (info == newInfo && type.getOptParamDefault? == newType.getOptParamDefault? && type.isAutoParam == newType.isAutoParam)
      <&&> haveSameBinders type newType <&&> under name type body newBody
  | old, new =>
    if old.isApp && old.getAppFn.isConst && old.getAppFn == new.getAppFn then
      return ← (old.getAppArgs.zip new.getAppArgs).allM fun (a, b) =>
        notM (Meta.isTypeFormer a) <||> haveSameBinders a b
    let (unfolded, newUnfolded) := (← Meta.whnf old, ← Meta.whnf new)
    if unfolded == old && newUnfolded == new then pure true else haveSameBinders unfolded newUnfolded
where
  under (name : Name) (type body newBody : Expr) : MetaM Bool :=
    Meta.withLocalDeclD name type fun x => haveSameBinders (body.instantiate1 x) (newBody.instantiate1 x)

/-- The kernel unfolds everything. Users cannot unfold `sealed`, and at run time effects are not unfolded. -/
def areEqual (env : Environment) (hasEffects : Name → Bool) (sealed : Array Name) (old new : Expr) : IO Bool := do
  unless Kernel.isDefEq env {} old new matches .ok true do return false
  let check : MetaM Bool := withOptions (Meta.smartUnfolding.set · false) do
    if ← Meta.isTypeFormer new <&&> notM (haveSameBinders old new) then return false
    unless !sealed.isEmpty || reachesEffects env hasEffects #[old, new] do return true
    let (old, new) := (← withStrictCallsKept old, ← withStrictCallsKept new)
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
  let verdicts ← (← field (Array String) request "names").mapM fun name => do
    let some (ConstantInfo.defnInfo before) := old[name]? | pure false
    let some (ConstantInfo.defnInfo after) := (survivor before.name).bind (env.find? ·) | pure false
    -- The kernel never unfolds an unsafe definition, and its body may refer to itself.
    if before.safety != .safe || before.levelParams.length != after.levelParams.length then return false
    let oldBody := before.value.instantiateLevelParams before.levelParams (after.levelParams.map .param)
    areEqual env (hasEffects env isOwn) (← field (Array Name) sealed name) (placeless (translate old survivor 64 oldBody))
      (placeless after.value)
  return json% {equal: $verdicts}

end Probe
