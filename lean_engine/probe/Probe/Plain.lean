import Probe.Runtime

/-! Unfolds the project's helper definitions in a term. Types and unsafe bodies are compared by hash
and not by the kernel, so this is what lets an edit add or inline a helper in them. -/

namespace Probe
open Lean Meta

def isWrittenDefinition (env : Environment) (name : Name) : Bool :=
  (env.find? name).any (· matches .defnInfo { safety := .safe, .. })
    && !(env.isProjectionFn name || isAuxRecursor env name || (label name).isInternalDetail)

def isAbbreviation (env : Environment) (name : Name) : Bool :=
  isWrittenDefinition env name && (env.find? name).any (·.hints.isAbbrev)

/-- Whether the constant is an `abbrev` for a type. Other abbreviations cannot stand in for their
bodies, since `rw` and default arguments do not see through them. -/
def isTypeAlias (env : Environment) (name : Name) : Bool := Id.run do
  let some (.defnInfo { type, value, .. }) := env.find? name | return false
  let isMarked := value.find? fun e => e.isOptParam || e.isAutoParam || e.isOutParam || e.isSemiOutParam
  isAbbreviation env name && getReducibilityStatusCore env name == .reducible && isMarked.isNone
    && type.getForallBody.isSort && !type.getForallBody.isProp

def isPrivateHelper (env : Environment) (name : Name) : Bool :=
  isPrivateName name && isWrittenDefinition env name && !runsOtherCode env name
    && getReducibilityStatusCore env name != .irreducible

/-- Moves `TSyntax.raw <$> action` into the action's final `pure`. `macro` generates the first form
and `macro_rules` the second, and the two should compare as equal. -/
partial def withRawInside (function action : Expr) : Option Expr :=
  match_expr action with
  | Pure.pure monad inst _ value =>
    mkApp4 action.getAppFn monad inst (.const ``Syntax []) (.app function value)
  | Bind.bind monad inst source _ first next => do
    let .lam name type body info := next | none
    let body ← withRawInside (function.liftLooseBVars 0 1) body
    mkApp6 action.getAppFn monad inst source (.const ``Syntax []) first (.lam name type body info)
  | _ => none

def mostUnfoldings := 64

/-- The term with the chosen definitions unfolded. `none` if it has none, or more than `mostUnfoldings`. -/
def writtenOut? (term : Expr) (isOwn unfolds : Name → Bool) (withLets : Bool) : MetaM (Option Expr) := do
  let unfolds := fun name => isOwn name && unfolds name
  -- A function that `let` names may be a join point, whose copies would multiply.
  let isInlined := fun (e : Expr) => withLets && e.isLet && !e.letValue!.isLambda
  if (term.find? fun e => isInlined e || e.constName?.any unfolds).isNone then return none
  let env ← getEnv
  let count ← IO.mkRef 0
  let post := fun (e : Expr) => return .done <| Option.getD (dflt := e) do
    let_expr Functor.map _ _ _ _ function action := e | none
    guard (function.eta.isAppOf ``TSyntax.raw)
    withRawInside function.eta action
  let plain ← Core.transform term (post := post) fun e => do
    if isInlined e && !actsTooEarly env isOwn e then return .visit (e.letBody!.instantiate1 e.letValue!)
    let .const name levels := e.getAppFn | return .continue
    if !unfolds name then return .continue
    if actsTooEarly env isOwn e then return .done e
    if (← count.modifyGet fun n => (n, n + 1)) > mostUnfoldings then return .done e
    return .visit (((← getConstInfo name).instantiateValueLevelParams! levels).beta e.getAppArgs)
  return if (← count.get) > mostUnfoldings then none else some plain

end Probe
