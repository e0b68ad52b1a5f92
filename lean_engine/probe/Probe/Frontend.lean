import Probe.Basic

/-! Elaborates one command at a time, on one thread, with the options that Lake uses. -/

namespace Probe
open Lean Elab

unsafe def importFor (request : Json) (input : Parser.InputContext) :
    IO (Command.State × Parser.ModuleParserState) := do
  let setup ← ModuleSetup.load (← field String request "setup")
  let (header, position, messages) ← Parser.parseHeader input
  enableInitializersExecution
  setup.dynlibs.forM loadDynlib
  let options := setup.options.toOptions
  let (env, messages) ← processHeader header options messages input
    (plugins := setup.plugins) (leakEnv := true) (mainModule := setup.name)
  for message in messages.toList do
    if message.severity == .error then throw (IO.userError (← message.toString))
  -- With asynchronous elaboration the heartbeat counter would miss most of the work.
  let options := Elab.async.set (← Language.Lean.reparseOptions options) false
  return (Command.mkState env {} options, position)

structure Elaborated where
  stx : Syntax
  state : Command.State
  position : Parser.ModuleParserState
  messages : List Message
  trees : Array InfoTree
  /-- In thousands, the unit of `maxHeartbeats`. -/
  heartbeats : Nat

partial def subnodes (stx : Syntax) (found : Array Syntax := #[]) : Array Syntax :=
  stx.getArgs.foldl (fun found child => subnodes child found) (found.push stx)

/-- Whether it only states theorems, so that what follows cannot depend on its tactics. -/
def isOnlyTheorems (stx : Syntax) : Bool :=
  let has := fun (words : List String) => (stx.find? (words.contains ·.getAtomVal)).isSome
  has ["theorem", "lemma"] && !has ["def", "abbrev", "instance", "where", "macro", "elab", "`("]

/-- Puts `sorry` in the place of each body that has tactics. `rfl` stays, since `dsimp` may use it. -/
def withoutProofs (stx : Syntax) : Syntax := Id.run <| stx.replaceM fun part =>
  let isBody := [``Parser.Command.declValSimple, ``Parser.Command.declValEqns].contains part.getKind
  if isBody && (part.find? (·.isOfKind ``Parser.Term.byTactic)).isSome then
    some (Unhygienic.run (withRef part `(Parser.Command.declValSimple| := sorry))).raw
  else none

/-- With `skipProofs`, the state after a theorem is reached for the price of its statement. -/
def elaborateNext (input : Parser.InputContext) (state : Command.State)
    (position : Parser.ModuleParserState) (skipProofs := false) : IO Elaborated := do
  let scope := state.scopes.head!
  let context : Parser.ParserModuleContext :=
    { env := state.env, options := scope.opts, currNamespace := scope.currNamespace,
      openDecls := scope.openDecls }
  let start ← IO.getNumHeartbeats
  let (stx, next, parseErrors) := Parser.parseCommand input context position {}
  let elaborated := if skipProofs && isOnlyTheorems stx then withoutProofs stx else stx
  let (_, { commandState := after, .. }) ← (Frontend.elabCommandAtFrontend elaborated).run { inputCtx := input }
    |>.run { commandState := state, parserState := next, cmdPos := position.pos }
  return {
    stx, position := next, heartbeats := ((← IO.getNumHeartbeats) - start) / 1000
    -- Under `warningAsError`, a `sorry` that stands for a skipped proof would fail its command.
    messages := parseErrors.toList ++ after.messages.toList.map fun message =>
      if message.data.hasTag (· == `hasSorry) then { message with severity := .warning } else message
    trees := after.infoState.substituteLazy.get.trees.toArray
    state := { after with messages := {}, infoState := {}, snapshotTasks := #[], traceState := {} } }

def textsAt (messages : List Message) (severity : MessageSeverity) : IO (List String) :=
  (messages.filter (·.severity == severity)).mapM (·.data.toString)

def addedConstants (before after : Environment) : Array ConstantInfo :=
  let old := before.constants.map₂
  after.constants.map₂.foldl (init := #[]) fun added name info =>
    if old.contains name then added else added.push info

def byteRange (stx : Syntax) : Nat × Nat :=
  ((stx.getPos?.getD 0).byteIdx, (stx.getTailPos?.getD 0).byteIdx)

/-- Where the statement ends and the proof or body begins. -/
def bodyStart (stx : Syntax) : Option Nat :=
  let kinds := [``Parser.Command.declValSimple, ``Parser.Command.declValEqns,
    ``Parser.Command.whereStructInst]
  (stx.find? (kinds.contains ·.getKind)).map (byteRange · |>.1)

end Probe
