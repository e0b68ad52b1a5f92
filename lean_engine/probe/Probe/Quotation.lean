import Probe.Basic

/-! Reads the code that a syntax quotation compiles to. -/

namespace Probe
open Lean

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

/-- The spellings of the identifiers that stand in one of these places: a kind, and a child of it. -/
partial def spellingsAt (places : List (Name × Nat)) (term : Expr) : IO (Array Name) := do
  let found ← IO.mkRef #[]
  term.forEachWhere (quotedNode? · |>.isSome) fun e => do
    let some (kind, children) := quotedNode? e | return
    found.modify (· ++ ((places.lookup kind).bind (children[·]?)).toArray.flatMap listed)
  found.get
where
  listed (e : Expr) : Array Name := match quotedNode? e with
    | some (`null, children) => children.flatMap listed
    | _ => (quotedIdentifier? e).toArray.map (·.spelling)

open Parser.Term in
/-- Here an identifier is a new variable, whatever constant has the same name. -/
def bindingPlaces : List (Name × Nat) :=
  [(``basicFun, 0), (``explicitBinder, 1), (``implicitBinder, 1), (``letId, 0), (``Lean.binderIdent, 0),
    (``Parser.Tactic.intro, 1)]

open Parser.Term in
/-- Here an identifier counts as it is spelled. -/
def fieldPlaces : List (Name × Nat) :=
  [(``structInstLVal, 0), (``namedArgument, 1), (``dotIdent, 1), (``proj, 2)]

/-- What decides its meaning. -/
def QuotedIdentifier.parts (quoted : QuotedIdentifier) (bound fields : Array Name) : List Expr :=
  let spelling := mkStrLit (toString quoted.spelling)
  let constants := quoted.resolutions.filter (·.isAppOf ``Syntax.Preresolved.decl)
  -- The nameless identifier in each bracket lists all namespaces that happened to be open.
  if quoted.spelling.isAnonymous || bound.contains quoted.spelling then [spelling]
  else if constants.isEmpty || fields.contains quoted.spelling then spelling :: quoted.resolutions
  else constants

end Probe
