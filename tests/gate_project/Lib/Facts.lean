import Lib.Defs

/-- Doubling is multiplication by two. -/
theorem main (n : Nat) : double n = 2 * n := by
  have unused : 1 = 1 := rfl
  rw [helper]
  omega

@[simp] theorem double_zero : double 0 = 0 := by
  unfold double
  rfl

theorem small_three : IsSmall 3 := by
  unfold IsSmall
  decide

theorem orZero_some (n : Nat) : orZero (some n) = n := by simp [orZero]

theorem addTwo_pos (n : Nat) : 0 < addTwo n := Nat.succ_pos _

theorem weight_self (n : Nat) : Weight.weight n = n := by rfl

theorem point_x (a b : Nat) : (Point.mk a b).x ≤ a + b := by simp

theorem origin_val : origin.val = 0 := by decide

theorem by_cases_on (c : Colour) : (match c with | .red => 1 | .green => 2) > 0 := by
  cases c <;> decide

attribute [grind =] orZero_some

/-- Nothing uses this. -/
private theorem leftover (n : Nat) : n + 0 = n := by
  rfl

example : double 2 = 4 := by decide

set_option maxHeartbeats 300000 in
theorem patient : 2 + 2 = 4 := by decide
