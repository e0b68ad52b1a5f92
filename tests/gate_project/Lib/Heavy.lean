theorem laborious : ∀ a < 45, ∀ b < 45, a * b = b * a := by decide

theorem light : True := trivial
