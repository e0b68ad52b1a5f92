import Probe.Basic

/-! Terms as canonical text: proofs erased, bound names dropped, universes and constants numbered. -/

namespace Probe
open Lean Meta

structure Shape where
  universes : Array Name
  text : String := ""
  /-- The constants that `text` refers to by position. -/
  constants : Array Name := #[]
  nodes : Std.HashMap String Nat := {}
  seen : Std.HashMap ExprStructEq Nat := {}

abbrev ShapeM := StateRefT Shape MetaM

def node (text : String) : ShapeM Nat := do
  if let some id := (← get).nodes[text]? then return id
  modifyGet fun s =>
    let id := s.nodes.size
    (id, { s with nodes := s.nodes.insert text id, text := s.text ++ text ++ ";" })

def constantIndex (name : Name) : ShapeM Nat := modifyGet fun s =>
  match s.constants.idxOf? name with
  | some index => (index, s)
  | none => (s.constants.size, { s with constants := s.constants.push name })

def levelText (level : Level) : ShapeM String := do
  let names := (← get).universes.toList
  let numbered := (List.range names.length).map fun index => Level.param (.num `u index)
  return toString (level.instantiateParams names numbered).normalize

def binderText : BinderInfo → String
  | .default => "(" | .implicit => "{" | .strictImplicit => "⦃" | .instImplicit => "["

/-- Also answers for ill-typed terms, which the kernel replay reports. -/
def isErased (e : Expr) : MetaM Bool :=
  try isProof e catch _ => pure false

partial def visit (e : Expr) (depth : Nat := 0) : ShapeM Nat := do
  if let some id := (← get).seen[ExprStructEq.mk e]? then return id
  let id ← if ← isErased e then node "_" else
    match e with
    | .mdata _ inner => visit inner depth
    | .sort level => node s!"S{← levelText level}"
    | .const name levels => node s!"C{← constantIndex name}{← levels.mapM levelText}"
    | .lit (.natVal value) => node s!"N{value}"
    | .lit (.strVal value) => node value.quote
    | .proj name index inner => node s!"P{← constantIndex name} {index} {← visit inner depth}"
    | .app .. => node s!"A{← (#[e.getAppFn] ++ e.getAppArgs).mapM (visit · depth)}"
    | .lam name type body info => binder "λ" name type body info
    | .forallE name type body info => binder s!"∀{binderText info}" name type body info
    | .letE name type value body _ =>
      let head := s!"L{← visit type depth} {← visit value depth}"
      withLetDecl name type value (under head body)
    | _ => node "?"
  modify fun s => { s with seen := s.seen.insert e id }
  return id
where
  binder (tag : String) (name : Name) (type body : Expr) (info : BinderInfo) : ShapeM Nat := do
    withLocalDecl name info type (under s!"{tag}{← visit type depth}" body)
  under (head : String) (body bound : Expr) : ShapeM Nat := do
    let id ← node (if ← isErased bound then "_" else s!"V{depth}")
    modify fun s => { s with seen := s.seen.insert bound id }
    node s!"{head} {← visit (body.instantiate1 bound) (depth + 1)}"

def shapeOf (info : ConstantInfo) (terms : ShapeM Unit) : MetaM Shape := do
  -- Other constants pass universes to a definition by position, so only a theorem may reorder them.
  let universes := if info matches .thmInfo _ then (collectLevelParams {} info.type).params
    else info.levelParams.toArray
  return (← terms.run { universes }).2

def typeShape (info : ConstantInfo) : MetaM Shape :=
  shapeOf info (discard (visit info.type))

def bodyShape (info : ConstantInfo) : MetaM Shape := shapeOf info do
  match info with
  | .defnInfo { value, .. } | .opaqueInfo { value, .. } => discard (visit value)
  | .inductInfo info =>
    discard (node s!"I{info.numParams} {← info.ctors.mapM constantIndex}")
  | _ => pure ()

end Probe
