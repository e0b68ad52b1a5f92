import Probe.Index
import Probe.Serve

/-! The theorems of which a goal is a special case, each with the arguments that it takes there. -/

namespace Probe
open Lean Elab Meta

/-- A comparison of whole numbers, which `decide` or `omega` may prove if no hypothesis does. -/
def isSideCondition (type : Expr) : Bool :=
  match plainRelation type with
  | mkApp4 (.const relation _) (.const numbers _) _ _ _
  | .app (.const ``Not _) (mkApp3 (.const relation _) (.const numbers _) _ _) =>
    [``LE.le, ``LT.lt, ``Eq].contains relation && [``Nat, ``Int].contains numbers
  | _ => false

/-- How many may stay open. A generic lemma about numbers, or a library's `↔`, would leave all the work to one. -/
def sideConditionsFor (env : Environment) (entry : Lemma) (goal : Expr) : Nat :=
  if (entry.isGeneric && isSideCondition goal) || (entry.half.isSome && isInLibrary env entry.name) then 0 else 1

/-- Not if it is deprecated, generated, or serves a tactic. Lean's own namespace is for goals about it. -/
def isCitable (env : Environment) (goal : Expr) (name : Name) : Bool :=
  let hidden := [`Internal, `Tactic, `Meta, `Omega, `Linear, `Simproc, `injEq, `sizeOf_spec]
  let isLeans := fun (name : Name) => name.getRoot == `Lean
  !(Linter.isDeprecated env name || (label name).isInternalDetail || isReservedName env name
    || (label name).components.any hidden.contains || (isLeans name && !goal.getUsedConstants.any isLeans))

/-- Assigns a local to each of these, or leaves up to `spare` side conditions open. -/
partial def assumeAll (locals : Array Expr) (spare : Nat) : List Expr → MetaM Bool
  | [] => return true
  | wanted :: rest => do
    if ← wanted.mvarId!.isAssigned then return ← assumeAll locals spare rest
    let type ← instantiateMVars (← inferType wanted)
    locals.anyM (fun found => commitWhen do
        isDefEq type (← inferType found) <&&> isDefEq wanted found <&&> assumeAll locals spare rest)
      <||> pure (spare > 0 && isSideCondition type) <&&> assumeAll locals (spare - 1) rest

/-- How to write an argument. It is `needed` unless Lean can infer it. An open one has no text. -/
def describeArgument (needed : Bool) (argument : Expr) : MetaM Json := do
  let argument := (← instantiateMVars argument).eta
  let printed := (← ppExpr argument).pretty 1000
  let isReadable := !printed.any (fun c => c == '✝' || c == '⋯') && (argument.isFVar || printed.length ≤ 30)
  let isAtom := !printed.any (fun c => c == ' ' || c == '-') || argument.listLit?.isSome
  let text := if argument.isMVar then "" else if !isReadable then (if needed then "‹_›" else "_")
    else if isAtom then printed else s!"({printed})"
  return json% {text: $text, is_needed: $needed}

/-- Data other than a variable or a type. -/
def isValue (argument : Expr) : MetaM Bool := do
  if (← instantiateMVars argument).isFVar || (← isType argument <||> isProof argument) then return false
  return (← isClass? (← inferType argument)).isNone

/-- The explicit arguments before and after `half` with which a lemma proves the goal. -/
def argumentsFor (entry : Lemma) (goal : Expr) (locals : Array Expr) : OptionT MetaM Json := do
  let cited ← mkConstWithFreshMVarLevels entry.name
  let (first, firstKinds, whole) ← forallMetaTelescope (← inferType cited)
  let sides := whole.consumeMData.getAppArgs
  let part ← match entry.half with
    | some half => inferType (mkApp (mkAppN (mkConst half) sides) (mkAppN cited first))
    | none => pure whole
  let (second, secondKinds, conclusion) ← forallMetaTelescope part
  guard (← isDefEq (if entry.isLoose then conclusion.consumeMData.appFn! else conclusion) goal)
  let (all, kinds) := (first ++ second, firstKinds ++ secondKinds)
  let ofKind := fun (test : BinderInfo → Bool) (xs : Array Expr) =>
    xs.filter fun x => test kinds[all.idxOf x]!
  let needed ← (ofKind (·.isExplicit) all).filterM fun x => do
    return !(← x.mvarId!.isAssigned) && (← isProof x)
  guard (← assumeAll locals (sideConditionsFor (← getEnv) entry goal) needed.toList)
  for wanted in ofKind (·.isInstImplicit) all do
    let .some found ← trySynthInstance (← inferType wanted) | failure
    guard (← withDefault (isDefEq wanted found))
  guard (← all.allM fun x => return needed.contains x || !(← instantiateMVars x).hasExprMVar)
  -- Unless some value is given for a variable, the two theorems only start alike.
  guard (!entry.isLoose || (← all.anyM fun x => isValue x))
  let describe := fun (xs : Array Expr) =>
    (ofKind (·.isExplicit) xs).mapM fun x => describeArgument (needed.contains x) x
  return json% {arguments: $(← describe first), later_arguments: $(← describe second)}

/-- The goal as `.symm` would need it. -/
def reversed? : Expr → Option Expr
  | mkApp2 relation left right =>
    if [``Eq, ``Iff, ``Ne].contains (relation.getAppFn.constName?.getD .anonymous) then mkApp2 relation right left else none
  | _ => none

/-- Those of the index and of `own` that survive a comparison of symbols, nearest first. -/
def likelyLemmas (index : Index) (own : List Lemma) (goal : Expr) (facts : Array Expr) : MetaM (Array Lemma) := do
  let env ← getEnv
  let keys := (keysFor (plainRelation goal) ++ keysFor (plainRelation (← whnfR goal))).eraseDups
  let filed := own.filter (keys.contains <| keyOf ·.conclusion) ++ keys.flatMap (index.filed.getD · [])
  let likely ← filed.toArray.filterM (m := CoreM) fun entry => do
    unless ← index.mayMatch entry.conclusion goal do return false
    -- These are laws of a library's classes, such as `op a b = op b a`. They fit any goal at first sight.
    if entry.isGeneric && entry.premises.isEmpty && isInLibrary env entry.name then return false
    let unmet ← entry.premises.filterM fun premise => return !(← facts.anyM (index.mayMatch premise))
    return unmet.length ≤ sideConditionsFor env entry goal && unmet.all isSideCondition
  let rank := fun (entry : Lemma) =>
    (env.getModuleIdxFor? entry.name).elim 0 (env.header.moduleData.size - ·.toNat)
  return likely.qsort fun a b => rank a < rank b || (rank a == rank b && a.name.lt b.name)

def mostUnifications : Nat := 200

/-- Nothing if it fails, or takes more than a moment. -/
def briefly (action : OptionT MetaM α) : MetaM (Option α) :=
  withoutModifyingState <| withCurrHeartbeats <| withTheReader Core.Context ({ · with maxHeartbeats := 500000 }) <|
    tryCatchRuntimeEx (withReducibleAndInstances action.run) fun _ => pure none

/-- Loose matches are looked for only if there is no exact one. -/
def citationsOf (index : Index) (own : List Lemma) (admits : Lemma → Bool) (goal : Expr) (introduced : Array Name) :
    MetaM (Array Json) := do
  let (env, locals) := (← getEnv, ← (← getLocalHyps).filterM fun x => isProof x)
  let facts ← locals.mapM fun x => do instantiateMVars (← inferType x)
  let forms := (goal, false) :: (reversed? goal).toList.map (·, true)
  let mut found := #[]
  for isLoose in [false, true] do
    if isLoose && !(found.isEmpty && (reversed? goal).isSome) then break
    for (form, isReversed) in forms do
      let wanted := if isLoose then form.appFn! else form
      let likely := (← likelyLemmas index own wanted facts).filter fun entry =>
        entry.isLoose == isLoose && admits entry && isCitable env goal entry.name
      for entry in likely.extract 0 mostUnifications do
        let some arguments ← briefly (argumentsFor entry wanted locals) | continue
        let spelling := label (← unresolveNameGlobalAvoidingLocals entry.name)
        unless (← resolveGlobalName spelling).contains (entry.name, []) do continue
        found := found.push <| arguments.mergeObj <| json% {
          name: $(toString entry.name), spelling: $(toString spelling), is_reversed: $isReversed,
          half: $(entry.half.map toString), is_loose: $isLoose, introduced: $(introduced.map toString)}
  -- To cite a lemma for what is assumed would be a detour.
  let isAssumed := forms.anyM fun (form, _) => facts.anyM fun fact =>
    Option.isSome <$> briefly do guard (← withDefault (isDefEq form fact))
  return if ← pure (!found.isEmpty) <&&> isAssumed then #[] else found

/-- Enters the `∀`s and `→`s of a goal. Those that a `fun` would list get names that can be written. -/
partial def underBinders (goal : Expr) (names : Array Name) (action : Expr → Array Name → MetaM α) : MetaM α := do
  let .forallE name type body info := goal.consumeMData | action goal.consumeMData names
  let taken := (← getLCtx).usesUserName
  let choices := [name, `h, `h₁, `h₂, `h₃, `h₄, `h₅, `h₆, `h₇, `h₈, `h₉]
  let free := choices.find? fun choice => info.isExplicit && !choice.hasMacroScopes && !taken choice
  withLocalDecl (free.getD (← mkFreshUserName `x)) info type fun x =>
    underBinders (body.instantiate1 x) (if info.isExplicit then names.push (free.getD `_) else names) action

/-- For the first goal of a step. The imports are scanned on the first request. -/
def findCitations (server : IO.Ref Server) (scanned : IO.Ref (Option Index)) (request : Json) : IO Json := do
  let settled := (← requestedCommand server request).before.env.setExporting false
  let some visit := (← requestedStep server request)[0]? | return json% []
  let goal :: _ := visit.2.goalsBefore | return json% []
  let index ← (← scanned.get).getDM (Index.of (importedLemmas settled))
  scanned.set index
  -- Only what came before the command, so that no theorem can cite itself.
  let own := settled.constants.map₂.foldl (fun found _ info => lemmasOf info true ++ found) []
  toJson <$> atGoals visit 0 (goal.withContext <| withNewMCtxDepth do
    underBinders (← instantiateMVars (← goal.getType)) #[] (citationsOf index own fun _ => true))

/-- For each of these theorems of the module, how the later ones among them would prove it. -/
def findLaterCitations (server : IO.Ref Server) (request : Json) : IO Json := do
  let env := (← requestedState server request).env.setExporting false
  let places := Std.HashMap.ofList (← field (Array String) request "labels").toList.zipIdx
  let placeOf := fun (name : Name) => places.getD (toString (label name)) 0
  let theorems := (env.constants.map₂.toList.filter fun (name, _) => places.contains (toString (label name))).map (·.2)
  let index ← Index.of (theorems.flatMap (lemmasOf · false)).toArray
  Json.mkObj <$> runMeta env (theorems.mapM fun info => do
    let isLater := fun (entry : Lemma) => placeOf entry.name > placeOf info.name
    return (toString (label info.name), toJson (← underBinders info.type #[] (citationsOf index [] isLater))))

end Probe
