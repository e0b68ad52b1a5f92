import Probe.Frontend

/-! The wording of a piece of syntax: its tokens, with each name and term replaced by what Lean
elaborated it to. Two commands with the same wording mean the same. -/

namespace Probe
open Lean Elab Meta

def wordsOf (stx : Syntax) : String :=
  " ".intercalate <| (subnodes stx).toList.filterMap fun
    | .atom _ text => some (usualSpelling text)
    | .ident _ _ name _ => some (toString (label name))
    | _ => none

def docIn (stx : Syntax) : String :=
  ((stx.find? (·.isOfKind ``Parser.Command.docComment)).map wordsOf).getD ""

/-- Unfolds the auxiliary constants in a term, such as matchers. The `.olean` lacks those that a test
or example made, and may number the others differently. -/
partial def selfContained (env later : Environment) (term : Expr) (fuel := 32) : Expr :=
  term.replace fun e => do
    let .const name levels := e | none
    let isHelper := (env.getModuleIdxFor? name).isNone && (label name).isInternalDetail
    guard (fuel > 0 && (isHelper || !(later.setExporting false).contains name))
    let info ← (env.setExporting false).find? name
    selfContained env later ((← valueOf info).instantiateLevelParams info.levelParams levels) (fuel - 1)

/-- Identifies a piece of syntax. Its range is not enough, since a macro's output shares ranges. -/
def placeOf (stx : Syntax) : (Nat × Nat) × Name × Name := (byteRange stx, stx.getKind, stx.getId)

/-- How Lean read each piece of syntax in one command. -/
structure Readings where
  terms : Std.HashMap ((Nat × Nat) × Name × Name) (Array (ContextInfo × TermInfo))
  /-- The environment after the command. -/
  env : Environment

def readingsOf (command : Elaborated) : Readings :=
  let terms := command.trees.foldl (init := {}) fun found tree =>
    tree.foldInfo (init := found) fun context info found =>
      if let .ofTermInfo term := info then
        found.insert (placeOf term.stx) ((found.getD (placeOf term.stx) #[]).push (context, term))
      else found
  { terms, env := command.state.env }

def Readings.constant? (readings : Readings) (stx : Syntax) : Option Name := do
  guard stx.isIdent
  let (_, term) ← (← readings.terms[placeOf stx]?)[0]?
  term.expr.constName?.filter (readings.env.setExporting false).contains

/-- A closed term for the syntax, and the names of the variables in it. A proof gives its claim. -/
def Readings.term? (readings : Readings) (stx : Syntax) : IO (Option (Array Expr)) :=
  (readings.terms.getD (placeOf stx) #[]).findSomeM? fun (context, term) =>
    let read : MetaM (Option (Array Expr)) := withoutExporting do
      let e ← instantiateMVars term.expr
      if e.hasMVar || e.hasSyntheticSorry then return none
      let e ← if ← isProof e then inferType e else pure e
      let closed ← instantiateMVars (← mkLambdaFVars term.lctx.getFVars e (usedOnly := true))
      if closed.hasMVar || closed.hasFVar then return none
      let variables := (collectFVars {} e).fvarIds.map fun id => toString (label (term.lctx.get! id).userName)
      return some (#[selfContained context.env readings.env closed] ++ variables.map mkStrLit)
    try context.runMetaM term.lctx read catch _ => pure none

/-- With `verbatim` only names are resolved, since a term's elaboration may itself be the effect. -/
partial def Readings.wording (readings : Readings) (verbatim : Bool) (stx : Syntax) : IO (Array Expr) := do
  if stx.isOfKind ``Parser.Command.docComment then return #[]
  -- All that an `open` does shows in how the names after it are read.
  if stx.isOfKind ``Parser.Command.in && stx[0].isOfKind ``Parser.Command.open then
    return ← readings.wording verbatim stx[2]
  if let some name := readings.constant? stx then return #[toExpr name]
  -- In `(proof : claim)` the elaborated term forgets `claim`, so the parts are read one by one.
  unless verbatim || stx.isOfKind ``Parser.Term.typeAscription do
    if let some terms ← readings.term? stx then return terms
  match stx with
  | .atom _ text => return #[mkStrLit (usualSpelling (trimmed text))]
  | .ident _ _ name _ => return if name.isAnonymous then #[] else #[mkStrLit (toString (label name))]
  | _ =>
    let parts ← stx.getArgs.flatMapM (readings.wording verbatim)
    -- Naming the project's own kind of syntax locks its elaborator too, even a local one.
    let isOwnKind := !(`Lean).isPrefixOf stx.getKind && (readings.env.setExporting false).contains stx.getKind
    let parts := if isOwnKind then parts.push (toExpr stx.getKind) else parts
    -- Indentation can be all that tells two trees apart.
    return if parts.size > 1 then #[mkAppN (mkStrLit "") parts] else parts

end Probe
