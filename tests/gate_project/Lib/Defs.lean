universe u

/-- Twice a number. -/
def double (n : Nat) : Nat := n + n

def successor (n : Nat) : Nat := n + 1

def addTwo (n : Nat) : Nat := successor (successor n)

def IsSmall (n : Nat) : Prop := n < 10

def deadSign : Option Nat → Nat
  | none => 0
  | some _ => 1

def orZero : Option Nat → Nat
  | none => 0
  | some n => n

def origin : Fin 5 := ⟨0, by omega⟩

structure Point where
  /-- Across. -/
  x : Nat
  y : Nat := 0
  deriving DecidableEq

inductive Colour where
  | red
  | green

class Weight (α : Type) where
  weight : α → Nat

instance : Weight Nat := ⟨fun n => n⟩

partial def climb (n : Nat) : Nat := if n > 9 then n else climb (n + 1)

def fastTriple (n : Nat) : Nat := 3 * n

@[implemented_by fastTriple]
def triple (n : Nat) : Nat := n + n + n

notation "⟪" n "⟫" => double n

theorem helper (n : Nat) : double n = n + n := rfl

theorem same {α : Sort u} (a : α) : a = a := rfl
