structure Presheaf where
  size : Nat

def Presheaf.IsSheaf (F : Presheaf) : Prop := 0 < F.size

structure Sheaf where
  val : Presheaf
  cond : val.IsSheaf

open Presheaf

theorem size_pos (F : Presheaf) (hF : IsSheaf F) : F.size ≠ 0 := by
  unfold IsSheaf at hF
  omega

theorem size_refl_presheaf (F : Presheaf) : F.size = F.size := rfl

theorem both (F G : Presheaf) (hF : IsSheaf F) (hG : IsSheaf G) : 0 < F.size * G.size :=
  Nat.mul_pos hF hG

section
variable (F : Presheaf) (hF : F.IsSheaf)
include hF

theorem size_ge_one : 1 ≤ F.size := hF
end
