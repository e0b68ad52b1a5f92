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

/-- For each hypothesis of one elaboration: its type, its place in its context, and their hash.
Without it, each step of a long proof would hash all hypotheses before it again. -/
abbrev Hashes := IO.Ref (Std.HashMap FVarId (Expr × Nat × UInt64))

/-- Equal for equal goals in different elaborations, so that results can be remembered.
`hashes` is used for the hypotheses that `isSaved` selects. -/
def goalsKey (hashes : Hashes) (isSaved : FVarId → Bool) (goals : List MVarId) : MetaM UInt64 :=
  goals.foldlM (init := 7) fun key goal => do
    let decl ← goal.getDecl
    let places : Std.HashMap FVarId Nat := decl.lctx.foldl (fun known d => known.insert d.fvarId known.size) {}
    let numbered : Expr → Option Expr := fun
      | .fvar id => places[id]?.map mkBVar
      | part => if part.hasFVar then none else some part
    let hashOf := fun (e : Expr) => return ((← instantiateMVars e).replace numbered).hash
    decl.lctx.foldlM (init := mixHash key (← hashOf decl.type)) fun key hypothesis => do
      let (id, name) := (hypothesis.fvarId, hypothesis.userName)
      let key := mixHash key (hash (name.eraseMacroScopes, name.hasMacroScopes))
      let key := mixHash key (hash (← (hypothesis.value?.mapM hashOf : MetaM _)))
      if let some (type, place, known) := (← hashes.get)[id]? then
        if isSaved id && place == places[id]! && type == hypothesis.type then return mixHash key known
      let found ← hashOf hypothesis.type
      if isSaved id && !(← instantiateMVars hypothesis.type).hasMVar then
        hashes.modify (·.insert id (hypothesis.type, places[id]!, found))
      return mixHash key found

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
  (subnodes stx).filterMap fun node =>
    if node.isOfKind ``Parser.Tactic.tacticSeq1Indented then some node[0].getSepArgs
    else if node.isOfKind ``Parser.Tactic.tacticSeqBracketed then some node[1].getSepArgs
    else none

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
    let isSimp := (simpExtension.getState context.env).isLemma (.decl name)
    found := found.push <| json% {
      start: $((byteRange stx).1), name: $(spellings[name]!), is_lemma: $isLemma, is_simp: $isSimp}
  return found

/-- Where a proof is applied to something that is no proof, and that unification may therefore find.
Each is given by the name that is applied, and the place among its arguments. -/
def dataArgumentsIn (command : Elaborated) : IO (Array (String × Nat)) := do
  let terms := command.trees.foldl (init := ({} : Std.HashMap (Nat × Nat) (ContextInfo × TermInfo)))
    fun found tree => tree.foldInfo (init := found) fun context info found =>
      match info with
      | .ofTermInfo term => found.insertIfNew (byteRange term.stx) (context, term)
      | _ => found
  let provesAt (stx : Syntax) : IO (Option Bool) := terms[byteRange stx]?.mapM fun (context, term) =>
    context.runMetaM term.lctx (try isProof term.expr catch _ => pure false)
  let mut seen : Std.HashSet (String × Nat) := {}
  let mut found := #[]
  for node in subnodes command.stx do
    unless node.isOfKind ``Parser.Term.app do continue
    let (mark, head) := if node[0].isOfKind ``Parser.Term.explicit then ("@", node[0][1]) else ("", node[0])
    let places := (Array.range node[1].getNumArgs).map fun place => (s!"{mark}{head.getId}", place)
    if !head.isIdent || places.all seen.contains then continue
    unless (← provesAt node) == some true do continue
    for place in places do
      if (← provesAt node[1][place.2]) == some false then found := found.push place
    seen := seen.insertMany places
  return found

/-- The locals that occur in what the goals of a command were assigned in the end. -/
def localsInProofs (command : Elaborated) : FVarIdSet :=
  let outermost := command.trees.foldl (init := #[]) fun found tree =>
    tree.foldInfo (init := found) fun _ info found =>
      match info with
      | .ofTacticInfo step =>
        let (first, last) := byteRange step.stx
        if found.back?.any (fun (a, b, _) => a ≤ first && last ≤ b) || last == 0 then found
        else found.push (first, last, step.mctxAfter)
      | _ => found
  let used := outermost.foldl (init := {}) fun used (_, _, mctx) =>
    mctx.eAssignment.foldl (fun used _ value => collectFVars used value) used
  (used : CollectFVars.State).fvarSet

/-- Whether none of these locals is one that the step added to its first goal. -/
def isIdle (used : FVarIdSet) (step : TacticInfo) : Bool :=
  let first := fun (goals : List MVarId) => (goals.head?.bind step.mctxAfter.findDecl?).map (·.lctx)
  match first step.goalsBefore, first step.goalsAfter with
  | some before, some after =>
    after.foldl (fun idle decl => idle && !used.contains decl.fvarId) true (start := before.numIndices)
  | _, _ => false

/-- The blocks as Python reads them, and the executions of each step by its id. -/
def outline (command : Elaborated) (hashes : Hashes) : IO (Array Json × Array (Array Visit)) := do
  let visits := visitsIn command
  let used := localsInProofs command
  let mut (blocks, saved) := (#[], #[])
  for steps in blocksIn command.stx do
    let mut described := #[]
    for step in steps do
      let (first, last) := byteRange step
      let runs := visits.getD (first, last, step.getKind) #[]
      let facts ← runs.mapM fun visit => atGoals visit 0 do
        let goals := visit.2.goalsBefore
        return (← goalsKey hashes (fun _ => true) goals, ← goals.allM fun goal => goal.withContext do isProp (← goal.getType))
      let locals := (runs[0]?.bind fun (_, info) => info.goalsBefore.head?.bind info.mctxBefore.findDecl?)
        |>.map (·.lctx.foldl (·.push ·.userName) #[]) |>.getD #[] |>.filter (!·.hasMacroScopes)
      described := described.push <| json% {
        locals: $locals, is_idle: $(runs.all (isIdle used ·.2)),
        id: $saved.size, start: $first, "end": $last, key: $(toString (hash (facts.map (·.1)))),
        proves: $(!runs.isEmpty && facts.all (·.2)),
        goals: $(runs.foldl (max · ·.2.goalsBefore.length) 0),
        closes: $(runs.all (·.2.goalsAfter.isEmpty))}
      saved := saved.push runs
    blocks := blocks.push (json% {steps: $described})
  return (blocks, saved)

end Probe
