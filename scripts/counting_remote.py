"""A project of small specs on a git server on loopback, which counts what it is sent."""

import socket
import socketserver
import subprocess
import threading
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

CONFIGURATION = """\
agent = {{ kind = "command", command = ["sh", "agent.sh"] }}
suite = [{{ runner = "command", command = ["sh", "suite.sh"] }}]
gate = {{ review = "off", strength = "off" }}
sandbox.mode = "off"
sync.lease = "{lease}"
"""
AGENT = """\
name=$SPECORCH_SPEC-$SPECORCH_TASK_ID
mkdir -p src tests
echo "$name" >"src/$name.txt"
[ "$SPECORCH_SPEC" != blocked ] || echo wrong >"src/$name.txt"
echo "grep -q $name src/$name.txt" >"tests/${{name}}_test.sh"
sleep {seconds}
"""
SUITE = """\
{
  echo '<testsuite name="shell">'
  for file in tests/*_test.sh; do
    [ -e "$file" ] || continue
    if . "./$file"; then result=; else result='<failure message="wrong"/>' failed=1; fi
    echo "<testcase name=\\"${file#tests/}\\" file=\\"$file\\">$result</testcase>"
  done
  echo '</testsuite>'
} >"$SPECORCH_JUNIT"
exit "${failed:-0}"
"""


def git(folder: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=Trial", "-c", "user.email=trial@example.invalid"]
    return subprocess.check_output(["git", *identity, "-C", folder, *arguments], text=True)


def task_list(count: int) -> str:
    return "".join(f"- [ ] {number}. Build part {number}\n" for number in range(1, count + 1))


@dataclass
class Exchange:
    is_push: bool
    sent: int = 0
    received: int = 0


class CountingRemote(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, folder: Path, specs: dict[str, str], lease: str, agent_seconds: float) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.repository = folder / "project.git"
        self.url = f"git://127.0.0.1:{self.server_address[1]}/project.git"
        self.exchanges: list[Exchange] = []
        files = {f".kiro/specs/{name}/tasks.md": tasks for name, tasks in specs.items()}
        files["specorch.toml"] = CONFIGURATION.format(lease=lease)
        files["agent.sh"] = AGENT.format(seconds=agent_seconds)
        files["suite.sh"] = SUITE
        source = folder / "source"
        for name, text in files.items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).write_text(text)
        git(source, "init", "--quiet", "--initial-branch=main")
        git(source, "add", ".")
        git(source, "commit", "--quiet", "--message=Add the specs")
        git(source, "clone", "--quiet", "--bare", ".", str(self.repository))
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def landings(self, spec: str) -> Counter[str]:
        """How many commits each task has on the spec's branch."""
        subjects = git(self.repository, "log", "--format=%s", f"main..specorch/{spec}")
        return Counter(line.split()[2] for line in subjects.splitlines() if " task " in line)

    def pushes(self) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.is_push]


class Connection(socketserver.BaseRequestHandler):
    server: CountingRemote

    def handle(self) -> None:
        # The first packet names the service, after its length in four hexadecimal digits.
        length = self.request.recv(4, socket.MSG_WAITALL)
        if len(length) < 4:
            return
        first = length + self.request.recv(int(length, 16) - 4, socket.MSG_WAITALL)
        exchange = Exchange(b"git-receive-pack" in first, sent=len(first))
        self.server.exchanges.append(exchange)
        ours, theirs = socket.socketpair()
        options = ["--inetd", "--export-all", "--enable=receive-pack", "--log-destination=none"]
        base = f"--base-path={self.server.repository.parent}"
        with ours, subprocess.Popen(["git", "daemon", *options, base], stdin=theirs.fileno(), stdout=theirs.fileno()):
            theirs.close()
            ours.sendall(first)

            def upload() -> None:
                exchange.sent += relay(self.request, ours)

            uploading = threading.Thread(target=upload)
            uploading.start()
            exchange.received = relay(ours, self.request)
            uploading.join()


def relay(source: socket.socket, sink: socket.socket) -> int:
    """Copies until either end closes, and gives the bytes."""
    count = 0
    try:
        while chunk := source.recv(1 << 16):
            count += len(chunk)
            sink.sendall(chunk)
    except OSError:
        pass
    try:
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        pass
    return count
