import Probe.Attributes

/-! The scope that a command leaves behind: its namespace, sections, `open`s and `variable`s. -/

namespace Probe
open Lean Elab

/-- A hash of what Lean keeps in its innermost scope. It does not depend on layout or position. -/
def scopeHash (scope : Command.Scope) : UInt64 :=
  let positions := fun (names : List Name) => names.map scope.varUIds.idxOf
  hash [toString scope.currNamespace, toString scope.openDecls, toString scope.levelNames,
    toString (scope.varDecls.map (wordsOf ·.raw)), toString scope.opts,
    toString [positions scope.includedVars, positions scope.omittedVars],
    toString [scope.isNoncomputable, scope.isPublic, isMetaSection scope],
    toString (scope.attrs.map (wordsOf ·.raw))]

/-- `depth` counts the open namespaces and sections, and `namespace A.B` counts as two. -/
def scopeOf (state : Command.State) : Json :=
  let scope := state.scopes.head!
  let name := if scope.currNamespace.isAnonymous then "" else toString scope.currNamespace
  json% {depth: $(state.scopes.length - 1), "namespace": $name, hash: $(toString (scopeHash scope))}

/-- The attributes that the command applies or erases until the end of its section. Local notation
is such an attribute. -/
def localAttributes (command : Elaborated) : Array String :=
  let applied := (attributesUsed command.state.env).filter (·.scope == "local ")
  let erased := (subnodes command.stx).filter (·.isOfKind ``Parser.Command.eraseAttr)
  applied.map (fun use => s!"{use.target} {use.words}") ++ erased.map wordsOf

open Parser.Command in
/-- The namespaces that one `open` or `export` names, as they are written. -/
def namespacesWritten (stx : Syntax) : Array Name :=
  let names := match stx.getKind with
    | ``openSimple => stx[0].getArgs
    | ``openScoped => stx[1].getArgs
    | ``openOnly | ``openHiding | ``openRenaming => #[stx[0]]
    | ``«export» => #[stx[1]]
    | _ => #[]
  (names.filter (·.isIdent)).map (·.getId)

/-- The full names of the namespaces that the command opens or exports from, in proofs too. -/
def namespacesOpened (before : Command.State) (command : Elaborated) (added : Array ConstantInfo) :
    List String := Id.run do
  let scope := before.scopes.head!
  let mut (opens, found) := (scope.openDecls, #[])
  for written in (subnodes command.stx).flatMap namespacesWritten do
    -- The body of `theorem A.b` is read inside the namespace `A`.
    let places := scope.currNamespace :: (added.toList.map fun info => (label info.name).getPrefix)
    let resolved := (places.filter (·.components.all (·.isStr))).flatMap
      (ResolveName.resolveNamespace command.state.env · opens written) |>.eraseDups
    -- In `open A B`, the second name may mean `A.B`.
    opens := resolved.map (.simple · []) ++ opens
    -- A quotation may name a namespace that does not exist yet.
    found := found ++ (if resolved.isEmpty then [written] else resolved).toArray
  return (found.toList.map toString).eraseDups

/-- Whether a binder's type starts with `Type` or `Sort`, so that it binds no hypothesis. -/
def bindsTypes (type : Syntax) : Bool :=
  (type.find? fun part => part.isAtom || part.isIdent).any fun first =>
    ["Type", "Sort"].any (first.getAtomVal.startsWith ·)

def binderJson (stx : Syntax) (kind : String) (names : Array Syntax) : Json :=
  let (first, last) := byteRange stx
  json% {start: $first, "end": $last, kind: $kind, names: $(names.map byteRange)}

open Parser.Term in
/-- One pair of brackets after `variable`. Without a type, as in `variable {α}`, it lists no name. -/
def variableBinder (stx : Syntax) : Json :=
  if stx.isOfKind ``instBinder then binderJson stx "instance" (stx[1].getArgs.filter (·.isIdent))
  else if [``explicitBinder, ``implicitBinder, ``strictImplicitBinder].contains stx.getKind
      && !stx[2].getArgs.isEmpty && stx[1].getArgs.all (·.isIdent) then
    binderJson stx (if bindsTypes stx[2][1] then "type" else "value") stx[1].getArgs
  else binderJson stx "value" #[]

/-- What a `variable` or `universe` command introduces, with byte ranges. -/
def bindersOf (stx : Syntax) : Array Json :=
  if stx.isOfKind ``Parser.Command.variable then stx[1].getArgs.map variableBinder
  else if stx.isOfKind ``Parser.Command.universe then
    stx[1].getArgs.map fun name => binderJson name "universe" #[name]
  else #[]

end Probe
