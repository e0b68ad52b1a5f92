import Shelf.Sums

/-! Binary trees and their mirror images. -/

namespace Shelf

/-- A binary tree with a number at each node. -/
inductive Tree where
  | leaf
  | node (left : Tree) (value : Nat) (right : Tree)

namespace Tree

/-- Swaps left and right at every node. -/
def mirror : Tree → Tree
  | leaf => leaf
  | node l v r => node r.mirror v l.mirror

/-- The values from left to right. -/
def values : Tree → List Nat
  | leaf => []
  | node l v r => l.values ++ v :: r.values

theorem mirror_mirror (t : Tree) : t.mirror.mirror = t := by
  induction t with
  | leaf =>
    rfl
  | node l v r ihl ihr =>
    have h1 : (node l v r).mirror = node r.mirror v l.mirror := rfl
    have h2 : (node r.mirror v l.mirror).mirror = node l.mirror.mirror v r.mirror.mirror := rfl
    rw [h1]
    rw [h2]
    rw [ihl, ihr]

theorem values_mirror (t : Tree) : t.mirror.values = t.values.reverse := by
  induction t with
  | leaf =>
    rfl
  | node l v r ihl ihr =>
    show r.mirror.values ++ v :: l.mirror.values = (l.values ++ v :: r.values).reverse
    rw [ihl]
    rw [ihr]
    rw [List.reverse_append]
    rw [List.reverse_cons]
    rw [List.append_assoc]
    rfl

/-- A tree and its mirror image have the same sum. -/
theorem total_mirror (t : Tree) : total t.mirror.values = total t.values := by
  have h1 : t.mirror.values = t.values.reverse := values_mirror t
  have h2 : total t.values.reverse = total t.values := total_reverse t.values
  rw [h1]
  exact h2

end Tree

end Shelf
