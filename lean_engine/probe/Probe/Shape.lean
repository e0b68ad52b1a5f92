import Probe.Plain
import Probe.Quotation

/-! Terms as canonical text: proofs erased, bound names dropped, universes and constants numbered. -/

namespace Probe
open Lean Meta

/-- The state while a term is written as text. Terms that differ only in proofs or bound names get
the same text. -/
structure Shape where
  universes : Array Name
  /-- Whether a name is that of a constant of the project. -/
  isOwn : Name → Bool
  /-- In a body, a `have` of a proof is part of the proofs that use it. -/
  isBody : Bool := false
  quotedFields : Array Name := #[]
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

/-- Whether the term is a proof. An ill-typed term gives `false`; the kernel replay reports it. -/
def isErased (e : Expr) : MetaM Bool :=
  try isProof e catch _ => pure false

/-- A quoted name refers to its constant, so that it follows a move or a rename. -/
def quotedName (name : Name) : ShapeM Nat := do
  if (← get).isOwn name then node s!"Q{← constantIndex name}" else node s!"`{label name}"

partial def visit (e : Expr) (depth : Nat := 0) : ShapeM Nat := do
  if let some id := (← get).seen[ExprStructEq.mk e]? then return id
  let id ← if ← isErased e then node "_"
    else if let some name := nameLiteral? e then quotedName name
    else if let some quoted := quotedIdentifier? e then
      node s!"G{← (quoted.parts (← get).quotedFields).mapM (visit · depth)}"
    else if let some placeless := withoutPlace? e then visit placeless depth
    else match e with
    | .mdata data inner =>
      -- These two decide how an argument is passed to C, and what `simp` matches.
      if let some key := [`borrowed, `noindex].find? data.contains then node s!"M{key} {← visit inner depth}"
      else visit inner depth
    | .sort level => node s!"S{← levelText level}"
    | .const name levels => node s!"C{← constantIndex name}{← levels.mapM levelText}"
    | .lit (.natVal value) => node s!"N{value}"
    | .lit (.strVal value) => node value.quote
    | .proj name index inner => node s!"P{← constantIndex name} {index} {← visit inner depth}"
    | mkApp2 (.const ``Syntax.atom _) _ (.lit (.strVal token)) => node s!"K{(usualSpelling token).quote}"
    | .app .. => node s!"A{← (#[e.getAppFn] ++ e.getAppArgs).mapM (visit · depth)}"
    | .lam name type body info => binder "λ" name type body info
    | .forallE name type body info => binder s!"∀{binderText info}" name type body info
    | .letE name type value body _ =>
      if (← get).isBody && (← isErased value) then visit (body.instantiate1 value) depth else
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

def visitBody (info : ConstantInfo) (body : Expr) : ShapeM Unit := do
  let quotes := (body.find? (·.isConstOf ``addMacroScope)).isSome
  let quotedFields ← if quotes then fieldsQuotedIn body else pure #[]
  modify ({ · with isBody := info.name.getPrefix != `_effect, quotedFields })
  discard (visit (if quotes then withBindersUnresolved body else body))

def shapeOf (info : ConstantInfo) (isOwn : Name → Bool) (terms : ShapeM Unit) : MetaM Shape := do
  -- Other constants pass universes to a definition by position, so only a theorem may reorder them.
  let universes := if info matches .thmInfo _ then (collectLevelParams {} info.type).params
    else info.levelParams.toArray
  return (← terms.run { universes, isOwn }).2

def typeShape (info : ConstantInfo) (isOwn : Name → Bool := fun _ => false) : MetaM Shape :=
  shapeOf info isOwn (discard (visit info.type))

def bodyShape (info : ConstantInfo) (isOwn : Name → Bool := fun _ => false) : MetaM Shape :=
  shapeOf info isOwn do
    match info with
    | .defnInfo { value, .. } | .opaqueInfo { value, .. } => visitBody info value
    | .inductInfo info =>
      discard (node s!"I{info.numParams} {← info.ctors.mapM constantIndex}")
    | _ => pure ()

/-- The type with the project's type abbreviations unfolded. In an `example`, private helpers are too. -/
def plainTypeShape? (info : ConstantInfo) (isOwn : Name → Bool) : MetaM (Option Shape) := do
  let env ← getEnv
  let unfolds := fun name => isTypeAlias env name || (info.name.getPrefix == `_example && isPrivateHelper env name)
  (← writtenOut? info.type isOwn unfolds (withLets := false)).mapM fun plain =>
    shapeOf info isOwn (discard (visit plain))

/-- The body with private helpers written out, unless the kernel can compare it with a later one. -/
def plainBodyShape? (info : ConstantInfo) (isOwn : Name → Bool) : MetaM (Option Shape) := do
  let env ← getEnv
  let value ← match info with
    | .opaqueInfo { value, .. } => pure value
    | .defnInfo { value, safety, name, .. } =>
      if safety == .safe && !(label name).isInternal && !name.hasMacroScopes then return none else pure value
    | _ => return none
  if ← isErased value then return none
  (← writtenOut? value isOwn (isPrivateHelper env) (withLets := true)).mapM fun plain =>
    shapeOf info isOwn (visitBody info plain)

end Probe
