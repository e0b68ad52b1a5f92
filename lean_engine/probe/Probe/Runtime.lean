import Probe.Basic

/-! What a term does when it runs, beyond computing the value that the kernel sees. -/

namespace Probe
open Lean

def runsOtherCode (env : Environment) (name : Name) : Bool :=
  isExtern env name || (Compiler.getImplementedBy? env name).isSome

/-- Whether running the constant does more than its definition says, such as panic or print. -/
def hasEffects (env : Environment) (isOwn : Name → Bool) (name : Name) : Bool :=
  hasNeverExtractAttribute env name || (runsOtherCode env name && (isOwn name || (toString name).contains '!'))

/-- Whether a `wanted` constant can be reached from `names`, unfolding the definitions that `enters` allows. -/
def reaches (env : Environment) (enters wanted : Name → Bool) (names : Array Name) : Bool := Id.run do
  let mut (pending, seen) := (names, NameSet.empty)
  while let some name := pending.back? do
    pending := pending.pop
    if wanted name then return true
    if let (true, some (.defnInfo { value, .. })) := (enters name && !seen.contains name, env.find? name) then
      (pending, seen) := (pending ++ value.getUsedConstants, seen.insert name)
  return false

/-- Whether evaluating the term, as opposed to calling it later, can panic, print or never end. -/
partial def actsAtOnce (env : Environment) (isOwn : Name → Bool) : Expr → Bool
  | .const name _ => reaches env isOwn acts #[name]
  | .app first second | .letE _ _ first second _ => actsAtOnce env isOwn first || actsAtOnce env isOwn second
  | .mdata _ inner | .proj _ _ inner => actsAtOnce env isOwn inner
  | _ => false
where
  acts (name : Name) := hasEffects env isOwn name || (toString name).contains '!'
    || (isOwn name && (env.find? name).any fun info => info.isUnsafe || info.isPartial)

mutual
/-- Whether the term needs the bound variable on every path, so that it is the same to inline it. -/
partial def needs (env : Environment) (term : Expr) (index : Nat) : Bool :=
  term.hasLooseBVar index && match term with
    | .bvar _ => true
    | .mdata _ inner | .proj _ _ inner => needs env inner index
    | .letE _ _ value body _ => needs env body (index + 1) || (needs env value index && needs env body 0)
    | .app .. => term.getAppArgs.zipIdx.any fun (argument, position) =>
      needs env argument index && needsArgument env term.getAppFn position
    | _ => false

partial def needsArgument (env : Environment) (function : Expr) (position : Nat) : Bool :=
  match function with
  | .const name _ => match env.find? name with
    | some (.defnInfo { value, .. }) =>
      runsOtherCode env name || env.isProjectionFn name || needsArgument env value position
    | _ => true
  | _ =>
    let arity := function.getNumHeadLambdas
    position ≥ arity || needs env function.getLambdaBody (arity - 1 - position)
end

/-- Whether inlining this call or `let` could skip a panic or other effect. Lean evaluates an argument
before the call, but once inlined it runs only on the paths that need it. -/
def actsTooEarly (env : Environment) (isOwn : Name → Bool) (term : Expr) : Bool :=
  match term with
  | .letE _ _ value body _ => actsAtOnce env isOwn value && !needs env body 0
  | _ => !(term.getAppFn.constName?.any (Compiler.hasMacroInlineAttribute env))
    && term.getAppArgs.zipIdx.any fun (argument, position) =>
      actsAtOnce env isOwn argument && !needsArgument env term.getAppFn position

end Probe
