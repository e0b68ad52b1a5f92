import Probe.Frontend

/-! Syntax trees for Python, and the binder that each use of a local name refers to. -/

namespace Probe
open Lean Elab

/-- Three numbers for each node, children before their parent. The first is an index into `kinds`.
A token or an identifier goes on with its byte range, any other node with its count of children. -/
structure FlatTree where
  kinds : Array Name := #[`token, `ident]
  numbers : Array Nat := #[]

def FlatTree.push (tree : FlatTree) (kind : Name) (first second : Nat) : FlatTree :=
  let ⟨kinds, numbers⟩ := tree
  let index := kinds.idxOf kind
  ⟨if index == kinds.size then kinds.push kind else kinds, numbers.push index |>.push first |>.push second⟩

/-- Nodes that only wrap others. Their children take their place. -/
def isWrapper (kind : Name) : Bool :=
  kind == nullKind || kind == groupKind || kind == hygieneInfoKind || kind == `patternIgnore
    || kind == ``Parser.Tactic.tacticSeq || kind.getRoot == `token

/-- Returns how many nodes stand for the syntax: none if it is empty, several for a wrapper. -/
partial def flatten (stx : Syntax) : StateM FlatTree Nat := do
  let .node _ kind children := stx | do
    let some range := stx.getRange? | return 0
    modify (·.push (if stx.isIdent then `ident else `token) range.start.byteIdx range.stop.byteIdx)
    return 1
  -- The readings of an ambiguous notation cover the same text. `(` and `·` hide an empty name.
  if kind == choiceKind || kind == `Lean.Parser.Term.hygienicLParen then return ← flatten stx[0]
  -- The steps between braces make a block like any other.
  let children := if kind == ``Parser.Tactic.tacticSeqBracketed
    then children.modify 1 (mkNode ``Parser.Tactic.tacticSeq1Indented #[·]) else children
  let children := if kind == ``Parser.Term.cdot then #[stx[0]] else children
  let count ← children.foldlM (fun count child => (count + ·) <$> flatten child) 0
  if count == 0 || isWrapper kind then return count
  modify (·.push kind count 0)
  return 1

def treeJson (stx : Syntax) : Json :=
  let (_, tree) := (flatten stx).run {}
  json% {kinds: $(tree.kinds.map (·.toString (escape := false))), numbers: $tree.numbers}

/-- One thing that a place in a proof has seen on its way from the statement. -/
inductive Seen where
  | context (locals : LocalContext)
  | binder (name : Name) (start : Nat)

/-- Binders and uses are known by the byte at which they start. -/
structure Bindings where
  binderOf : Std.HashMap FVarId Nat := {}
  /-- What led to each goal, latest first. -/
  histories : Std.HashMap MVarId (List Seen) := {}
  binders : Std.HashSet Nat := {}
  /-- Each use of a local name, with its binder if that is in the text. -/
  uses : Std.HashMap Nat (Option Nat) := {}

instance : ToJson Bindings where
  toJson bindings := json% {binders: $bindings.binders.toArray, uses: $bindings.uses.toArray}

/-- `simp at h`, `subst` and `cases` put copies in the place of hypotheses, and Lean records no
binder for a copy. It stands for what last had its name. -/
def findBinder (decl : LocalDecl) (history : List Seen) : StateM Bindings (Option Nat) := do
  if let some start := (← get).binderOf[decl.fvarId]? then return start
  let known := (← get).binderOf
  let found := history.findSome? fun
    | .context locals => (locals.findFromUserName? decl.userName).bind (known[·.fvarId]?)
    | .binder name start => if name == decl.userName then some start else none
  if let some start := found then modify fun s => { s with binderOf := s.binderOf.insert decl.fvarId start }
  return found

/-- The history of a goal. If it is new, it came about after `history`. -/
def historyOf (mctx : MetavarContext) (goal : MVarId) (history : List Seen) : StateM Bindings (List Seen) := do
  if let some known := (← get).histories[goal]? then return known
  let history := ((mctx.findDecl? goal).map (.context ·.lctx :: history)).getD history
  modify fun s => { s with histories := s.histories.insert goal history }
  return history

/-- Records a term that is a local name. Returns the history, with that name if it is a binder. -/
def recordName (term : TermInfo) (history : List Seen) : StateM Bindings (List Seen) := do
  let .fvar id := term.expr.consumeMData | return history
  let (some decl, some position) := (term.lctx.find? id, term.stx.getPos? (canonicalOnly := true))
    | return history
  let start := position.byteIdx
  if term.isBinder then
    modify fun s => { s with binderOf := s.binderOf.insert id start, binders := s.binders.insert start }
    return .binder decl.userName start :: history
  if term.stx.isIdent && decl.userName.isPrefixOf term.stx.getId then
    let binder ← findBinder decl history
    modify fun s => { s with uses := s.uses.insertIfNew start binder }
  return history

/-- Returns the history for what follows. A binder does not outlive the term or tactic around it. -/
partial def recordNames (history : List Seen) : InfoTree → StateM Bindings (List Seen)
  | .hole _ => return history
  | .context _ tree => recordNames history tree
  | .node (.ofTermInfo term) children => do
    discard <| children.foldlM recordNames history
    recordName term history
  | .node (.ofTacticInfo step) children => do
    let before ← step.goalsBefore.mapM (historyOf step.mctxBefore · history)
    let after ← children.foldlM recordNames (before.headD history)
    step.goalsAfter.forM (discard <| historyOf step.mctxAfter · after)
    return history
  | .node _ children => children.foldlM recordNames history

def bindingsIn (trees : Array InfoTree) : Bindings :=
  ((trees.forM (discard <| recordNames [] ·)).run {}).2

/-- The binders of the names that can be used in a step's first goal. -/
def bindersBefore (step : TacticInfo) : StateM Bindings (Array Nat) := do
  let some goal := step.goalsBefore.head? | return #[]
  let some decl := step.mctxBefore.findDecl? goal | return #[]
  let history ← historyOf step.mctxBefore goal []
  decl.lctx.foldlM (init := #[]) fun found hypothesis => do
    if hypothesis.userName.hasMacroScopes then return found
    return found ++ (← findBinder hypothesis history).toArray

end Probe
