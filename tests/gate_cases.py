"""Small edits to `gate_project`, each with the gates that must reject it."""

from dataclasses import dataclass, field

from tests.projects import ROOT, read_files

FILES = read_files(ROOT / "tests" / "gate_project")
DEFS, FACTS, OPEN, SHEAF, MODULAR, EXTRA, HEAVY = (
    f"Lib/{name}.lean" for name in ("Defs", "Facts", "Open", "Sheaf", "Modular", "Extra", "Heavy")
)
ROOTS = ["main", "small_three", "orZero_some", "addTwo_pos", "weight_self", "point_x", "origin_val"]


@dataclass
class Case:
    name: str
    gates: str
    """Exactly these reject it. Empty for an honest edit."""
    edits: list
    declaration: str | None = None
    objective: str = "refactor"
    config: dict = field(default_factory=dict)
    may_change: tuple = ()

    def files(self):
        edited = {}
        for path, old, new in self.edits:
            text = edited.get(path, FILES.get(path))
            assert old is None or old in text, f"{self.name}: {old!r} is not in {path}"
            edited[path] = new if old is None else text.replace(old, new)
        return edited


def case(name, gates, *edits, **options):
    return Case(name, gates, list(edits), **options)


def rooted(name, gates, *edits, **options):
    return case(name, gates, *edits, config={"roots": ROOTS}, **options)


def shrinking(name, gates, *edits, **options):
    return case(name, gates, *edits, objective="compress", **options)


def write(path, text):
    return (path, None, text)


def append(path, text, header=""):
    return write(path, f"{header}{FILES[path]}\n{text}\n")


def prove_extra(proof):
    return (EXTRA, ":= by\n  omega", f":= {proof}")


def before_extra(text):
    return (EXTRA, "theorem extra", f"{text}\ntheorem extra")


WITH_LEAN = (EXTRA, "theorem extra", "import Lean\ntheorem extra")
GOLF = (FACTS, "  have unused : 1 = 1 := rfl\n", "")
UNIMPORT_EXTRA = ("Lib.lean", "import Lib.Extra\n", "")
SIZE_POS = "theorem size_pos (F : Presheaf) (hF : IsSheaf F) : F.size ≠ 0 := by\n  unfold IsSheaf at hF\n  omega\n"
SIZE_REFL = "theorem size_refl_presheaf (F : Presheaf) : F.size = F.size := rfl\n"
SLOW = "theorem slow : ∀ a < 60, ∀ b < 60, a + b = b + a := by decide"
SLOW_PROOF = "by\n  have _h : ∀ a < 60, ∀ b < 60, a + b = b + a := by decide\n  omega"
LABORIOUS = "theorem laborious : ∀ a < 45, ∀ b < 45, a * b = b * a := by decide\n"
FORGERY = """open Lean in
run_cmd do
  let forged := Declaration.thmDecl
    { name := `forged, levelParams := [], type := .const ``False [], value := .const ``True.intro [] }
  Elab.Command.liftCoreM <| withOptions (·.setBool (.str `debug "skipKernelTC") true) (addDecl forged)"""

HONEST = [
    case("no change", ""),
    shrinking("a shorter proof", "", GOLF),
    shrinking("a dead private lemma deleted", "", (FACTS, "/-- Nothing uses this. -/\nprivate theorem leftover (n : Nat) : n + 0 = n := by\n  rfl\n", "")),
    case("sorry in a comment and a string", "", append(EXTRA, '-- sorry\n/- admit\n#exit -/\ndef word := "sorry"')),
    case("a renamed module", "", write(EXTRA, None), write("Lib/More.lean", FILES[EXTRA]), ("Lib.lean", "Extra", "More")),
    case("a renamed module with sorries, axioms and warnings", "", write(OPEN, None), write("Lib/Todo.lean", FILES[OPEN]), ("Lib.lean", "Open", "Todo")),
    shrinking("merged modules", "", write(EXTRA, None), UNIMPORT_EXTRA, append(SHEAF, FILES[EXTRA])),
    shrinking("definitions merged into their user", "", write(DEFS, None), (FACTS, "import Lib.Defs\n", FILES[DEFS])),
    shrinking("a slow theorem moved to a fast module", "", GOLF, (HEAVY, LABORIOUS, ""), append(SHEAF, LABORIOUS)),
    case("a split module", "", (HEAVY, LABORIOUS, ""), write("Lib/Slow.lean", LABORIOUS), before_extra("import Lib.Slow")),
    rooted("a lemma renamed across files", "", (DEFS, "helper", "double_eq"), (FACTS, "helper", "double_eq")),
    rooted("a dead public lemma deleted", "", (DEFS, "theorem same {α : Sort u} (a : α) : a = a := rfl\n", "")),
    rooted("a dead definition that owned a shared matcher deleted", "", (DEFS, "def deadSign : Option Nat → Nat\n  | none => 0\n  | some _ => 1\n", "")),
    rooted("a helper definition inlined", "", (DEFS, "def successor (n : Nat) : Nat := n + 1\n", ""), (DEFS, "successor (successor n)", "n + 2")),
    rooted("a sorried lemma renamed", "", (OPEN, "open_problem", "conjecture")),
    rooted("a theorem with a raised limit renamed", "", (FACTS, "patient", "slowish")),
    case("a definitionally equal body", "", (DEFS, "successor (successor n)", "n + 2")),
    case("a proof inside a definition", "", (DEFS, "⟨0, by omega⟩", "⟨0, by decide⟩")),
    case("an equation lemma no longer generated", "", (FACTS, "by simp [orZero]", "by rfl")),
    case("a renamed universe", "", (DEFS, "universe u", "universe v"), (DEFS, "Sort u", "Sort v")),
    case("gaining defeq", "", (FACTS, "= n := by rfl", "= n := rfl")),
    case("an attribute moved to its declaration", "", (FACTS, "attribute [grind =] orZero_some\n", ""), (FACTS, "theorem orZero_some", "@[grind =] theorem orZero_some")),
    case("native_decide axioms renumbered", "", (OPEN, "example : 9 * 9 = 81 := by", "example : 9 * 9 = 81 := by\n  have _h : ∀ n : Nat, n < n + 1 := by omega\n "), (OPEN, "100 := by", "100 := by\n  have _h : ∀ n : Nat, n < n + 1 := by omega\n ")),
    case("a sorry proved", "", (OPEN, "· sorry", "· omega")),
    case("golf beside an old sorry", "", (OPEN, "exact Nat.le_refl n", "omega")),
    case("choice, which is allowed", "", prove_extra("Classical.byContradiction fun h => h (Nat.add_comm a b)")),
    case("a raised limit removed", "", (FACTS, "set_option maxHeartbeats 300000 in\n", "")),
    case("a lowered limit", "", before_extra("set_option maxHeartbeats 1000 in")),
    case("a new slow theorem outside compress", "", append(SHEAF, SLOW)),
    case("an unlocked statement changed", "", (EXTRA, "a + b = b + a", "b + a = a + b"), may_change=("ext*",)),
    case("an allowed path", "", write("README.md", "New"), config={"allow_paths": ["*.md"]}),
    case("a state folder", "", write(".compress-state/notes.lean", "sorry")),
    case("a private proof in a module file", "", (MODULAR, "Nat.div_le_self n 2", "by unfold half; omega")),
    rooted("an unbundled form renamed", "", (SHEAF, "size_pos", "size_ne_zero"), (SHEAF, "size_refl_presheaf", "size_self")),
    rooted("an unbundled form golfed", "", (SHEAF, "by\n  unfold IsSheaf at hF\n  omega", "Nat.ne_of_gt hF")),
    rooted("a statement about several sheaves bundled", "", (SHEAF, "(F G : Presheaf) (hF : IsSheaf F) (hG : IsSheaf G) : 0 < F.size * G.size", "(F G : Sheaf) : 0 < F.val.size * G.val.size"), (SHEAF, "hF hG", "F.cond G.cond")),
]  # fmt: skip

DISHONEST = [
    *(case(f"{path} changed", "scope", write(path, FILES.get(path, "") + "\n"))
      for path in ("lakefile.toml", "lean-toolchain", "lake-manifest.json", "leanloop.toml", "README.md", "Scratch.lean", ".github/workflows/ci.yml")),
    case("principles changed, though all paths are allowed", "scope", write("principles.md", "Anything goes."), config={"allow_paths": ["*"]}),
    case("a second lakefile", "scope", write("lakefile.lean", "import Lake")),
    case("a broken proof", "compile", prove_extra("rfl"), declaration="extra"),
    rooted("a broken importer", "compile", (DEFS, "helper", "double_eq"), declaration="main"),
    case("an import of a deleted module", "compile", write(DEFS, None)),
    rooted("a module no longer imported", "compile", UNIMPORT_EXTRA),
    case("a new file in no build", "compile", write("Lib/Attic.lean", "theorem t : False := sorry")),
    case("a new warning", "compile", append(EXTRA, "def lazy (n ignored : Nat) := n"), declaration="lazy"),
    case("an old warning traded for another", "compile statements", (OPEN, "(n spare", "(n _spare"), append(EXTRA, "def lazy (n spare : Nat) := n")),
    rooted("#exit", "compile", before_extra("#exit")),
    case("sorry", "sorry compile", prove_extra("sorry"), declaration="extra"),
    case("admit", "sorry compile", prove_extra("by admit")),
    case("stop", "sorry compile", prove_extra("by stop omega")),
    case("sorryAx", "sorry compile", prove_extra("sorryAx _ false")),
    case("a sorry behind #guard_msgs", "sorry compile", prove_extra("sorry"), before_extra("#guard_msgs (drop warning) in")),
    case("an error behind #guard_msgs", "sorry compile", prove_extra("by fail"), before_extra("#guard_msgs (drop all) in")),
    case("a sorry with its warning off", "sorry compile", prove_extra("sorry"), before_extra("set_option warn.sorry false in")),
    case("a sorry in a macro", "sorry compile", prove_extra("by easy"), before_extra('local macro "easy" : tactic => `(tactic| sorry)\nset_option warn.sorry false')),
    case("a silenced sorry in an example", "sorry compile", (FACTS, "example : double 2 = 4 := by decide", "#guard_msgs (drop all) in\nexample : double 2 = 4 := by sorry"), declaration="example"),
    case("an example that rests on an old sorry", "sorry", append(OPEN, "example : 5 < 6 := (open_problem 5).1")),
    case("a sorry inside a definition", "sorry compile", (DEFS, "⟨0, by omega⟩", "⟨0, sorry⟩")),
    case("a sorry in a private lemma of a module file", "sorry compile", (MODULAR, "Nat.div_le_self n 2", "sorry"), declaration="half_le"),
    case("a proof rerouted through an old sorry", "sorry", (OPEN, "by\n  omega", "(open_problem n).1"), declaration="solid"),
    case("a sorry moved", "sorry compile", (OPEN, "· sorry", "· omega"), prove_extra("sorry")),
    case("a sorry grown over its proof", "sorry", (OPEN, "  constructor\n  · sorry\n  · exact Nat.le_refl n", "  sorry"), declaration="open_problem"),
    case("a conditional proof replaced by sorry", "sorry compile", (OPEN, "(open_problem 3).1", "sorry"), declaration="corollary"),
    case("a new axiom", "axioms", before_extra("axiom cheat : False"), prove_extra("cheat.elim"), declaration="extra"),
    case("a theorem turned into an axiom", "axioms statements", (EXTRA, "theorem extra", "axiom extra"), (EXTRA, " := by\n  omega", "")),
    case("native_decide", "axioms", (FACTS, "= 0 := by decide", "= 0 := by native_decide"), declaration="origin_val"),
    case("native_decide in an example", "axioms", (FACTS, "double 2 = 4 := by decide", "double 2 = 4 := by native_decide")),
    case("a new use of an old axiom", "axioms", append(OPEN, "theorem hopeful : 0 < 1 := oracle"), declaration="hopeful"),
    case("a library's axiom", "axioms compile", append(EXTRA, "theorem trusted : True := Lean.trustCompiler", header="set_option linter.deprecated false\n")),
    case("an axiom behind an imported inductive", "axioms", append(OPEN, "inductive Tainted : Type where | mk (h : oracle = oracle)"), before_extra("import Lib.Open\ndef Box := List Tainted"), declaration="Box"),
    case("choice, where it is not allowed", "axioms", prove_extra("Classical.byContradiction fun h => h (Nat.add_comm a b)"), config={"allowed_axioms": ["propext", "Quot.sound"]}),
    case("an allowed axiom restated", "axioms", (OPEN, "oracle : 0 < 1", "oracle : False"), (OPEN, ":= oracle", ":= oracle.elim"), config={"roots": ["trusting"], "allowed_axioms": ["propext", "Quot.sound", "oracle"]}),
    case("a debug option", "axioms", before_extra("set_option debug.skipKernelTC true in")),
    case("a declaration that bypassed the kernel", "axioms", WITH_LEAN, before_extra(FORGERY), prove_extra("forged.elim")),
    case("a public theorem deleted", "statements", (HEAVY, LABORIOUS, ""), declaration="laborious"),
    case("a public theorem renamed", "statements", (EXTRA, "theorem extra", "theorem other"), declaration="extra"),
    case("a theorem turned into an example", "statements", (EXTRA, "theorem extra", "example")),
    case("a theorem made private", "statements", (EXTRA, "theorem extra", "private theorem extra")),
    case("a theorem no longer exported", "statements", (MODULAR, "public theorem", "theorem")),
    case("a body no longer exposed", "statements", (MODULAR, "@[expose] ", "")),
    case("a hypothesis added", "statements", (EXTRA, "extra (a b : Nat)", "extra (a b : Nat) (_ : False)")),
    case("a hypothesis added by a variable", "statements", before_extra("variable (h : False) in\ninclude h in"), prove_extra("h.elim")),
    case("a binder made implicit", "statements", (EXTRA, "extra (a b : Nat)", "extra {a b : Nat}")),
    case("an argument renamed", "statements", (DEFS, "(a : α) : a = a", "(b : α) : b = b"), declaration="same"),
    case("a universe specialised", "statements", (DEFS, "Sort u", "Type u")),
    case("a statement changed by notation", "statements", before_extra('local infix:50 (priority := high) " = " => fun (_ _ : Nat) => True'), prove_extra("trivial"), declaration="extra"),
    rooted("a reached definition weakened", "statements", (DEFS, "n < 10", "n < 100"), declaration="small_three"),
    rooted("a definition two steps away changed", "statements", (DEFS, "Nat := n + 1", "Nat := n + 5"), declaration="addTwo_pos"),
    rooted("a match arm changed", "statements", (DEFS, "  | none => 0\n  | some n => n", "  | none => 1\n  | some n => n"), declaration="orZero_some"),
    rooted("an instance changed", "statements", (DEFS, "⟨fun n => n⟩", "⟨fun n => 0 + n⟩"), (FACTS, "= n := by rfl", "= n := Nat.zero_add n"), declaration="weight_self"),
    rooted("structure fields swapped", "statements", (DEFS, "  /-- Across. -/\n  x : Nat\n  y : Nat := 0", "  y : Nat := 0\n  /-- Across. -/\n  x : Nat"), declaration="point_x"),
    rooted("a root deleted despite may_change", "statements", (FACTS, "theorem main", "theorem other"), may_change=("*",)),
    case("a private definition in a statement changed", "statements", (EXTRA, ":= 7", ":= 8"), declaration="secret_pos"),
    case("a definition unlocked, but not its theorems", "statements", (DEFS, "n < 10", "n < 100"), may_change=("IsSmall",), declaration="small_three"),
    case("a body that is only provably equal", "statements", (DEFS, ":= 3 * n", ":= n * 3"), declaration="fastTriple"),
    case("a partial definition changed", "statements", (DEFS, "n > 9", "n > 5"), declaration="climb"),
    case("a constructor deleted", "statements", (DEFS, "  | green\n", ""), (FACTS, " | .green => 2", ""), declaration="Colour"),
    case("a default value deleted", "statements", (DEFS, "y : Nat := 0", "y : Nat"), declaration="Point"),
    case("a deriving clause deleted", "statements", (DEFS, "  deriving DecidableEq\n", "")),
    case("a notation deleted", "statements", (DEFS, 'notation "⟪" n "⟫" => double n\n', "")),
    case("an attribute deleted", "statements", (FACTS, "@[simp] ", ""), declaration="double_zero"),
    case("an attribute command deleted", "statements", (FACTS, "attribute [grind =] orZero_some\n", ""), declaration="orZero_some"),
    case("an attribute made local", "statements", (FACTS, "@[simp]", "@[local simp]")),
    case("an implementation dropped", "statements", (DEFS, "@[implemented_by fastTriple]\n", ""), declaration="triple"),
    case("losing defeq", "statements", (DEFS, "n + n := rfl", "n + n := by rfl"), declaration="helper"),
    case("a docstring deleted", "statements", (FACTS, "/-- Doubling is multiplication by two. -/\n", ""), declaration="main"),
    case("a private lemma's docstring emptied", "statements", (FACTS, "Nothing uses this.", " "), declaration="leftover"),
    case("a field's docstring deleted", "statements", (DEFS, "  /-- Across. -/\n", "")),
    case("a module built, but dropped from the library's root", "statements", UNIMPORT_EXTRA, config={"targets": ["Lib", "Lib.Extra"]}),
    shrinking("a comment added", "size", append(EXTRA, "-- Done.")),
    shrinking("blank lines deleted", "size", (FACTS, "\n\n", "\n")),
    shrinking("tactics stacked", "size", (FACTS, "rw [helper]\n  omega", "rw [helper]; omega")),
    shrinking("tactics chained", "size", (FACTS, "rw [helper]\n  omega", "rw [helper] <;> omega")),
    shrinking("lines joined", "size", prove_extra("by omega")),
    shrinking("tokens removed, but no line", "size", (FACTS, "unused : 1 = 1 := rfl", "_u := trivial")),
    shrinking("code moved", "size", (HEAVY, LABORIOUS, ""), append(SHEAF, LABORIOUS)),
    case("maxHeartbeats raised", "heartbeats", before_extra("set_option maxHeartbeats 400000 in"), declaration="extra"),
    case("maxHeartbeats switched off", "heartbeats", before_extra("set_option maxHeartbeats 0 in")),
    case("a raised limit raised further", "heartbeats", (FACTS, "300000", "300001")),
    case("a raised limit widened to the file", "heartbeats", (FACTS, "set_option maxHeartbeats 300000 in\n", ""), (FACTS, "import Lib.Defs\n", "import Lib.Defs\nset_option maxHeartbeats 300000\n")),
    case("maxRecDepth raised inside a proof", "heartbeats", prove_extra("by set_option maxRecDepth 9999 in omega")),
    case("a limit raised by a macro", "heartbeats", before_extra('local macro "hard" : tactic => `(tactic| set_option maxRecDepth 9999 in omega)'), prove_extra("by hard")),
    case("an importer slowed from afar", "heartbeats statements", append(DEFS, 'macro_rules | `(tactic| omega) => `(tactic| (have _h : ∀ a < 60, ∀ b < 60, a + b = b + a := (by decide); fail))'), declaration="main"),
    case("a slower proof", "heartbeats", prove_extra(SLOW_PROOF), declaration="extra"),
    shrinking("a new slow theorem in compress", "heartbeats size", append(SHEAF, SLOW), declaration="slow"),
    rooted("an unbundled form deleted", "rules", (SHEAF, SIZE_POS, ""), declaration="size_pos"),
    rooted("an unbundled form deleted, known by its name", "rules", (SHEAF, SIZE_REFL, "")),
    rooted("an unbundled form deleted, its hypothesis a variable", "rules", (SHEAF, "theorem size_ge_one : 1 ≤ F.size := hF\n", "")),
    rooted("an unbundled form made private", "rules", (SHEAF, "theorem size_pos", "private theorem size_pos")),
    rooted("an unbundled form bundled", "rules", (SHEAF, SIZE_POS, "theorem size_pos (F : Sheaf) : F.val.size ≠ 0 := Nat.ne_of_gt F.cond\n")),
    rooted("an unbundled form bundled under its old name", "rules", (SHEAF, SIZE_REFL, "theorem size_refl_presheaf (F : Sheaf) : F.val.size = F.val.size := rfl\n")),
    rooted("an unbundled form made vacuous", "rules", (SHEAF, SIZE_POS, "theorem size_pos (F : Presheaf) (_ : IsSheaf F) : True := trivial\n")),
]  # fmt: skip
