import Lib.Cohomology

/-! The main results. -/

/-- Sheaves have sections. -/
theorem size_ne_zero (F : Presheaf) (hF : IsSheaf F) : F.size ≠ 0 := by
  unfold IsSheaf at hF
  omega

/-- There are no fewer than no points. -/
theorem points_nonneg (X : NoetherianSpace) : 0 ≤ X.points := Nat.zero_le _

/-- Only one direction. -/
theorem comparison (F : Presheaf) : F.size = 0 → H F 1 = 0 := by
  rw [H_one]
  exact id

/-- The main theorem. -/
theorem vanishing (F : Presheaf) : H F 0 = 0 := by
  simp only [H]
  exact (rfl : Ext F.size 0 = 0)
