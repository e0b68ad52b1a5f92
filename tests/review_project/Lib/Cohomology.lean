import Lib.Auxiliary

/-! Cohomology and its interface. -/

/-- The implementation. -/
def Ext (a b : Nat) : Nat := a * b

/-- Cohomology. -/
def H (F : Presheaf) (n : Nat) : Nat := Ext F.size n

/-- In degree zero. -/
theorem H_zero (F : Presheaf) : H F 0 = 0 := by
  unfold H Ext
  rfl

/-- In degree one. -/
theorem H_one (F : Presheaf) : H F 1 = F.size := by
  simp [H, Ext]
