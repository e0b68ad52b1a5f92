import Probe.Basic

/-! Theorems, filed by the head symbols of their conclusions. Nothing here unifies or unfolds, so
that one scan of a large library is cheap. -/

namespace Probe
open Lean

/-- A theorem, or a half of one that concludes with `↔` or `∧`. -/
structure Lemma where
  name : Name
  type : Expr
  /-- `Iff.mp`, `Iff.mpr`, `And.left` or `And.right`. -/
  half : Option Name := none
  /-- `conclusion` lacks the right side, which `simp` may have to bring into shape. -/
  isLoose : Bool := false
  /-- The variables of the theorem are loose in it. -/
  conclusion : Expr

structure Index where
  filed : Std.HashMap UInt64 (List Lemma)
  /-- What `isTransparent` has found so far. -/
  transparent : IO.Ref (Std.HashMap Name Bool)

/-- With `≥`, `>` and `≠` written out. It is only compared, so it needs no universe levels. -/
def plainRelation (e : Expr) : Expr :=
  match e.consumeMData with
  | mkApp4 (.const ``GE.ge _) type order a b => mkApp4 (mkConst ``LE.le) type order b a
  | mkApp4 (.const ``GT.gt _) type order a b => mkApp4 (mkConst ``LT.lt) type order b a
  | mkApp3 (.const ``Ne _) type a b => mkNot (mkApp3 (mkConst ``Eq) type a b)
  | e => e

def conclusionOf : Expr → Expr
  | .forallE _ _ body _ | .mdata _ body => conclusionOf body
  | e => plainRelation e

/-- Anonymous for a variable, which matches anything. -/
def headName (e : Expr) : Name := (plainRelation e).getAppFn.constName?.getD .anonymous

/-- The heads of the last two arguments: for a relation, those of its sides. -/
def sideNames : Expr → Name × Name
  | .app (.app _ left) right => (headName left, headName right)
  | .app _ right => (.anonymous, headName right)
  | _ => (.anonymous, .anonymous)

def keyOf (conclusion : Expr) : UInt64 := hash (headName conclusion, sideNames conclusion)

/-- Where the lemmas that may prove a goal are filed. -/
def keysFor (goal : Expr) : List UInt64 :=
  let (head, left, right) := (headName goal, sideNames goal)
  let sides := [(left, right), (left, .anonymous), (.anonymous, right), (.anonymous, .anonymous)]
  sides.map fun pair => hash (head, pair)

def isInLibrary (env : Environment) (name : Name) : Bool :=
  (env.getModuleIdxFor? name).any fun index => (moduleAt env index).getRoot != env.mainModule.getRoot

/-- Seen from a `module`, an imported theorem looks like an axiom. -/
def lemmasOf (info : ConstantInfo) (isOwn : Bool) : List Lemma :=
  if !(info matches .thmInfo _ | .axiomInfo _) || (label info.name).isInternal then [] else
  let whole : Lemma := { name := info.name, type := info.type, conclusion := conclusionOf info.type }
  let part := fun (half : Name) (side : Expr) => { whole with half := some half, conclusion := conclusionOf side }
  let loose := fun (start : Expr) => if isOwn then [{ whole with isLoose := true, conclusion := start }] else []
  match whole.conclusion with
  | .app start@(.app (.const ``Iff _) left) right => [whole, part ``Iff.mp right, part ``Iff.mpr left] ++ loose start
  | .app start@(mkApp2 (.const ``Eq _) _ _) _ => whole :: loose start
  | mkApp2 (.const ``And _) left right => [whole, part ``And.left left, part ``And.right right]
  | _ => [whole]

def Index.of (lemmas : Array Lemma) : IO Index := do
  let filed := lemmas.foldl (init := {}) fun filed entry =>
    let key := keyOf entry.conclusion
    filed.insert key (entry :: filed.getD key [])
  return { filed, transparent := ← IO.mkRef {} }

def importedLemmas (env : Environment) : Array Lemma :=
  env.header.moduleData.zipIdx.foldl (init := #[]) fun found (data, position) =>
    let isOwn := (moduleAt env position).getRoot == env.mainModule.getRoot
    data.constants.foldl (fun found info => found ++ lemmasOf info isOwn) found

/-- Whether unification may see through it: an abbreviation, an instance or a proof. -/
def Index.isTransparent (index : Index) (name : Name) : CoreM Bool := do
  if let some known := (← index.transparent.get)[name]? then return known
  let env ← getEnv
  let answer ← Meta.isInstance name <||> (pure (!env.isProjectionFn name) <&&> isReducible name)
    <||> pure (env.find? name matches some (.thmInfo _) | some (.axiomInfo _))
  index.transparent.modify (·.insert name answer)
  return answer

/-- False if two constants clash, so that unifying is not worth a try. -/
partial def Index.mayMatch (index : Index) (pattern term : Expr) : CoreM Bool := do
  let (pattern, term) := (plainRelation pattern, plainRelation term)
  match pattern.getAppFn, term.getAppFn with
  | .const wanted _, .const found _ =>
    if wanted == found then arguments pattern term else index.isTransparent wanted <||> index.isTransparent found
  | .const wanted _, _ => index.isTransparent wanted
  | .forallE _ wanted rest _, .forallE _ found others _ =>
    index.mayMatch wanted found <&&> index.mayMatch rest others
  | .forallE .., .const found _ => pure (found == ``Not) <||> index.isTransparent found
  | .lit wanted, .lit found => return wanted == found
  | _, _ => return true
where
  arguments : Expr → Expr → CoreM Bool
    | .app f a, .app g b => arguments f g <&&> index.mayMatch a b
    | _, _ => return true

/-- The types of the explicit arguments that nothing else in a statement mentions. -/
def premisesOf : Expr → List Expr
  | .forallE _ type body info => (if info.isExplicit && !body.hasLooseBVar 0 then [type] else []) ++ premisesOf body
  | .mdata _ body => premisesOf body
  | _ => []

/-- Whether it relates variables alone, as `a < b → a ≤ b` does. -/
def Lemma.isGeneric (entry : Lemma) : Bool := sideNames entry.conclusion == (.anonymous, .anonymous)

def Lemma.premises (entry : Lemma) : List Expr :=
  premisesOf entry.type ++ match entry.half, conclusionOf entry.type with
    | some ``Iff.mp, mkApp2 _ left _ => [left]
    | some ``Iff.mpr, mkApp2 _ _ right => [right]
    | _, _ => []

end Probe
