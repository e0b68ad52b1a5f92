theorem extra (a b : Nat) : a + b = b + a := by
  omega

instance [Inhabited α] : Inhabited (α × Unit × Unit) := ⟨(default, (), ())⟩

private def secret : Nat := 7

theorem secret_pos : 0 < secret := by decide
