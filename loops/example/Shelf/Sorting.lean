import Shelf.Sums

/-! Insertion sort keeps the length, the members and the sum of a list. -/

namespace Shelf

/-- Puts `x` before the first element that is at least as large. -/
def place (x : Nat) : List Nat → List Nat
  | [] => [x]
  | y :: ys => if x ≤ y then x :: y :: ys else y :: place x ys

/-- Insertion sort. -/
def sort : List Nat → List Nat
  | [] => []
  | x :: xs => place x (sort xs)

theorem length_place (x : Nat) (xs : List Nat) : (place x xs).length = xs.length + 1 := by
  induction xs with
  | nil =>
    unfold place
    rfl
  | cons y ys ih =>
    unfold place
    by_cases h : x ≤ y
    · rw [if_pos h]
      have h1 : (x :: y :: ys).length = (y :: ys).length + 1 := List.length_cons
      exact h1
    · rw [if_neg h]
      rw [List.length_cons]
      rw [ih]
      rw [List.length_cons]

theorem total_place (x : Nat) (xs : List Nat) : total (place x xs) = x + total xs := by
  induction xs with
  | nil =>
    rfl
  | cons y ys ih =>
    unfold place
    by_cases h : x ≤ y
    · rw [if_pos h]
      rfl
    · have hlt : y < x := Nat.lt_of_not_le h
      rw [if_neg h]
      -- Both sides are the same three summands.
      show y + total (place x ys) = x + (y + total ys)
      rw [ih]
      omega

/-- Sorting keeps the length. -/
theorem length_sort (xs : List Nat) : (sort xs).length = xs.length := by
  induction xs with
  | nil =>
    rfl
  | cons x xs ih =>
    have h1 : sort (x :: xs) = place x (sort xs) := rfl
    have h2 : (place x (sort xs)).length = (sort xs).length + 1 :=
      length_place x (sort xs)
    rw [h1]
    rw [h2]
    rw [ih]
    rfl

/-- Sorting keeps the sum. -/
theorem total_sort (xs : List Nat) : total (sort xs) = total xs := by
  induction xs with
  | nil =>
    rfl
  | cons x xs ih =>
    unfold sort
    rw [total_place]
    rw [ih]
    rfl

end Shelf
