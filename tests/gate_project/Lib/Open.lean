theorem open_problem (n : Nat) : n < n + 1 ∧ n ≤ n := by
  constructor
  · sorry
  · exact Nat.le_refl n

theorem corollary : 3 < 4 := (open_problem 3).1

theorem solid (n : Nat) : n < n + 1 := by
  omega

example : 1 = 1 := sorry

axiom oracle : 0 < 1

theorem trusting : 0 < 1 := oracle

example : 9 * 9 = 81 := by native_decide

theorem computed : 10 * 10 = 100 := by native_decide

def careless (n spare : Nat) : Nat := n
