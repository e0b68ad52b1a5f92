structure Space where
  points : Nat

structure NoetherianSpace extends Space where
  bound : Nat

structure Presheaf where
  size : Nat

def IsSheaf (F : Presheaf) : Prop := 0 < F.size

structure Sheaf where
  val : Presheaf
  cond : IsSheaf val

structure Iso (a b : Nat) : Prop where
  eq : a = b
