import Probe.Frontend

/-! The tactic blocks of a command, with the goals that Lean had before each step. -/

namespace Probe
open Lean Elab Meta

/-- One execution of a step. Under `all_goals` or `<;>` a step has several. -/
abbrev Visit := ContextInfo × TacticInfo

/-- Runs an action in the state that Lean had before a step. A cap of 0 is no limit. -/
def atGoals (visit : Visit) (cap : Nat) (action : MetaM α) : IO α := do
  let (context, step) := visit
  let options := maxHeartbeats.set context.options cap
  let core : Core.Context := {
    fileName := "", fileMap := context.fileMap, options, maxHeartbeats := cap * 1000
    maxRecDepth := maxRecDepth.get options
    currNamespace := context.currNamespace, openDecls := context.openDecls }
  let named := withDeclNameForAuxNaming (context.parentDecl?.getD `leanloop) action
  let run := named.run' Command.mkMetaContext { mctx := step.mctxBefore }
  return (← run.toIO core { env := context.env.setExporting false, ngen := context.ngen }).1

/-- Equal for equal goals in different elaborations, so that results can be remembered. -/
def goalsKey (goals : List MVarId) : MetaM UInt64 :=
  goals.foldlM (init := 7) fun key goal => do
    let decl ← goal.getDecl
    let bound := decl.lctx.getFVars
    let hashOf := fun (e : Expr) => return ((← instantiateMVars e).abstract bound).hash
    decl.lctx.foldlM (init := mixHash key (← hashOf decl.type)) fun key hypothesis => do
      let value ← (hypothesis.value?.mapM hashOf : MetaM _)
      let name := (hypothesis.userName.eraseMacroScopes, hypothesis.userName.hasMacroScopes)
      return mixHash key (hash (name, ← hashOf hypothesis.type, value))

/-- The executions of each tactic, by its range and its kind. -/
def visitsIn (command : Elaborated) : Std.HashMap (Nat × Nat × Name) (Array Visit) :=
  command.trees.foldl (init := {}) fun found tree =>
    tree.foldInfo (init := found) fun context info found => Id.run do
      let .ofTacticInfo step := info | found
      let (first, last) := byteRange step.stx
      let key := (first, last, step.stx.getKind)
      let known := found.getD key #[]
      if known.any (·.2.goalsBefore == step.goalsBefore) then found
      else found.insert key (known.push (context, step))

/-- The steps of each tactic block. A block comes before those inside it. -/
def blocksIn (stx : Syntax) : Array (Array Syntax) :=
  (subnodes stx).filter (·.isOfKind ``Parser.Tactic.tacticSeq1Indented) |>.map (·[0].getSepArgs)

/-- The theorems, inference rules and definitions that the text names, each as it can be spelled at that place. -/
def mentionsIn (command : Elaborated) : IO (Array Json) := do
  -- A default argument's tactic brings names along, with their places in another text.
  let typed := Std.HashSet.ofArray <| (subnodes command.stx).map fun stx => (byteRange stx, stx.getId)
  let named := command.trees.flatMap fun tree => tree.foldInfo (init := #[]) fun context info found =>
    match info with
    | .ofTermInfo { stx := stx@(.ident (.original ..) ..), expr, isBinder := false, .. } =>
      if let .const name _ := expr.getAppFn then found.push (context, stx, name) else found
    | _ => found
  let mut spellings : Std.HashMap Name String := {}
  let mut found := #[]
  for (context, stx, name) in named do
    unless typed.contains (byteRange stx, stx.getId) do continue
    let some info := (context.env.setExporting false).find? name | continue
    let isRule ← pure (info matches .ctorInfo _) <&&> context.runMetaM {} (isProp info.type)
    unless isRule || info matches .thmInfo _ | .axiomInfo _ | .defnInfo _ do continue
    let isLemma := !(info matches .defnInfo _)
    unless spellings.contains name do
      let spelling ← context.runMetaM {} do
        if (← resolveGlobalName stx.getId) == [(name, [])] then return stx.getId
        return label (← unresolveNameGlobal name)
      spellings := spellings.insert name (toString spelling)
    found := found.push <| json% {
      start: $((byteRange stx).1), name: $(spellings[name]!), is_lemma: $isLemma}
  return found

/-- The blocks as Python reads them, and the executions of each step by its id. -/
def outline (command : Elaborated) : IO (Array Json × Array (Array Visit)) := do
  let visits := visitsIn command
  let mut (blocks, saved) := (#[], #[])
  for steps in blocksIn command.stx do
    let mut described := #[]
    for step in steps do
      let (first, last) := byteRange step
      let runs := visits.getD (first, last, step.getKind) #[]
      let facts ← runs.mapM fun visit => atGoals visit 0 do
        let goals := visit.2.goalsBefore
        return (← goalsKey goals, ← goals.allM fun goal => goal.withContext do isProp (← goal.getType))
      let locals := (runs[0]?.bind fun (_, info) => info.goalsBefore.head?.bind info.mctxBefore.findDecl?)
        |>.map (·.lctx.foldl (·.push ·.userName) #[]) |>.getD #[] |>.filter (!·.hasMacroScopes)
      described := described.push <| json% {
        locals: $locals,
        id: $saved.size, start: $first, "end": $last, key: $(toString (hash (facts.map (·.1)))),
        proves: $(!runs.isEmpty && facts.all (·.2)),
        goals: $(runs.foldl (max · ·.2.goalsBefore.length) 0),
        closes: $(runs.all (·.2.goalsAfter.isEmpty))}
      saved := saved.push runs
    blocks := blocks.push (json% {steps: $described})
  return (blocks, saved)

end Probe
