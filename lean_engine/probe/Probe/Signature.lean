import Probe.Serve

/-! All that a caller of a declaration relies on, for comparing two ways to write its binders. -/

namespace Probe
open Lean

def binderNames : Expr → List Name
  | .forallE name _ body _ => (if name.hasMacroScopes then .anonymous else name) :: binderNames body
  | .mdata _ body => binderNames body
  | _ => []

/-- Whether it takes an instance that the rest of the type does not mention. -/
def hasIdleInstance : Expr → Bool
  | .forallE _ _ body info => (info.isInstImplicit && !body.hasLooseBVar 0) || hasIdleInstance body
  | .mdata _ body => hasIdleInstance body
  | _ => false

/-- For this module's declarations with these names: their meaning, the names of their arguments
and the order of their universes. -/
def describeSignatures (server : IO.Ref Server) (request : Json) : IO Json := do
  let env := (← requestedState server request).env.setExporting false
  let wanted := Std.HashSet.ofArray (← field (Array String) request "labels")
  let declared := env.constants.map₂.toList.filter fun (name, _) => wanted.contains (toString (label name))
  Json.mkObj <$> declared.mapM fun (name, info) => do
    let universes := info.levelParams.map (collectLevelParams {} info.type).params.idxOf
    let text := s!"{← meaningOf env #[info]} {binderNames info.type} {universes}"
    return (toString (label name), json% {text: $text, has_idle_instance: $(hasIdleInstance info.type)})

end Probe
