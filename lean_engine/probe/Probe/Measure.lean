import Probe.Effects
import Probe.Scope

/-! Elaborates a module's source for what its `.olean` lacks: heartbeats, scopes, options, effects
and examples. -/

namespace Probe
open Lean Elab

/-- For each field of a structure, inherited or not, the constants that fill it in when omitted. -/
def fieldDefaults (env : Environment) (name : Name) : Array (Name × Name) :=
  let fields := if isStructure env name then getStructureFieldsFlattened env name else #[]
  fields.flatMap fun field =>
    #[getEffectiveDefaultFnForField? env name field, getAutoParamFnForField? env name field]
      |>.reduceOption |>.map (field, ·)

def lambdaNames : Expr → List Name
  | .lam name _ body _ => name :: lambdaNames body
  | _ => []

/-- The order of a theorem's universe parameters, if it is not the order in which they occur.
Its `Shape` ignores that order, but a caller who writes `foo.{u, v}` depends on it. -/
def universeOrder (env : Environment) (name : Name) : List String := Id.run do
  let some (.thmInfo info) := env.find? name | return []
  let occurring := (collectLevelParams {} info.type).params.toList
  return if occurring == info.levelParams then [] else [s!"universe order {info.levelParams.map occurring.idxOf}"]

/-- A declaration's traits: what its users rely on besides its type and its attributes, such as
being `protected`, computable or reducible. -/
def traitsOf (env : Environment) (name : Name) : List String :=
  let exposed := (env.setExporting true).find? name matches some (.defnInfo _)
  let isDefinition := env.find? name matches some (.defnInfo _) | some (.opaqueInfo _)
  let reducibility := getReducibilityStatusCore env name
  let flags := [("defeq", defeqAttr.hasTag env name), ("protected", isProtected env name),
    ("computable", isDefinition && !isNoncomputable env name), ("exposed", exposed),
    ("class", isClass env name), ("meta", isMetaConstant env name),
    (reducibility.toAttrString, reducibility != .semireducible)]
  let fields := if isStructure env name then [s!"fields {(getStructureFields env name).toList}"] else []
  let defaults := (fieldDefaults env name).toList.map fun (field, default) =>
    -- Lean finds the other fields that a default reads by the names of its binders.
    let reads := ((env.find? default).bind valueOf).toList.flatMap lambdaNames
    s!"a default for {field}, given {reads.filter (getStructureFieldsFlattened env name).contains}"
  let parents := if isStructure env name then getStructureParentInfo env name else #[]
  let extended := if parents.isEmpty then [] else [s!"extends {parents.toList.map (label ·.structName)}"]
  (flags.filter (·.2)).map (·.1) ++ fields ++ defaults ++ extended ++ universeOrder env name

/-- A declaration's companions: constants that its term does not mention, but that supply its
default values or run in its place. -/
def companionsOf (env : Environment) (name : Name) : Array Name :=
  let recursive := name ++ `_unsafe_rec
  (fieldDefaults env name).map (·.2) ++ (Compiler.getImplementedBy? env name).toArray
    ++ (if env.find? name matches some (.opaqueInfo _) && env.contains recursive then #[recursive] else #[])

/-- Whether the declaration's name is written in the source. Lean invents that of an anonymous instance. -/
def isSpelledAt (source : FileMap) (range : DeclarationRange) (name : Name) : Bool :=
  let typed := ((textIn source range).splitOn ".{").head!.toName
  name.isStr && typed.isStr && typed.getString! == name.getString!

def describe (source : FileMap) (env : Environment) (info : ConstantInfo) : IO Json := do
  let name := info.name
  let range := rangesOf? env name
  let derived := info matches .ctorInfo _ | .recInfo _ || env.isProjectionFn name
    || isAuxRecursor env name || isNoConfusion env name
  let spelled := range.any (isSpelledAt source ·.selectionRange name)
  let written := range.isSome && !derived && !name.hasMacroScopes && (spelled || !(label name).isInternal)
  return json% {
    name: $(toString name), written: $written, spelled: $spelled, "public": $(!isPrivateName name),
    line: $(range.map (·.selectionRange.pos.line)), traits: $(traitsOf env name),
    doc: $((← findSimpleDocString? env name).getD ""),
    companions: $((companionsOf env name).map toString)}

/-- An example leaves no constant behind, but its info tree has the environment that held one. -/
def examplesIn (command : Elaborated) : Array OpaqueVal :=
  command.trees.flatMap fun tree => tree.foldInfo (init := #[]) fun context info found => Id.run do
    let .ofTermInfo { isBinder := true, expr := .const name _, .. } := info | found
    let .str _ "_example" := label name | found
    let env := context.env.setExporting false
    let some info := env.find? name | found
    return found.push {
      name, levelParams := info.levelParams, isUnsafe := false
      type := selfContained env command.state.env info.type
      value := selfContained env command.state.env ((valueOf info).getD info.type) }

/-- Each `set_option` in the command, those that its macros expand to included. -/
def optionsSetBy (command : Elaborated) : Array (String × String) :=
  let expansions := command.trees.flatMap fun tree => tree.foldInfo (init := #[]) fun _ info found =>
    if let .ofOptionInfo info := info then found.push info.stx else found
  (subnodes command.stx ++ expansions).filterMap fun stx =>
    if stx.getKind matches .str _ "set_option" then
      some (wordsOf stx[1], wordsOf stx[3])
    else none

/-- The keyword of each tactic in the command, those inside a macro's definition included. -/
def tacticsIn (command : Elaborated) : Array String :=
  let kinds := (((Parser.parserExtension.getState command.state.env).categories.find? `tactic).map (·.kinds)).getD {}
  (subnodes command.stx).filterMap fun stx => do
    guard (kinds.contains stx.getKind)
    (← stx.getArgs.find? (·.isAtom)).getAtomVal

/-- The definitions that a tactic like `unfold`, `rw` or `simp` was given as a whole argument. -/
def unfoldedIn (command : Elaborated) : Array String :=
  let lists := [``Parser.Tactic.simpLemma, ``Parser.Tactic.rwRule, ``Parser.Tactic.unfold,
    ``Parser.Tactic.delta, `Lean.Parser.Tactic.grindLemma]
  let arguments := (subnodes command.stx).filter (lists.contains ·.getKind) |>.flatMap fun stx =>
    (stx.getArgs.flatMap fun part => if part.isOfKind nullKind then part.getArgs else #[part])
      |>.filter (·.isIdent) |>.map byteRange
  command.trees.flatMap fun tree => tree.foldInfo (init := #[]) fun _ info found => Id.run do
    let .ofTermInfo term := info | found
    let .const name _ := term.expr.getAppFn | found
    unless arguments.contains (byteRange term.stx) do return found
    -- `rw [f]` goes through an equation lemma, `f.eq_1`.
    let isEquation := name.isStr && (Meta.isEqnReservedNameSuffix name.getString! || ["eq_def", "eq_unfold"].contains name.getString!)
    return found.push (toString (label (if isEquation then name.getPrefix else name)))

def optionsOf (state : Command.State) : Array (String × String) := Id.run do
  let mut found := #[]
  for (name, value) in state.scopes.head!.opts do
    found := found.push (toString name, toString value)
  return found

/-- With `quick`, the tactics of theorems are not run. -/
unsafe def measure (request : Json) : IO Json := do
  let quick ← field Bool request "quick"
  let path ← field String request "source"
  let input := Parser.mkInputContext (← IO.FS.readFile path) path
  let (initial, start) ← importFor request input
  let mut (state, position) := ({ initial with env := logAttributes initial.env none }, start)
  let mut (commands, examples, effects, attributes) := (#[], #[], #[], #[])
  let mut optionNames : Std.HashSet String := {}
  repeat
    let command ← elaborateNext input state position (skipProofs := quick)
    let mut added := addedConstants state.env command.state.env
    let ownOptions := optionsSetBy command
    let mut exampleNames := #[]
    for info in examplesIn command do
      let name := Name.num `_example examples.size
      exampleNames := exampleNames.push (toString name)
      examples := examples.push (ConstantInfo.opaqueInfo { info with name, all := [name] })
    unless command.stx.isOfKind ``Parser.Command.eoi do
      optionNames := optionNames.insertMany (ownOptions.map (·.1))
      effects := effects ++ (← effectsOf state.env command added).map (commands.size, ·)
      attributes := attributes ++ (attributesUsed command.state.env).map fun use =>
        (toString use.target, use.words)
      let (first, last) := byteRange command.stx
      commands := commands.push (added, json% {
        start: $first, "end": $last, body_start: $(bodyStart command.stx),
        kind: $(command.stx.getKind), heartbeats: $command.heartbeats, examples: $exampleNames,
        doc: $(docIn command.stx), kinds: $((primitivesOf command).map (·.stx.getKind)),
        errors: $(← textsAt command.messages .error),
        inherited_options: $((optionsOf state).filter (!(optionsOf initial).contains ·)),
        own_options: $ownOptions, tactics: $(tacticsIn command),
        unfolds: $(unfoldedIn command), scope_after: $(scopeOf command.state),
        local_attributes: $(localAttributes command), variables: $(bindersOf command.stx),
        opens: $(namespacesOpened state command added)})
    (state, position) := ({ command.state with env := logAttributes command.state.env state.env }, command.position)
    if Parser.isTerminalCommand command.stx then break
  saveConstants (← field String request "examples") <|
    examples ++ effects.mapIdx fun index (_, effect) => effect.asConstant (.num `_effect index)
  let env := state.env.setExporting false
  let described ← commands.mapM fun (added, command) =>
    return command.setObjVal! "declared" (toJson (← added.mapM (describe input.fileMap env)))
  let project ← field (Array Name) request "project"
  let rivals := if ← field Bool request "is_top" then rivalInstances env (isDeclaredIn project env) else #[]
  let defaults ← optionNames.toArray.filterMapM fun name =>
    try return some (name, toString (← getOptionDecl name.toName).defValue) catch _ => return none
  return json% {
    first_scope: $(scopeOf initial),
    commands: $described, attributes: $attributes, options: $(defaults ++ optionsOf initial), rivals: $rivals,
    effects: $(effects.map fun (index, effect) => effect.facts.setObjVal! "command" (toJson index))}

end Probe
