import Probe.Outline
import Probe.Shape
import Probe.Tree

/-! A warm session on one module: elaborates text at saved states, and tactics at saved goals. -/

namespace Probe
open Lean Elab

/-- A command that was elaborated with its outline. -/
structure Outlined where
  before : Command.State
  command : Elaborated
  /-- For each step, the goals before it. -/
  goals : Array (Array Visit)
  hashes : Hashes

/-- What a session remembers. A state is known by a number, and so is the command that led to it. -/
structure Server where
  states : Std.HashMap Nat Command.State := {}
  lastState : Nat := 0
  outlined : Std.HashMap Nat Outlined := {}
  path : String := ""
  axioms : NameMap (Array Name) := {}

/-- Starts the session, in the state after the module's imports. -/
unsafe def importHeader (server : IO.Ref Server) (request : Json) : IO Json := do
  let path ← field String request "source"
  let (state, _) ← importFor request (Parser.mkInputContext (← IO.FS.readFile path) path)
  server.set { states := .ofList [(0, state)], path }
  return json% {state: 0}

/-- Lowers `maxHeartbeats` for one elaboration; it is never raised above the project's own. -/
def capped (state : Command.State) (cap : Nat) : Command.State :=
  { state with scopes := state.scopes.modifyHead fun scope =>
      let own := maxHeartbeats.get scope.opts
      { scope with opts := maxHeartbeats.set scope.opts (if own == 0 then cap else min own cap) } }

/-- The axioms that `#print axioms` would list. That command would walk the module's proofs again
on every call, so results are kept for what is `settled`: declared before the command in hand. -/
partial def axiomsUnder (server : IO.Ref Server) (settled env : Environment) (names : Array Name) :
    IO (Array Name) :=
  names.foldlM (init := #[]) fun found name => do
    let isSettled := (settled.setExporting false).contains name
    let below ← match (← server.get).axioms.find? name |>.filter fun _ => isSettled with
      | some known => pure known
      | none => do
        let below ← match env.getModuleIdxFor? name, env.find? name with
          | none, some info@(.thmInfo _) | none, some info@(.defnInfo { safety := .safe, .. }) =>
            axiomsUnder server settled env (directUses info)
          | _, _ => runMeta env (collectAxioms name)
        if isSettled then server.modify fun s => { s with axioms := s.axioms.insert name below }
        pure below
    return found ++ below.filter (!found.contains ·)

/-- Learns the axioms of declarations whose proofs this session may skip. -/
def assumeAxioms (server : IO.Ref Server) (request : Json) : IO Json := do
  for (name, axioms) in ← field (Array (String × Array String)) request "axioms" do
    server.modify fun s => { s with axioms := s.axioms.insert name.toName (axioms.map (·.toName)) }
  return json% {}

/-- The statements and bodies that a command declares, as text that ignores their proofs. -/
def meaningOf (env : Environment) (named : Array ConstantInfo) : IO (Array String) := runMeta env do
  named.mapM fun info => do
    let shapes := [← typeShape info, ← bodyShape info].map fun shape => (shape.text, shape.constants)
    return s!"{info.name} {hash shapes}"

/-- Forgets where each `variable` was written. Each command is a text of its own, so a linter would
take that position for one in the next command. -/
def withoutPlaces (state : Command.State) : Command.State :=
  { state with scopes := state.scopes.modifyHead fun scope =>
      { scope with varDecls := scope.varDecls.map (⟨·.raw.rewriteBottomUp (·.setInfo .none)⟩) } }

def requestedState (server : IO.Ref Server) (request : Json) : IO Command.State := do
  let some state := (← server.get).states[← field Nat request "state"]?
    | throw (IO.userError "unknown state")
  return state

def requestedCommand (server : IO.Ref Server) (request : Json) : IO Outlined := do
  let some outlined := (← server.get).outlined[← field Nat request "state"]?
    | throw (IO.userError "unknown command")
  return outlined

def requestedStep (server : IO.Ref Server) (request : Json) : IO (Array Visit) := do
  let some visits := (← requestedCommand server request).goals[← field Nat request "step"]?
    | throw (IO.userError "unknown step")
  return visits

def isAtEnd (input : Parser.InputContext) (byte : Nat) : Bool :=
  byte ≥ input.fileMap.source.utf8ByteSize

/-- Elaborates one command at a saved state, and saves the state after it. -/
def elaborateText (server : IO.Ref Server) (request : Json) : IO Json := do
  let before ← requestedState server request
  let input := Parser.mkInputContext (← field String request "text") (← server.get).path
  let cap ← field (Option Nat) request "cap"
  let command ← elaborateNext input ((cap.map (capped before)).getD before) {}
    (skipProofs := ← field Bool request "skip_proofs")
  let mut errors ← textsAt command.messages .error
  unless isAtEnd input command.position.pos.byteIdx do errors := "more than one command" :: errors
  let id ← server.modifyGet fun s =>
    let id := s.lastState + 1
    (id, { s with lastState := id, states := s.states.insert id (withoutPlaces command.state) })
  let unused := command.messages.filter (·.data.hasTag (· == `linter.unusedSimpArgs)) |>.map fun message =>
    [message.pos, message.endPos.getD message.pos].map (input.fileMap.ofPosition · |>.byteIdx)
  let answer := json% {
    unused_arguments: $unused, state: $id, errors: $errors, warnings: $(← textsAt command.messages .warning),
    infos: $(← textsAt command.messages .information), heartbeats: $command.heartbeats}
  unless errors.isEmpty && (← field Bool request "outline") do return answer
  let hashes : Hashes ← IO.mkRef {}
  let (blocks, goals) ← outline command hashes
  server.modify fun s => { s with outlined := s.outlined.insert id { before, command, goals, hashes } }
  let added := addedConstants before.env command.state.env
  let env := command.state.env.setExporting false
  let named := added.filter fun info => (rangesOf? env info.name).isSome
  let axioms ← named.mapM fun info =>
    return (toString info.name, (← axiomsUnder server before.env env #[info.name]).map toString)
  return answer.mergeObj <| json% {
    blocks: $blocks, mentions: $(← mentionsIn command), body_start: $(bodyStart command.stx),
    data_arguments: $(← dataArgumentsIn command), meaning: $(← meaningOf env named), axioms: $axioms,
    uses: $((added.flatMap directUses).map toString)}

/-- Drops all but some states, and all but some commands' goals, which hold most of the memory. -/
def release (server : IO.Ref Server) (request : Json) : IO Json := do
  let states := Std.HashSet.ofArray (← field (Array Nat) request "states")
  let commands ← field (Array Nat) request "commands"
  server.modify fun s => { s with
    states := s.states.filter fun id _ => states.contains id
    outlined := s.outlined.filter fun id _ => commands.contains id }
  return json% {}

def parseTactics (context : ContextInfo) (text : String) : Option Syntax :=
  let input := Parser.mkInputContext text ""
  let parser := Parser.andthenFn Parser.whitespace Parser.Tactic.tacticSeq.fn
  let result := parser.run input
    { env := context.env, options := context.options, currNamespace := context.currNamespace,
      openDecls := context.openDecls }
    (Parser.getTokenTable context.env) (Parser.mkParserState text)
  if result.allErrors.isEmpty && isAtEnd input result.pos.byteIdx then some result.stxStack.back else none

/-- The tree of an elaborated command, its local names, and the binders in scope before each step. -/
def resolveCommand (server : IO.Ref Server) (request : Json) : IO Json := do
  let { command, goals, .. } ← requestedCommand server request
  let scopes := goals.mapM fun visits => (visits[0]?.map (bindersBefore ·.2)).getD (pure #[])
  let (scopes, bindings) := scopes.run (bindingsIn command.trees)
  return json% {tree: $(treeJson command.stx), bindings: $bindings, scopes: $scopes}

/-- The tree of a text that is one command, or null. Nothing is elaborated. -/
def parseCommandText (server : IO.Ref Server) (request : Json) : IO Json := do
  let state ← requestedState server request
  let scope := state.scopes.head!
  let input := Parser.mkInputContext (← field String request "text") ""
  let (stx, next, errors) := Parser.parseCommand input
    { env := state.env, options := scope.opts, currNamespace := scope.currNamespace,
      openDecls := scope.openDecls } {} {}
  return if errors.hasErrors || !isAtEnd input next.pos.byteIdx then .null else treeJson stx

/-- The tree of a tactic block, read with the notation that is in force at a step, or null. -/
def parseTacticText (server : IO.Ref Server) (request : Json) : IO Json := do
  let text ← field String request "text"
  let tactics := (← requestedStep server request)[0]?.bind (parseTactics ·.1 text)
  return (tactics.map treeJson).getD .null

/-- What tactics that ran without an error left behind. -/
structure Outcome where
  closes : Bool
  left : List MVarId
  mctx : MetavarContext
  traces : List String
  warnings : List String
  env : Environment
  proofs : List Expr
  /-- The type of the last hypothesis of the first goal that is left. -/
  newest : Option Expr
  trees : Array InfoTree

/-- Nothing if the tactics fail. -/
def runTactics (visit : Visit) (text : String) (cap : Nat) (onTrue : Bool) : IO (Option Outcome) := do
  let some tactics := parseTactics visit.1 text | return none
  -- `Tactic.run` swallows an aborted tactic, which may have dropped its goals.
  let finished ← IO.mkRef false
  let run (goals : List MVarId) : TermElabM (List MVarId) := Tactic.run goals.head! do
    Tactic.setGoals goals
    Tactic.withoutRecover (Tactic.evalTactic tactics)
    -- `simpa using` leaves its term's postponed errors to whoever runs the block.
    Term.synthesizeSyntheticMVarsNoPostponing
    finished.set true
  try
    atGoals visit cap do
      -- The saved environment is the one after the command, where a simp lemma proves itself.
      for name in [`simp, `grind, `aesop] do
        try visit.1.parentDecl?.forM (Attribute.erase · name) catch _ => pure ()
      Core.resetMessageLog
      let goals ← if onTrue then pure [(← Meta.mkFreshExprMVar (mkConst ``True)).mvarId!]
        else pure visit.2.goalsBefore
      let levelNames ← goals.head!.withContext do
        let types := (← getLCtx).foldl (·.push ·.type) #[← goals.head!.getType]
        return (← types.mapM instantiateMVars).foldl collectLevelParams {} |>.params.toList
      let left ← (run goals).run' { declName? := visit.1.parentDecl?, errToSorry := false } { levelNames }
      if (← Core.getMessageLog).hasErrors || !(← finished.get) then return none
      let proofs ← goals.mapM (instantiateMVars <| .mvar ·)
      if proofs.any (·.hasSyntheticSorry) then return none
      -- A `by` inside a term runs later, and leaves a hole in the tree that is filled here.
      let info := (← getInfoState).substituteLazy.get
      let newest ← left.head?.bindM fun goal => do (← goal.getDecl).lctx.lastDecl.mapM (instantiateMVars ·.type)
      return some {
        trees := info.trees.toArray.map (·.substitute info.assignment)
        proofs, newest, env := (← getEnv).setExporting false
        left, mctx := ← getMCtx
        closes := left.isEmpty, traces := ← (← getTraces).toList.mapM (·.msg.toString)
        warnings := ← textsAt (← Core.getMessageLog).toList .warning }
  catch _ => return none

/-- Equal if tactics leave equal goals with equal tags. -/
def leftKey (hashes : Hashes) (visit : Visit) (outcome : Outcome) : IO UInt64 := atGoals visit 0 do
  let before := (← visit.2.goalsBefore.head!.getDecl).lctx
  setMCtx outcome.mctx
  let tags ← outcome.left.mapM fun goal => return (← goal.getTag).eraseMacroScopes
  return mixHash (← goalsKey hashes before.contains outcome.left) (hash tags)

/-- Runs tactics in place of a step, on each list of goals that the step was run on. -/
def tryTactics (server : IO.Ref Server) (request : Json) : IO Json := do
  let visits ← requestedStep server request
  let settled := (← requestedCommand server request).before.env
  let start ← IO.getNumHeartbeats
  let mut results := #[]
  for visit in visits do
    if visit.2.goalsBefore.isEmpty then break
    let some result ← runTactics visit (← field String request "text") (← field Nat request "cap")
      (← field Bool request "on_true") | break
    results := results.push result
  let heartbeats := ((← IO.getNumHeartbeats) - start) / 1000
  let ran := results.size == visits.size
  let closes := ran && results.all (·.closes)
  let axioms ← (if ran then results else #[]).flatMapM fun result =>
    axiomsUnder server settled result.env (result.proofs.toArray.flatMap (·.getUsedConstants))
  let left ← (visits.zip results).mapM fun (visit, result) => do
    leftKey (← requestedCommand server request).hashes visit result
  let bindings := bindingsIn (if ran then results.flatMap (·.trees) else #[])
  return json% {
    bindings: $bindings, ran: $ran, closes: $closes, axioms: $(axioms.map toString),
    messages: $(results.toList.flatMap (·.traces)), warnings: $(results.toList.flatMap (·.warnings)),
    left: $(toString (hash left)), heartbeats: $heartbeats}

end Probe
