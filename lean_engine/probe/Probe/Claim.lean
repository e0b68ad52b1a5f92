import Probe.Serve

/-! What a block of tactics proves, from which of its hypotheses: the statement of a lemma. -/

namespace Probe
open Lean Elab Meta

/-- The constants of a term from the outside in, without implicit arguments: what a name is made of.
Each node is a list of its head and its parts. A variable has an empty head. -/
partial def skeleton (e : Expr) (depth : Nat := 6) : MetaM Json := do
  let node := fun (head : String) (parts : Array Json) => Json.arr (#[toJson head] ++ parts)
  if depth == 0 then return node "" #[]
  if let some number := e.nat? then return node (toString number) #[]
  match e.consumeMData with
  | .forallE name type body info => withLocalDecl name info type fun x => do
    let rest ← skeleton (body.instantiate1 x) depth
    if ← isProp type then return node "→" #[← skeleton type (depth - 1), rest] else return rest
  | .lam name type body info => withLocalDecl name info type fun x => skeleton (body.instantiate1 x) depth
  | e =>
    let .const head _ := e.getAppFn | return node "" #[]
    let parameters := (← getFunInfoNArgs e.getAppFn e.getAppNumArgs).paramInfo
    let explicit := (e.getAppArgs.zip parameters).filter (·.2.isExplicit) |>.map (·.1)
    let data ← explicit.filterM fun argument => return !(← isProof argument)
    return node (toString (label head)) (← data.mapM (skeleton · (depth - 1)))

/-- As short as Lean prints it, and then with the types that it may need to be read back. -/
def spellings (e : Expr) : MetaM (Array String) :=
  #[[], [`pp.funBinderTypes, `pp.coercions.types], [`pp.funBinderTypes, `pp.coercions.types, `pp.numericTypes]].mapM
    fun (more : List Name) => do
      let options := (`pp.proofs :: `pp.deepTerms :: more).foldl (Options.setBool · · true) (← getOptions)
      withTheReader Core.Context ({ · with options }) do return (← ppExpr e).pretty 1000000

/-- The locals that these terms mention, and all that their types need, in the order of the context. -/
def localsUnder (terms : Array Expr) : MetaM (Array LocalDecl) := do
  let mut found := terms.foldl collectFVars {}
  let context := (← getLCtx).foldl Array.push #[]
  for decl in context.reverse do
    if found.fvarSet.contains decl.fvarId then found := collectFVars found (← instantiateMVars decl.type)
  return context.filter (found.fvarSet.contains ·.fvarId)

def namesIn (e : Expr) : MetaM (Array String) :=
  (collectFVars {} e).fvarIds.mapM fun id => return toString (← id.getUserName)

def describeLocal (sectionVariables : Nat) (original : LocalDecl) : MetaM Json := do
  let type ← instantiateMVars original.type
  let role ← if (← isClass? type).isSome then pure "instance"
    else if ← isProp type then pure "hypothesis" else pure "data"
  return json% {
    name: $(toString (← original.fvarId.getUserName)), role: $role, spellings: $(← spellings type),
    is_named: $((← original.fvarId.getUserName) == original.userName),
    is_explicit: $original.binderInfo.isExplicit, is_in_section: $(decide (original.index < sectionVariables)),
    mentions: $(← namesIn type), skeleton: $(← skeleton type)}

/-- Of the step's first goal if the tactics close it, or else of the last hypothesis that they add.
Null if that cannot be stated outside this command. `names` are the locals that the text mentions. -/
def describeClaim (server : IO.Ref Server) (request : Json) : IO Json := do
  let some (context, step) := (← requestedStep server request)[0]? | return .null
  let goal :: _ := step.goalsBefore | return .null
  let visit := (context, { step with goalsBefore := [goal] })
  let some outcome ← runTactics visit (← field String request "text") (← field Nat request "cap") false
    | return .null
  let names ← field (Array String) request "names"
  let declared := (← requestedCommand server request).before.scopes.head!.varUIds.size
  atGoals visit 0 <| goal.withContext do
    let (type, locals) := (outcome.newest.getD (← instantiateMVars (← goal.getType)), ← getLCtx)
    if type.hasExprMVar || type.hasAnyFVar (!locals.contains ·) then return .null
    -- A theorem has only the section variables that it needs. Its own auxiliary local follows them.
    let sectionVariables := locals.foldl (init := declared) fun count decl =>
      if decl.isAuxDecl then min count decl.index else count
    let named := names.filterMap fun name => (locals.findFromUserName? name.toName).map (·.toExpr)
    let used ← localsUnder (#[type] ++ named ++ outcome.proofs)
    -- An auxiliary local stands for a recursive call.
    if used.any (·.isAuxDecl) then return .null
    let readable := used.foldl (init := locals) fun renamed decl =>
      let isVisible := (locals.findFromUserName? decl.userName).any (·.fvarId == decl.fvarId)
      if isVisible && !decl.userName.hasMacroScopes then renamed
      else renamed.setUserName decl.fvarId (renamed.getUnusedName decl.userName)
    withLCtx readable (← getLocalInstances) do
      return json% {
        locals: $(← used.mapM (describeLocal sectionVariables)), spellings: $(← spellings type),
        is_proposition: $(← isProp type), mentions: $(← namesIn type), skeleton: $(← skeleton type)}

end Probe
