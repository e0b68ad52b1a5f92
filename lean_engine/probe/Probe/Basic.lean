import Probe.Versions

/-! Helpers for all requests: reading JSON fields, looking at names and terms, and saving constants. -/

namespace Probe
open Lean

def field (α) [FromJson α] (request : Json) (key : String) : IO α :=
  IO.ofExcept (request.getObjValAs? α key)

/-- The name as it was typed: no private prefix, no macro scopes. -/
def label (name : Name) : Name :=
  (privateToUserName? name.eraseMacroScopes).getD name.eraseMacroScopes

/-- Whether the constant comes from one of these modules, or from the one that is being elaborated. -/
def isDeclaredIn (modules : Array Name) (env : Environment) (name : Name) : Bool :=
  (env.getModuleIdxFor? name).all fun index => modules.contains (moduleAt env index)

def valueOf : ConstantInfo → Option Expr
  | .defnInfo info => info.value
  | .thmInfo info => info.value
  | .opaqueInfo info => info.value
  | _ => none

def directUses (info : ConstantInfo) : Array Name :=
  let constructors := if let .inductInfo info := info then info.ctors.toArray else #[]
  info.type.getUsedConstants ++ ((valueOf info).map (·.getUsedConstants)).getD #[] ++ constructors

/-- One spelling for each token that has two. -/
def usualSpelling : String → String
  | "<-" => "←" | "->" => "→" | "<->" => "↔" | "↦" => "=>" | "λ" => "fun"
  | "<=" => "≤" | ">=" => "≥" | "/\\" => "∧" | "\\/" => "∨" | "|-" => "⊢"
  | token => token

/-- The name that a term spells out. Quotations build private ones with `mkStr` and `mkNum`. -/
partial def nameLiteral? (e : Expr) : Option Name :=
  match_expr e with
  | Name.mkStr parent last =>
    if let .lit (.strVal last) := last then (nameLiteral? parent).map (·.str last) else none
  | Name.mkNum parent last => return (← nameLiteral? parent).num (← last.rawNatLit? <|> last.nat?)
  | _ => e.name?

/-- The message of an `assert!` without white space. It quotes the condition, so reformatting would change it. -/
def withoutLayout (message : Expr) : Expr :=
  match message with
  | .app start@(.app _ (.lit (.strVal "assertion violation: "))) (.lit (.strVal condition)) =>
    .app start (mkStrLit ((condition.toList.filter (!·.isWhitespace)).foldl String.push ""))
  | _ => message

/-- A `panic!` or `sorry` without the source position that Lean writes into it. Any edit further up
in the file changes that position. -/
def withoutPlace? (e : Expr) : Option Expr :=
  let plainPanic := fun (levels : List Level) (message : Nat) => do
    let arguments := e.getAppArgs
    guard (message < arguments.size)
    let plain := (arguments.extract message).modify 0 withoutLayout
    return mkAppN (.const ``panic levels) (arguments.extract 0 2 ++ plain)
  match e.getAppFn with
  | .const ``panicWithPosWithDecl levels => plainPanic levels 6
  | .const ``panicWithPos levels => plainPanic levels 5
  | .const ``sorryAx _ => do
    let tag ← e.getAppArgs[2]?.bind (·.name?)
    guard !tag.isAnonymous
    return mkAppN e.getAppFn (e.getAppArgs.set! 2 (toExpr Name.anonymous))
  | _ => none

def runMeta (env : Environment) (action : MetaM α) : IO α := do
  let context : Core.Context :=
    { fileName := "", fileMap := default, maxHeartbeats := 0, maxRecDepth := 100000 }
  return (← (action.run' {} {}).toIO context { env }).1

def saveConstants (path : String) (constants : Array ConstantInfo) : IO Unit :=
  saveModuleData path (.mkSimple path) { (default : ModuleData) with constants }

def loadConstants (path : String) : IO (Array ConstantInfo) :=
  return (← readModuleData path).1.constants

end Probe
