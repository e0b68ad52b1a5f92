import Probe.Frontend

/-! What only elaboration shows: heartbeats, options, attributes, and examples. -/

namespace Probe
open Lean Elab

def wordsOf (stx : Syntax) : String :=
  " ".intercalate <| (subnodes stx).toList.filterMap fun
    | .atom _ text => some text
    | .ident _ _ name _ => some (toString (label name))
    | _ => none

initialize attributeLog : EnvExtension (List (Name × String)) ←
  registerEnvExtension (pure []) (asyncMode := .local)

/-- Makes every attribute log its uses, so that those of any library are seen, however applied. -/
def logAttributes (env : Environment) : Environment :=
  attributeExtension.modifyState env fun state => { state with
    map := state.map.map fun name impl => { impl with
      add := fun declaration stx kind => do
        impl.add declaration stx kind
        let scope ← match kind with
          | .global => pure ""
          | .local => pure "local "
          | .scoped => do pure s!"scoped[{← getCurrNamespace}] "
        let words := if stx.isMissing then toString name else wordsOf stx
        modifyEnv (attributeLog.modifyState · ((declaration, scope ++ words) :: ·)) } }

/-- What a declaration promises its users besides its type, apart from logged attributes. -/
def traitsOf (env : Environment) (name : Name) : List String :=
  let exposed := (env.setExporting true).find? name matches some (.defnInfo _)
  let flags := [("defeq", defeqAttr.hasTag env name), ("protected", isProtected env name),
    ("computable", (env.find? name matches some (.defnInfo _)) && !isNoncomputable env name),
    ("exposed", exposed), ("class", isClass env name)]
  let fields := if isStructure env name then [s!"fields {(getStructureFields env name).toList}"] else []
  (flags.filter (·.2)).map (·.1) ++ fields

/-- Constants that decide how a declaration runs or is filled in, though its term omits them. -/
def companionsOf (env : Environment) (name : Name) : Array Name :=
  let fields := if isStructure env name then getStructureFields env name else #[]
  let recursive := name ++ `_unsafe_rec
  fields.filterMap (getDefaultFnForField? env name) ++ (Compiler.getImplementedBy? env name).toArray
    ++ (if env.find? name matches some (.opaqueInfo _) && env.contains recursive then #[recursive] else #[])

def describe (env : Environment) (info : ConstantInfo) : IO Json := do
  let name := info.name
  let range := declRangeExt.find? (level := .server) env name
  let derived := info matches .ctorInfo _ | .recInfo _ || env.isProjectionFn name
    || isAuxRecursor env name || isNoConfusion env name
  let written := range.isSome && !derived && !name.hasMacroScopes && !(label name).isInternal
  return json% {
    name: $(toString name), written: $written, "public": $(!isPrivateName name),
    line: $(range.map (·.selectionRange.pos.line)), traits: $(traitsOf env name),
    documented: $((← findSimpleDocString? env name).any (·.any (!·.isWhitespace))),
    companions: $((companionsOf env name).map toString)}

/-- An example leaves no constant behind, but its info tree has the environment that held one. -/
partial def examplesIn (command : Elaborated) : Array OpaqueVal :=
  command.trees.flatMap fun tree => tree.foldInfo (init := #[]) fun context info found => Id.run do
    let .ofTermInfo { isBinder := true, expr := .const name _, .. } := info | found
    let .str _ "_example" := label name | found
    let env := context.env.setExporting false
    let some info := env.find? name | found
    return found.push {
      name, levelParams := info.levelParams, isUnsafe := false
      type := inline env 32 info.type, value := inline env 32 ((valueOf info).getD info.type) }
where
  /-- The compiled module lacks the example's own helpers, and numbers all others differently. -/
  inline (env : Environment) (fuel : Nat) (term : Expr) : Expr := term.replace fun e => do
    let .const name levels := e | none
    let isHelper := (env.getModuleIdxFor? name).isNone && (label name).isInternalDetail
    guard (fuel > 0 && (isHelper || !(command.state.env.setExporting false).contains name))
    let info ← env.find? name
    inline env (fuel - 1) ((← valueOf info).instantiateLevelParams info.levelParams levels)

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
  let kinds := ((Parser.getParserCategory? command.state.env `tactic).map (·.kinds)).getD {}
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
    let isEquation := name.isStr && (Meta.isEqnLikeSuffix name.getString!)
    return found.push (toString (label (if isEquation then name.getPrefix else name)))

def optionsOf (state : Command.State) : Array (String × String) := Id.run do
  let mut found := #[]
  for (name, value) in state.scopes.head!.opts do
    found := found.push (toString name, toString value)
  return found

unsafe def measure (request : Json) : IO Json := do
  let path ← field String request "source"
  let input := Parser.mkInputContext (← IO.FS.readFile path) path
  let (initial, start) ← importFor request input
  let mut (state, position) := ({ initial with env := logAttributes initial.env }, start)
  let mut (commands, examples) := (#[], #[])
  repeat
    let command ← elaborateNext input state position
    let mut added := addedConstants state.env command.state.env
    let mut exampleNames := #[]
    for info in examplesIn command do
      let name := Name.num `_example examples.size
      exampleNames := exampleNames.push (toString name)
      examples := examples.push (ConstantInfo.opaqueInfo { info with name, all := [name] })
    unless command.stx.isOfKind ``Parser.Command.eoi do
      let (first, last) := byteRange command.stx
      commands := commands.push (added, json% {
        start: $first, "end": $last, body_start: $(bodyStart command.stx),
        kind: $(command.stx.getKind), heartbeats: $command.heartbeats, examples: $exampleNames,
        errors: $(← textsAt command.messages .error),
        inherited_options: $((optionsOf state).filter (!(optionsOf initial).contains ·)),
        own_options: $(optionsSetBy command), tactics: $(tacticsIn command),
        unfolds: $(unfoldedIn command)})
    (state, position) := (command.state, command.position)
    if Parser.isTerminalCommand command.stx then break
  saveConstants (← field String request "examples") examples
  let env := state.env.setExporting false
  let described ← commands.mapM fun (added, command) =>
    return command.setObjVal! "declared" (toJson (← added.mapM (describe env)))
  let attributes := (attributeLog.getState env).map fun (name, words) => (toString name, words)
  return json% {commands: $described, attributes: $attributes, options: $(optionsOf initial)}

end Probe
