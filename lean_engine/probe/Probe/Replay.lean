import Probe.Basic

/-! Has the kernel check a compiled module's constants again, since a module can switch that off. -/

namespace Probe
open Lean

/-- The claim `a = b` of the term `Lean.ofReduceBool a b _`, which `native_decide` makes up to Lean 4.28.
To check it, the kernel would run the compiled code of `a`. -/
def evaluation? (imported : Environment) (e : Expr) : Option Expr := do
  let mkApp3 (.const name _) program result _ := e | none
  let type ← [(`Lean.ofReduceBool, ``Bool), (`Lean.ofReduceNat, ``Nat)].lookup name
  -- Lean 4.35 has no such axioms, so there a project could define these names.
  guard (imported.find? name matches some (.axiomInfo _))
  guard !(program.hasLooseBVars || result.hasLooseBVars)
  return mkApp3 (.const ``Eq [1]) (mkConst type) program result

def usesEvaluation (uses : Array Name) : Bool :=
  uses.contains `Lean.ofReduceBool || uses.contains `Lean.ofReduceNat

/-- The term with each evaluation taken on trust. The `axioms` gate counts each as an axiom of its own. -/
def assumingEvaluations (imported : Environment) (term : Expr) : Expr :=
  term.replace fun e => (evaluation? imported e).map (mkApp2 (.const ``sorryAx [0]) · (toExpr false))

structure Replay where
  imported : Environment
  own : Std.HashMap Name ConstantInfo
  checked : IO.Ref Kernel.Environment
  /-- False while the constants that it uses are being added. -/
  isAdded : IO.Ref (Std.HashMap Name Bool)

def rejection (name : Name) (reason : String) : IO α :=
  throw (IO.userError s!"in '{name}': {reason}")

def Replay.submit (replay : Replay) (name : Name) (declaration : Declaration) : IO Unit := do
  let unlimited := maxRecDepth.set (maxHeartbeats.set {} 0) 0
  match (← replay.checked.get).addDecl unlimited declaration with
  | .ok env => replay.checked.set env
  | .error error => rejection name (← (error.toMessageData {}).toString)

/-- Such constants are left out. The kernel lets no other constant use them. -/
def isUnchecked (info : ConstantInfo) : Bool := info.isUnsafe || info.isPartial

/-- The types that are declared together with this one. -/
def Replay.family (replay : Replay) (info : InductiveVal) : IO (List InductiveType) :=
  info.all.mapM fun name => do
    let some (ConstantInfo.inductInfo member) := replay.own[name]? | rejection info.name s!"{name} is no type"
    let ctors ← member.ctors.mapM fun name => do
      let some (ConstantInfo.ctorInfo { type, .. }) := replay.own[name]? | rejection info.name s!"{name} is no constructor"
      pure { name, type : Constructor }
    pure { name, type := member.type, ctors }

/-- The constant under whose name a whole family of types is added, with its constructors and recursors. -/
def Replay.leader (replay : Replay) (name : Name) : Name :=
  let type := match replay.own[name]? with
    | some (.ctorInfo info) => info.induct
    | some (.recInfo info) => info.all.headD name
    | _ => name
  if let some (ConstantInfo.inductInfo info) := replay.own[type]? then info.all.headD type else type

/-- What the kernel is given for a constant that is not an inductive type. -/
def Replay.declaration? (replay : Replay) (info : ConstantInfo) (assume : Expr → Expr) : Option Declaration :=
  match info with
  | .axiomInfo info => some (.axiomDecl { info with type := assume info.type })
  | .defnInfo info => some (.defnDecl { info with type := assume info.type, value := assume info.value })
  | .opaqueInfo info => some (.opaqueDecl { info with type := assume info.type, value := assume info.value })
  | .thmInfo info =>
    -- Two modules may each derive the same equation lemma. The import has compared their statements.
    let isCopy := replay.imported.find? info.name matches some (.thmInfo _)
    let name := if isCopy then .num (info.name ++ `_copy) 0 else info.name
    some (.thmDecl { info with name, type := assume info.type, value := assume info.value })
  | .quotInfo _ => some .quotDecl
  | _ => none

/-- Adds a constant of the module, after those that it uses. -/
partial def Replay.add (replay : Replay) (name : Name) : IO Unit := do
  let name := replay.leader name
  let some info := replay.own[name]? | return
  if let some isAdded := (← replay.isAdded.get)[name]? then
    unless isAdded do rejection name "it depends on itself"
    return
  if isUnchecked info then return
  replay.isAdded.modify (·.insert name false)
  let assumingIn := fun uses => if usesEvaluation uses then assumingEvaluations replay.imported else id
  if let .inductInfo info := info then
    let types ← replay.family info
    let terms := types.flatMap fun type => type.type :: type.ctors.map (·.type)
    let uses := terms.toArray.flatMap (·.getUsedConstants)
    (uses.filter (replay.leader · != name)).forM replay.add
    replay.submit name (.inductDecl info.levelParams info.numParams types false)
  else
    let uses := directUses info
    (if info matches .quotInfo _ then #[``Eq] else uses).forM replay.add
    (replay.declaration? info (assumingIn uses)).forM (replay.submit name)
  replay.isAdded.modify (·.insert name true)

/-- Whether a stored constant is the one that the kernel has. It derives all but plain declarations itself. -/
def agreesWithKernel (stored : ConstantInfo) (derived : Option ConstantInfo) : Bool :=
  let facts := fun (info : InductiveVal) =>
    (info.toConstantVal, info.all, info.ctors, [info.numParams, info.numIndices, info.numNested],
      [info.isRec, info.isUnsafe, info.isReflexive])
  match stored, derived with
  | .inductInfo stored, some (.inductInfo derived) => facts stored == facts derived
  | .ctorInfo stored, some (.ctorInfo derived) => stored == derived
  | .recInfo stored, some (.recInfo derived) => stored == derived
  | .quotInfo stored, some (.quotInfo derived) => stored.toConstantVal == derived.toConstantVal
  | .axiomInfo _, some (.axiomInfo _) | .defnInfo _, some (.defnInfo _)
  | .thmInfo _, some (.thmInfo _) | .opaqueInfo _, some (.opaqueInfo _) => true
  | _, derived => derived.isNone && isUnchecked stored

/-- Why the kernel rejects these constants on top of `imported`, if it does. -/
def replayError? (imported : Environment) (constants : Array ConstantInfo) : IO (Option String) := do
  let replay : Replay := {
    imported, own := .ofList (constants.toList.map fun info => (info.name, info))
    checked := ← IO.mkRef imported.toKernelEnv, isAdded := ← IO.mkRef {} }
  try
    constants.forM (replay.add ·.name)
    let checked ← replay.checked.get
    for info in constants do
      unless agreesWithKernel info (checked.find? info.name) do
        rejection info.name "it is not what the kernel derives"
    pure none
  catch error => pure (some (toString error))

end Probe
