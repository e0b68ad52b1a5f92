import Probe.Basic

/-! Reads the code that a syntax quotation compiles to. -/

namespace Probe
open Lean

/-- An identifier inside a quotation. -/
structure QuotedIdentifier where
  spelling : Name
  /-- The constants and namespaces that it could mean where it was written. -/
  resolutions : List Expr

def quotedIdentifier? (e : Expr) : Option QuotedIdentifier := do
  let_expr Syntax.ident _ _ scopedName resolutions := e | none
  let_expr addMacroScope _ name _ := scopedName | none
  return { spelling := ← nameLiteral? name, resolutions := (← resolutions.listLit?).2 }

/-- The kind and the children of a node. -/
def quotedNode? (e : Expr) : Option (Name × Array Expr) := do
  let .str ``Syntax builder ← e.getAppFn.constName? | none
  guard (builder.startsWith "node")
  return (← e.getAppArgs[1]?.bind nameLiteral?, e.getAppArgs.extract 2)

open Parser.Term in
/-- The identifiers that a node lists, as a binder does. -/
partial def spellingsIn (e : Expr) : Array Name :=
  match quotedNode? e with
  | some (`null, children) => children.flatMap spellingsIn
  | some (``explicitBinder, children) | some (``implicitBinder, children) => (children.extract 1 2).flatMap spellingsIn
  | _ => (quotedIdentifier? e).toArray.map (·.spelling)

/-- The identifiers in one child of a node. `places` says which child, for each kind of node. -/
def spellingsAt (places : List (Name × Nat)) (e : Expr) : Array Name :=
  Option.getD (dflt := #[]) do
    let (kind, children) ← quotedNode? e
    spellingsIn (← children[← places.lookup kind]?)

open Parser.Term in
/-- Forgets the constants that a bound identifier could mean. Under its binder it is a variable,
even if a constant has the same name. -/
partial def withBindersUnresolved (term : Expr) (bound : Array Name := #[]) : Expr :=
  term.replace fun e =>
    let more := (spellingsAt [(``basicFun, 0), (``«forall», 1)] e).filter (!bound.contains ·)
    if !more.isEmpty then some (withBindersUnresolved e (bound ++ more))
    else if (quotedIdentifier? e).any (bound.contains ·.spelling) then
      some (.app e.appFn! (.app (.const ``List.nil [.zero]) (.const ``Syntax.Preresolved [])))
    else none

open Parser.Term in
/-- Identifiers that count as they are spelled: fields, named arguments and the like. -/
def fieldsQuotedIn (term : Expr) : IO (Array Name) := do
  let places := [(``structInstLVal, 0), (``namedArgument, 1), (``dotIdent, 1), (``proj, 2)]
  let found ← IO.mkRef #[]
  term.forEachWhere (quotedNode? · |>.isSome) fun e => found.modify (· ++ spellingsAt places e)
  found.get

/-- The parts of a quoted identifier that decide its meaning, and so go into a hash. -/
def QuotedIdentifier.parts (quoted : QuotedIdentifier) (fields : Array Name) : List Expr :=
  let spelling := mkStrLit (toString quoted.spelling)
  let constants := quoted.resolutions.filter (·.isAppOf ``Syntax.Preresolved.decl)
  -- The nameless identifier in each bracket lists all namespaces that happened to be open.
  if quoted.spelling.isAnonymous then [spelling]
  else if constants.isEmpty || fields.contains quoted.spelling then spelling :: quoted.resolutions
  else constants

end Probe
