import Probe.Extensions
import Probe.Triggers

/-! Finds a command's effects: all that it leaves to importers besides constants, such as attributes
and notation. The lists below name what is harmless, and anything else counts as an effect. -/

namespace Probe
open Lean Elab Meta

/-- These commands set a scope or hold prose. -/
def scopeKinds : List Name :=
  [`namespace, `section, `end, `open, `variable, `universe, `set_option, `include, `omit,
    `InternalSyntax.end_local_scope, `moduleDoc, `exit].map (`Lean.Parser.Command ++ ·)

/-- The commands that need no effect of their own: those of `scopeKinds`, and those whose whole
result is constants and attributes. -/
def transparentKinds : List Name :=
  `Lean.Elab.Command.aux_def :: scopeKinds ++
    [`declaration, `mutual, `deriving, `attribute, `initialize, `syntax, `syntaxAbbrev, `macro,
      `macro_rules, `elab, `elab_rules, `notation, `mixfix, `binderPredicate, `export, `addDocString].map (`Lean.Parser.Command ++ ·)

/-- A command that an elaborator ran, once macros such as `lemma` and `… in` are expanded. -/
structure Primitive where
  stx : Syntax
  namespace_ : Name
  /-- The commands that it ran itself, as `#guard_msgs` does. -/
  nested : Array Syntax

partial def primitivesOf (command : Elaborated) : Array Primitive :=
  command.trees.flatMap (below none)
where
  isExpansion : InfoTree → Bool
    | .context _ tree => isExpansion tree
    | tree => tree matches .node (.ofMacroExpansionInfo _) _
  below (context : Option ContextInfo) : InfoTree → Array Primitive
    | .context inner tree => below (inner.mergeIntoOuter? context) tree
    | .node (.ofMacroExpansionInfo _) children => children.toArray.flatMap (below context)
    | .node (.ofCommandInfo { stx, .. }) children =>
      let inner := children.toArray.flatMap (below context)
      if children.any isExpansion || stx.isOfKind choiceKind then inner
      else #[{ stx, namespace_ := (context.map (·.currNamespace)).getD .anonymous, nested := inner.map (·.stx) }]
    | _ => #[]

/-- One effect: its text as terms (see `Readings.wording`), and the JSON that describes it. -/
structure Effect where
  wording : Array Expr
  facts : Json

/-- Packs the wording into the body of a constant, so that `inspect` can hash it like any other term. -/
def Effect.asConstant (effect : Effect) (name : Name) : ConstantInfo :=
  let value := mkAppN (mkStrLit "") effect.wording
  let levelParams := (collectLevelParams {} value).params.toList
  .opaqueInfo { name, levelParams, type := .sort 0, value, isUnsafe := false, all := [name] }

def attributeEffect (readings : Readings) (use : AttributeUse) : IO Effect := do
  let env := readings.env.setExporting false
  let triggers ← try runMeta env (triggersOf use) catch _ => pure {}
  -- Lean leaves no record of resolving the kind of syntax in `@[term_elab kind]`.
  let arguments := (subnodes use.stx).filterMap fun stx =>
    readings.constant? stx <|> (some stx.getId).filter fun name => name != use.name && env.contains name
  -- Word by word, since Lean builds other trees for the attributes that it adds itself.
  let words ← (subnodes use.stx).filter (fun stx => stx.isAtom || stx.isIdent) |>.flatMapM (readings.wording true)
  return {
    wording := #[mkStrLit s!"{use.scope}{use.name}", toExpr use.target] ++ words.filter (· != mkStrLit (toString use.name))
    facts := (toJson triggers).mergeObj <| json% {
      kind: "attribute", name: $(toString use.name), words: $use.words, target: $(toString use.target),
      arguments: $(arguments.map toString)} }

/-- Drops the proof of a theorem or example under a `#guard_msgs` that expects no message. Such a
test is about the statement, so the proof may change. -/
def withoutSilentProof (stx : Syntax) : Syntax :=
  let expectsFailure := ((wordsOf stx[2]).splitOn " ").any (["error", "all"].contains ·)
  if !stx.isOfKind ``guardMsgsCmd || !stx[0].isNone || expectsFailure then stx else stx.rewriteBottomUp fun part =>
    let hasProof := [``Parser.Command.theorem, ``Parser.Command.example].contains part.getKind
    if hasProof then part.setArgs part.getArgs.pop else part

def commandEffect (readings : Readings) (primitive : Primitive) (changed : Array Name) : IO Effect := do
  let code := primitive.stx.getArgs.filter fun part => !(wordsOf part).startsWith "/--"
  let keyword := (((mkNullNode code).find? (·.isAtom)).map (·.getAtomVal)).getD ""
  let isTest := keyword.startsWith "#"
  -- An unknown command may act on the namespace that it stands in.
  let isPlaceless := [``Parser.Command.grindPattern, ``Parser.simprocPattern].contains primitive.stx.getKind
    && (primitive.stx.find? (·.isOfKind ``Parser.Term.scoped)).isNone
  let place := if isTest || isPlaceless then "" else toString primitive.namespace_
  let verbatim := transparentKinds.contains primitive.stx.getKind
  -- Nested commands count too. Otherwise a change to a local macro could silently change a test.
  let nested := primitive.nested.filter (!transparentKinds.contains ·.getKind)
  return {
    wording := #[mkStrLit place] ++ (← (nested.push (withoutSilentProof primitive.stx)).flatMapM (readings.wording verbatim))
    facts := json% {
      kind: $(if isTest then "test" else "command"), name: $(toString primitive.stx.getKind),
      words: $keyword, changes: $(changed.map toString)} }

def isLocal (stx : Syntax) : Bool :=
  stx.getArgs.any fun part => part.isOfKind ``Parser.Term.attrKind && wordsOf part == "local"

unsafe def effectsOf (before : Environment) (command : Elaborated) (added : Array ConstantInfo) :
    IO (Array Effect) := do
  let after := command.state.env
  let instances := unloggedInstances after added
  let harmless := (if added.any (· matches .inductInfo _) then byProductsOfTypes else [])
    ++ (if instances.isEmpty then [] else ["Lean.Meta.instanceExtension"])
  let changed ← extensionsChanged before after harmless
  let primitives := primitivesOf command
  let unknown := primitives.filter fun p => !(transparentKinds.contains p.stx.getKind || isLocal p.stx)
  -- A plain declaration can run code too, which may register anything.
  let locked := if unknown.isEmpty && !changed.isEmpty then
    primitives.filter fun p => !(scopeKinds.contains p.stx.getKind || isLocal p.stx) else unknown
  -- Local attributes end with the file, but a local `csimp` changes the code that is compiled under it.
  let logged := (attributesUsed after).filter (fun use => use.scope != "local " || use.name == `csimp) |>.map fun use =>
    if use.name == `instance then (instanceUse? after use.target use.scope).getD use else use
  let uses := logged ++ newAliases before after ++ instances.filter fun use => !(label use.target).isInternal
  if locked.isEmpty && uses.isEmpty then return #[]
  let readings := readingsOf command
  return (← uses.mapM (attributeEffect readings)) ++ (← locked.mapM (commandEffect readings · changed))

end Probe
