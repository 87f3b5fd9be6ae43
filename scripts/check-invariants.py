#!/usr/bin/env python3
"""Breaks each invariant in invariants.toml, and checks that one of its `pNN_` tests fails.

All faults are compiled into one copy of the tree, under target/invariants, and are switched on
one at a time. Needs Python 3.11.

CARGO_TARGET_DIR is honoured. Do not share it with a checkout: cargo cannot tell the two apart.
"""

import argparse
import contextlib
import fcntl
import json
import os
import re
import signal
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCRATCH = ROOT / "target" / "invariants"
TREE = SCRATCH / "tree"
# A file, because the end-to-end tests clear the environment of the program.
SWITCH = SCRATCH / "fault"
NUMBERS = range(1, 51)
# Below the 180 s after which an end-to-end test gives up waiting, so a hang is never a failure.
TIMEOUT_SECONDS = 120

SWITCH_CODE = """
fn is_broken(number: u32) -> bool {
    static FAULT: std::sync::LazyLock<Option<u32>> =
        std::sync::LazyLock::new(|| std::fs::read_to_string(SWITCH).ok()?.parse().ok());
    *FAULT == Some(number)
}

/// For serde attributes, which take the path of a function.
fn is_broken_for<const NUMBER: u32, T>(_: &T) -> bool {
    is_broken(NUMBER)
}
"""


@dataclass(frozen=True)
class Invariant:
    number: int
    statement: str
    file: str
    old: str
    new: str

    def __str__(self) -> str:
        return f"invariant {self.number} ({self.statement})"

    def owns(self, test: str) -> bool:
        return re.search(rf"(^|::|_)p{self.number:02}_", test) is not None


@dataclass(frozen=True)
class Outcome:
    passed: list[str]
    failed: list[str]
    # None after a timeout.
    exit_code: int | None
    output: str


def load() -> list[Invariant]:
    with (ROOT / "scripts" / "invariants.toml").open("rb") as file:
        invariants = [Invariant(**entry) for entry in tomllib.load(file)["invariant"]]
    if [it.number for it in invariants] != list(NUMBERS):
        sys.exit(f"invariants.toml must list the numbers 1 to {NUMBERS[-1]} in order")
    return invariants


def read_sources() -> dict[str, bytes]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return {name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()}


def add_faults(sources: dict[str, bytes], invariants: list[Invariant]) -> None:
    problems = []
    for it in invariants:
        text, old = sources.get(it.file, b""), it.old.encode()
        if (count := text.count(old)) == 1:
            sources[it.file] = text.replace(old, it.new.encode())
        else:
            problems.append(f"{it}: `{it.old}` occurs {count} times in {it.file}; expected once")
    if problems:
        sys.exit("\n".join(problems))
    path = json.dumps(str(SWITCH), ensure_ascii=False)
    sources["src/lib.rs"] += SWITCH_CODE.replace("SWITCH", path).encode()


def write_tree(sources: dict[str, bytes]) -> None:
    """Writes only what differs, so that the next build is incremental."""
    for path in list(TREE.rglob("*")):
        if path.is_file() and path.relative_to(TREE).as_posix() not in sources:
            path.unlink()
    for name, content in sources.items():
        path = TREE / name
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        path.chmod((ROOT / name).stat().st_mode)


def build() -> list[str]:
    """Returns the test programs, with the quick unit tests first."""
    target = Path(os.environ.get("CARGO_TARGET_DIR", SCRATCH / "target")).resolve()
    command = ["cargo", "test", "--locked", "--no-run", "--lib", "--test", "e2e"]
    command += ["--target-dir", str(target), "--message-format", "json-render-diagnostics"]
    built = subprocess.run(command, cwd=TREE, stdout=subprocess.PIPE, text=True, check=False)
    if built.returncode != 0:
        sys.exit(f"the copy in {TREE} does not build; correct the `new` text at fault")
    messages = [json.loads(line) for line in built.stdout.splitlines()]
    programs = {
        it["target"]["kind"][0]: it["executable"]
        for it in messages
        if it.get("executable") and it["profile"]["test"]
    }
    return [programs["lib"], programs["test"]]


def run_tests(program: str, invariant: Invariant) -> Outcome:
    with subprocess.Popen(
        [program, "--color", "never", f"p{invariant.number:02}_"],
        cwd=TREE,
        env={**os.environ, "RUST_BACKTRACE": "0", "PROPTEST_MAX_SHRINK_ITERS": "0"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            return Outcome([], [], None, f"no result within {TIMEOUT_SECONDS} s")
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def tests(result: str) -> list[str]:
        names = re.findall(rf"^test (\S+) \.\.\. {result}$", output, re.MULTILINE)
        return [name for name in names if invariant.owns(name)]

    return Outcome(tests("ok"), tests("FAILED"), process.returncode, output)


def check(invariant: Invariant, programs: list[str], is_verbose: bool) -> str | None:
    """Returns the problem, unless the tests pass without the fault and one fails with it."""
    SWITCH.unlink(missing_ok=True)
    outcomes = [run_tests(program, invariant) for program in programs]
    for outcome in outcomes:
        if outcome.exit_code != 0:
            return f"its tests do not pass without the fault:\n{outcome.output}"
    if not any(outcome.passed for outcome in outcomes):
        return "it has no test"

    SWITCH.write_text(str(invariant.number))
    problem = "the fault survives its tests"
    for program in programs:
        outcome = run_tests(program, invariant)
        if outcome.failed:
            print(f"{invariant.number:2} caught by {', '.join(outcome.failed)}", flush=True)
            if is_verbose:
                print(outcome.output, flush=True)
            return None
        if outcome.exit_code != 0:
            problem = f"its tests hang or crash with the fault:\n{outcome.output}"
    return problem


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "numbers", nargs="*", type=int, help="the invariants to check (default: all)"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="show how the tests fail")
    arguments = parser.parse_args()
    if unknown := [number for number in arguments.numbers if number not in NUMBERS]:
        parser.error(f"there is no invariant {unknown[0]}")

    invariants = load()
    chosen = [it for it in invariants if it.number in (arguments.numbers or NUMBERS)]
    sources = read_sources()
    add_faults(sources, invariants)

    TREE.mkdir(parents=True, exist_ok=True)
    with (SCRATCH / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        write_tree(sources)
        programs = build()
        caught = 0
        try:
            for invariant in chosen:
                if problem := check(invariant, programs, arguments.verbose):
                    print(f"{invariant}: {problem}", file=sys.stderr, flush=True)
                else:
                    caught += 1
        finally:
            SWITCH.unlink(missing_ok=True)
    print(f"{caught} of {len(chosen)} faults were caught.")
    return 0 if caught == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
