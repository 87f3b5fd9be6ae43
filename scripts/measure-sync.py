#!/usr/bin/env python3
"""Measures what `run --sync` sends for each task. Usage: measure-sync.py PROGRAM"""

import subprocess
import sys
import tempfile
from pathlib import Path

from counting_remote import CountingRemote, git, task_list


def measure(program: Path, tasks: int, other_branches: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        remote = CountingRemote(folder, {"parts": task_list(tasks)}, lease="2m", agent_seconds=0)
        git(folder, "clone", "--quiet", remote.url, "clone")
        refs = "".join(f"create refs/heads/feature/branch-{it} main\n" for it in range(other_branches))
        subprocess.run(["git", "-C", remote.repository, "update-ref", "--stdin"], input=refs, text=True, check=True)
        git(folder / "clone", "config", "user.name", "Trial")
        git(folder / "clone", "config", "user.email", "trial@example.invalid")
        subprocess.run([program, "run", "--sync", "origin"], cwd=folder / "clone", check=True, capture_output=True)
        remote.shutdown()
        pushes = remote.pushes()
        assert len(pushes) > tasks, "a task was not pushed, or a push was not counted"
        sent, received = sum(it.sent for it in pushes), sum(it.received for it in pushes)
        print(
            f"{tasks} tasks, {other_branches} other branches: {len(pushes)} pushes; for each task "
            f"{sent / tasks / 1000:.1f} kB sent and {received / tasks / 1000:.1f} kB received; "
            f"{pushes[0].sent / 1000:.1f} kB sent for a lease alone"
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for tasks, other_branches in [(10, 0), (100, 0), (10, 1000)]:
        measure(Path(sys.argv[1]).resolve(), tasks, other_branches)
