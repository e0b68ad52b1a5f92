import Probe.Cite
import Probe.Claim
import Probe.Compare
import Probe.Inspect
import Probe.Measure
import Probe.Signature

open Lean Probe

/-- Answers each line of JSON on standard input with one line on standard output. -/
unsafe def main : IO Unit := do
  initSearchPath (← findSysroot)
  let requests ← IO.getStdin
  -- What the project's own code prints must not be taken for an answer.
  let answers ← IO.setStdout (← IO.getStderr)
  let server ← IO.mkRef ({} : Server)
  let index ← IO.mkRef none
  repeat
    let line ← requests.getLine
    if line.isEmpty then IO.Process.exit 0
    let request ← IO.ofExcept (Json.parse line)
    let answer ← match ← field String request "op" with
      | "measure" => Probe.measure request
      | "inspect" => inspect request
      | "compare" => compareBodies request
      | "import" => importHeader server request
      | "elaborate" => elaborateText server request
      | "resolve" => resolveCommand server request
      | "parse_command" => parseCommandText server request
      | "parse_tactics" => parseTacticText server request
      | "try" => tryTactics server request
      | "claim" => describeClaim server request
      | "cite" => findCitations server index request
      | "cite_later" => findLaterCitations server request
      | "signatures" => describeSignatures server request
      | "assume" => assumeAxioms server request
      | "release" => release server request
      | op => throw (IO.userError s!"unknown request {op}")
    answers.putStrLn answer.compress
    answers.flush
