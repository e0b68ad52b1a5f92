/-! Sums of lists and of ranges. -/

namespace Shelf

/-- The sum of a list of numbers. -/
def total : List Nat → Nat
  | [] => 0
  | x :: xs => x + total xs

/-- The sum `0 + 1 + ⋯ + n`. -/
def triangle : Nat → Nat
  | 0 => 0
  | n + 1 => triangle n + (n + 1)

private theorem total_singleton (x : Nat) : total [x] = x := by
  unfold total
  unfold total
  exact Nat.add_zero x

/-- Summing commutes with appending. -/
theorem total_append (xs ys : List Nat) : total (xs ++ ys) = total xs + total ys := by
  induction xs with
  | nil =>
    have h1 : ([] : List Nat) ++ ys = ys := List.nil_append ys
    have h2 : total [] = 0 := rfl
    rw [h1]
    rw [h2]
    rw [Nat.zero_add]
  | cons x xs ih =>
    have h1 : (x :: xs) ++ ys = x :: (xs ++ ys) := rfl
    rw [h1]
    show x + total (xs ++ ys) = x + total xs + total ys
    rw [ih]
    rw [Nat.add_assoc]

/-- The order of the summands does not matter. -/
theorem total_reverse (xs : List Nat) : total xs.reverse = total xs := by
  induction xs with
  | nil =>
    rfl
  | cons x xs ih =>
    have h1 : (x :: xs).reverse = xs.reverse ++ [x] := List.reverse_cons
    have h2 : total (xs.reverse ++ [x]) = total xs.reverse + total [x] :=
      total_append xs.reverse [x]
    have h3 : total [x] = x := by
      simp [total]
    have h4 : total (x :: xs) = x + total xs := rfl
    rw [h1, h2, h3, h4, ih]
    exact Nat.add_comm (total xs) x

/-- No element exceeds the sum. -/
theorem le_total_of_mem {x : Nat} {xs : List Nat} (h : x ∈ xs) : x ≤ total xs := by
  induction xs with
  | nil =>
    exfalso
    exact List.not_mem_nil h
  | cons y ys ih =>
    have hsum : total (y :: ys) = y + total ys := rfl
    rw [hsum]
    rcases List.mem_cons.mp h with heq | hmem
    · rw [heq]
      exact Nat.le_add_right y (total ys)
    · have h1 : x ≤ total ys := ih hmem
      have h2 : total ys ≤ y + total ys := Nat.le_add_left (total ys) y
      exact Nat.le_trans h1 h2

/-- The closed form of a triangular number. -/
theorem two_mul_triangle (n : Nat) : 2 * triangle n = n * (n + 1) := by
  induction n with
  | zero =>
    rfl
  | succ n ih =>
    have h1 : triangle (n + 1) = triangle n + (n + 1) := rfl
    calc 2 * triangle (n + 1)
        = 2 * (triangle n + (n + 1)) := by rw [h1]
      _ = 2 * triangle n + 2 * (n + 1) := Nat.mul_add 2 (triangle n) (n + 1)
      _ = n * (n + 1) + 2 * (n + 1) := by rw [ih]
      _ = (n + 2) * (n + 1) := (Nat.add_mul n 2 (n + 1)).symm
      _ = (n + 1) * (n + 1 + 1) := Nat.mul_comm (n + 2) (n + 1)

end Shelf
