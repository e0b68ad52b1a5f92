import Probe.Replay
import Probe.Shape

/-! Reads a compiled module and replays it in the kernel. None of the project's code runs here. -/

namespace Probe
open Lean Meta

/-- Runs an import that finds no extension's entries, and so no compiled code. Otherwise the kernel
would run a constant of the project when it meets `Lean.reduceBool`. -/
def withoutExtensions (action : IO α) : IO α := do
  let extensions ← persistentEnvExtensionsRef.get
  persistentEnvExtensionsRef.set (extensions.map ({ · with name := .anonymous }))
  try action finally persistentEnvExtensionsRef.set extensions

/-- The environments before and after a module, from one reading of the files below it. -/
def importAround (module : Name) : IO (Environment × Environment) := withImporting do
  let imports := (← readModuleData (← findOLean module)).1.imports
  let (_, below) ← (importModulesCore imports).run
  let (_, whole) ← (importModulesCore #[{ module }]).run below
  return (← withoutExtensions (finalizeImport below imports {} 0 (leakEnv := true) (loadExts := false)),
    ← finalizeImport whole #[{ module }] {} 0 (leakEnv := true) (loadExts := false))

def kindOf : ConstantInfo → String
  | .axiomInfo _ => "axiom" | .thmInfo _ => "theorem" | .opaqueInfo _ => "opaque"
  | .defnInfo _ => "def" | .inductInfo _ => "inductive" | _ => "constructor"

/-- The axioms under a library constant. A type counts as one with all its constructors. -/
partial def axiomsOf (env : Environment) (cache : IO.Ref (Std.HashMap Name (List Name)))
    (name : Name) : IO (List Name) := do
  if let some known := (← cache.get)[name]? then return known
  let some info := env.find? name | return [name]
  let family := fun (types : List Name) => types.toArray.flatMap fun type =>
    ((env.find? type).map directUses).getD #[] |>.flatMap fun used =>
      if let some (.ctorInfo c) := env.find? used then #[used] ++ c.type.getUsedConstants
      else #[used]
  let representative := match info with
    | .ctorInfo info => info.induct
    | .inductInfo info => info.all.headD name
    | _ => name
  if representative != name then return ← axiomsOf env cache representative
  cache.modify (·.insert name [])
  let mut found := if info matches .axiomInfo _ then [name] else []
  for used in (if let .inductInfo info := info then family info.all else directUses info) do
    for below in ← axiomsOf env cache used do
      found := found.insert below
  cache.modify (·.insert name found)
  return found

/-- A hash of each goal that was left to `sorry`, which ignores the hypotheses around it.
The names of the project's constants follow it, one a line. -/
def sorryGoals (info : ConstantInfo) (isOwn : Name → Bool) : IO (Array String) := do
  let goals ← IO.mkRef (#[] : Array String)
  let record := fun (e : Expr) => do
    -- A labelled sorry has the type `Name → goal`, and is applied to its source position.
    let type := e.appFn!.appArg!
    let goal := if type.isForall && type.bindingDomain!.isConstOf ``Name then type.bindingBody! else type
    let own := goal.getUsedConstants.filter fun name => isOwn name && !(label name).isInternalDetail
    let blind := goal.replace fun
      | .bvar _ => some (.bvar 0)
      | .sort _ => some (.sort .zero)
      | .const name _ => some (((own.idxOf? name).map mkRawNatLit).getD (.const (label name) []))
      | _ => none
    goals.modify (·.push ("\n".intercalate (toString blind.hash :: own.toList.map (toString <| label ·))))
  for term in #[info.type] ++ (valueOf info).toArray do
    term.forEachWhere (·.isAppOfArity ``sorryAx 2) record
  let found ← goals.get
  return if found.isEmpty then #["unapplied"] else found

/-- What the constant takes on trust from compiled code, by the axiom that it uses for that. -/
def evaluationsIn (imported env : Environment) (info : ConstantInfo) : IO (Array (Name × Expr)) := do
  let found ← IO.mkRef #[]
  for term in #[info.type] ++ (valueOf info).toArray do
    term.forEachWhere (evaluation? imported · |>.isSome) fun e => do
      -- The program counts by its body, since its name says nothing of what it computes.
      let program := e.getAppArgs[0]!
      let body := ((program.constName?.bind env.find?).bind valueOf).getD program
      let claims := (evaluation? imported e).toArray.map fun claim => mkApp2 claim.appFn!.appFn! body claim.appArg!
      found.modify (· ++ claims.map (e.getAppFn.constName, ·))
  found.get

def headOf (type : Expr) : String :=
  match type.cleanupAnnotations.getAppFn with
  | .const name _ => toString (label name)
  | .sort _ => "Sort"
  | _ => ""

def signatureOf (info : ConstantInfo) : MetaM (Array Json × String) :=
  forallTelescope info.type fun bound conclusion => do
    let binders ← bound.mapM fun x => do
      let decl ← x.fvarId!.getDecl
      let role := if ← isErased x then "hypothesis"
        else if decl.binderInfo.isInstImplicit then "instance" else "data"
      return json% {head: $(headOf decl.type), role: $role, is_explicit: $(decl.binderInfo.isExplicit)}
    return (binders, headOf conclusion)

/-- The name under which each argument can be passed, or none. -/
def argumentNames (type : Expr) : MetaM (Array (Option String)) :=
  withReducible <| forallTelescopeReducing type fun bound _ => bound.mapM fun x => do
    let name ← x.fvarId!.getUserName
    return if name.hasMacroScopes || isPrivateName name then none else some (toString name)

/-- The names in a default argument's tactic, which Lean resolves only where it runs. -/
def namesInTactic (info : ConstantInfo) : IO (Array String) := do
  let found ← IO.mkRef #[]
  if let (.const ``Syntax _, some tactic) := (info.type, valueOf info) then
    tactic.forEachWhere (·.isAppOfArity ``Syntax.ident 4) fun identifier =>
      found.modify (· ++ (nameLiteral? (identifier.getArg! 2)).toArray.map toString)
  found.get

/-- The modules that `import module` makes visible to another file. One whose code that file may also
run during elaboration is listed again as `meta M`. -/
partial def modulesGiven (env : Environment) (module : Name) : Array String :=
  ((visit module false).run {}).2.toArray.qsort
where
  dataOf (module : Name) := env.header.moduleData[(env.getModuleIdx? module).get!.toNat]!
  visit (current : Name) (isMeta : Bool) : StateM (Std.HashSet String) Unit := do
    let entry := if isMeta then s!"meta {current}" else toString current
    if (← get).contains entry then return
    modify (·.insert entry)
    for i in (dataOf current).imports do
      -- A file that is no `module` sees through private imports, and may run everything.
      if i.isExported || !(dataOf module).isModule then
        visit i.module false
        if (isMeta || i.isMeta) && (dataOf module).isModule then visit i.module true

/-- With `quick`, the kernel replays nothing and no axioms are listed. -/
def inspect (request : Json) : IO Json := do
  let quick ← field Bool request "quick"
  let module ← field Name request "module"
  let project := Std.HashSet.ofArray (← field (Array Name) request "project")
  let (imported, env) ← if quick then (fun env => (env, env)) <$> importModules #[{ module }] {} (leakEnv := true)
    else importAround module
  let data := env.header.moduleData.back!
  let own := Std.HashSet.ofArray (data.constants.map (·.name))
  let replayError ← if quick then pure none else replayError? imported data.constants
  let modules := imported.header.moduleNames
  let projectId := fun (name : Name) =>
    let home := if own.contains name then some module
      else (imported.getModuleIdxFor? name).map (modules[·.toNat]!) |>.filter project.contains
    home.map (s!"{·} {name}")
  let shapeJson := fun (shape : Shape) =>
    let refs := shape.constants.map fun name => ((projectId name).map (" " ++ ·)).getD (toString name)
    json% {text: $shape.text, refs: $refs}
  let bothJson := fun (shape : Shape) (plain : Option Shape) =>
    (shapeJson shape).setObjVal! "plain" (toJson (plain.map shapeJson))
  let cache ← IO.mkRef {}
  let isOwn := fun name => (projectId name).isSome
  let (effects, examples) := (← loadConstants (← field String request "examples")).partition
    (·.name.getPrefix == `_effect)
  let bodyJson := fun info => bothJson <$> bodyShape info isOwn <*> plainBodyShape? info isOwn
  let effects ← effects.mapM (runMeta env <| bodyJson ·)
  let constants ← (data.constants ++ examples).mapM fun info => runMeta env do
    let uses := directUses info
    let mut axioms : List Name := []
    for used in uses do
      if !quick && used != ``sorryAx && (projectId used).isNone then
        axioms := (← axiomsOf imported cache used).foldl (·.insert ·) axioms
    let (binders, conclusion) ← signatureOf info
    let isProof ← try isProp info.type catch _ => pure false
    let arguments ← try argumentNames info.type catch _ => pure #[]
    let claims ← if usesEvaluation uses then evaluationsIn imported env info else pure #[]
    let evaluations ← claims.mapM fun (through, type) => do
      let shape ← typeShape (.thmInfo { name := info.name, levelParams := [], type, value := type }) isOwn
      pure (toString through, shapeJson shape)
    let sorries ← if uses.contains ``sorryAx then sorryGoals info isOwn else pure #[]
    return json% {
      name: $(toString info.name), label: $(toString (label info.name)), kind: $(kindOf info),
      unsafe_: $(info.isUnsafe), binders: $binders, conclusion: $conclusion,
      arguments: $arguments, is_abbreviation: $(isAbbreviation env info.name),
      is_proof: $isProof,
      unresolved: $(← namesInTactic info),
      exact_type: $(toString (hash (info.type, info.levelParams))),
      type: $(bothJson (← typeShape info isOwn) (← plainTypeShape? info isOwn)), body: $(← bodyJson info),
      uses: $(uses.filterMap projectId), axioms: $(axioms.map toString),
      library_uses: $((uses.filter (projectId · |>.isNone)).map toString),
      sorries: $sorries, evaluations: $evaluations}
  -- Kept so that a later body can be compared with this one; proofs are irrelevant to that.
  saveConstants (← field String request "definitions") <| data.constants.map fun
    | .thmInfo info => .axiomInfo { toConstantVal := info.toConstantVal, isUnsafe := false }
    | info => info
  let imports := data.imports.map fun i => json% {module: $(i.module), "public": $(i.isExported)}
  let given := if ← field Bool request "is_top" then some (modulesGiven env module) else none
  return json% {
    constants: $constants, effects: $effects, imports: $imports, is_module: $data.isModule,
    gives: $given, replay_error: $replayError}

end Probe
