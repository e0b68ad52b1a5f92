module

@[expose] public def half (n : Nat) : Nat := n / 2

theorem hidden (n : Nat) : half n ≤ n := Nat.div_le_self n 2

public theorem half_le (n : Nat) : half n ≤ n := hidden n
