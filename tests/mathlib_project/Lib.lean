import Mathlib.Tactic.Linarith
import Mathlib.Tactic.Ring

/-- The square of a sum. -/
theorem square_of_sum (a b : ℤ) : (a + b) ^ 2 = a ^ 2 + 2 * a * b + b ^ 2 := by
  have expanded : (a + b) ^ 2 = (a + b) * (a + b) := by ring
  rw [expanded]
  ring

/-- Inequalities can be added. -/
theorem sum_below (a b c d : ℚ) (left : a < b) (right : c < d) : a + c < b + d := by
  have first : a + c < b + c := by linarith
  have second : b + c < b + d := by linarith
  exact lt_trans first second
