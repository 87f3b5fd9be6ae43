#!/usr/bin/env python3
"""Runs deploy/kubernetes/job.yaml on a real API server and Job controller, and kills pods at random.

Usage: try-kubernetes.py PROGRAM [SEED]

It installs Kubernetes and etcd under $SPECORCH_TOOLS, with micromamba. Everything listens on loopback.
"""

import json
import os
import random
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from counting_remote import CountingRemote, git, task_list
from kubelet import Api, Kubelet

ROOT = Path(__file__).resolve().parent.parent
PINS = ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16"]
JOB = "/apis/batch/v1/namespaces/default/jobs/specorch"
TASKS, MAX_KILLS, MAX_KILLS_OF_INDEX, DEADLINE_SECONDS = 5, 20, 2, 900
SPECS = {f"spec-{number:02}": task_list(TASKS) for number in range(20)}
# These two must end their index at once.
LEFT_TO_A_PERSON = {"blocked": task_list(1), "waiting": "- [ ] 1. Manually verify it in the browser\n"}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def start_cluster(tools: Path, folder: Path, cleanup: ExitStack) -> tuple[Api, list[str]]:
    """Gives the API, and the command line of kubectl."""

    def start(program: str, *arguments: str) -> None:
        log = cleanup.enter_context((folder / f"{program}.log").open("wb"))
        process = subprocess.Popen([tools / program, *arguments], cwd=folder, stdout=log, stderr=log)
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)

    etcd, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    api = Api(f"https://127.0.0.1:{port}", secrets.token_hex(), folder / "apiserver.crt")
    (folder / "tokens.csv").write_text(f"{api.token},admin,1,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "accounts.key"], check=True, capture_output=True)
    start("etcd", f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peers}")
    start(
        "kube-apiserver",
        f"--etcd-servers={etcd}",
        f"--secure-port={port}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--cert-dir=.",
        "--token-auth-file=tokens.csv",
        "--service-account-issuer=trial",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        "--disable-admission-plugins=ServiceAccount",
    )
    user = {"name": "admin", "user": {"token": api.token}}
    cluster = {"name": "trial", "cluster": {"server": api.address, "certificate-authority": str(api.certificate)}}
    context = {"name": "trial", "context": {"cluster": "trial", "user": "admin"}}
    config = {"users": [user], "clusters": [cluster], "contexts": [context], "current-context": "trial"}
    (folder / "kubeconfig").write_text(json.dumps(config))
    deadline = time.monotonic() + 120
    while True:
        try:
            api.call("GET", "/api/v1/namespaces/default")
            break
        except OSError:
            if time.monotonic() > deadline:
                sys.exit((folder / "kube-apiserver.log").read_text()[-2000:])
            time.sleep(0.5)
    start("kube-controller-manager", "--kubeconfig=kubeconfig", "--controllers=job", "--leader-elect=false", "--secure-port=0")
    return api, [str(tools / "kubectl"), f"--kubeconfig={folder}/kubeconfig", f"--cache-dir={folder}/cache"]


def create_job(kubectl: list[str], url: str, specs: list[str]) -> None:
    """Creates the manifest's Job, with only what its comment tells a user to set."""
    subprocess.run([*kubectl, "create", "secret", "generic", "specorch", "--from-literal=GIT_TOKEN=unused-token"], check=True)
    read = ["create", "--dry-run=client", "--output=json", f"--filename={ROOT}/deploy/kubernetes/job.yaml"]
    job = json.loads(subprocess.check_output([*kubectl, *read]))
    job["spec"]["completions"] = len(specs)
    for variable in job["spec"]["template"]["spec"]["containers"][0]["env"]:
        variable["value"] = {"REPOSITORY": url, "SPECS": "\n".join(specs)}[variable["name"]]
    subprocess.run([*kubectl, "create", "--validate=strict", "--filename=-"], input=json.dumps(job), text=True, check=True)


def run_with_kills(api: Api, kubelet: Kubelet, chance: random.Random) -> tuple[Any, Counter[str]]:
    """Gives the Job's last status, and the kills of each kind."""
    kinds: Counter[str] = Counter()
    victims: Counter[int] = Counter()
    deadline = time.monotonic() + DEADLINE_SECONDS
    while time.monotonic() < deadline:
        kubelet.tick()
        status = api.call("GET", JOB)["status"]
        if any(it["type"] in ("Complete", "Failed") for it in status.get("conditions", [])):
            return status, kinds
        # The controller waits twice as long after each failure of an index.
        pods = [it for it in kubelet.running() if it.index < len(SPECS) and victims[it.index] < MAX_KILLS_OF_INDEX]
        if pods and kinds.total() < MAX_KILLS and chance.random() < 0.06:
            pod, end = chance.choice(pods), chance.choice([kubelet.evict, kubelet.kill])
            end(pod)
            victims[pod.index] += 1
            kinds[end.__name__] += 1
        time.sleep(0.2)
    sys.exit("The Job did not end in time.")


def main(program: Path, seed: int) -> None:
    cache = Path(os.environ.get("SPECORCH_TOOLS", Path.home() / ".cache/specorch-tools"))
    tools = cache / "kubernetes/bin"
    if not tools.exists():
        subprocess.run(["micromamba", "create", "-qy", "-p", tools.parent, "-c", "conda-forge", *PINS], check=True)
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        (folder / "bin").mkdir()
        (folder / "bin/specorch").symlink_to(program)
        remote = CountingRemote(folder, SPECS | LEFT_TO_A_PERSON, lease="15s", agent_seconds=1)
        api, kubectl = start_cluster(tools, folder, cleanup)
        kubelet = Kubelet(api, folder, f"{folder}/bin:{os.environ['PATH']}")
        cleanup.callback(kubelet.kill_all)
        create_job(kubectl, remote.url, [*SPECS, *LEFT_TO_A_PERSON])
        began = time.monotonic()
        status, kills = run_with_kills(api, kubelet, random.Random(seed))

        ends = Counter(pod.exit_code for pod in kubelet.pods.values())
        print(f"{time.monotonic() - began:.0f} s, {dict(kills)}; the pods' exit codes: {dict(ends)}")
        for pod in kubelet.pods.values():
            if pod.index < len(SPECS) and pod.exit_code not in (0, 137, 143):
                print(pod.name, (folder / f"{pod.name}.log").read_text()[-1000:])
        assert (status.get("completedIndexes"), status.get("failedIndexes")) == ("0-19", "20,21"), status
        assert sorted(pod.exit_code or 0 for pod in kubelet.pods.values() if pod.index >= len(SPECS)) == [1, 3]
        counted = [pod for pod in kubelet.pods.values() if pod.exit_code and not pod.is_terminating]
        assert status["failed"] == len(counted), "an eviction was counted as a failure"
        assert kills["evict"] and kills["kill"], "this seed tries too little"
        for spec in SPECS:
            assert remote.landings(spec) == Counter(str(it + 1) for it in range(TASKS)), spec
            evidence = git(remote.repository, "show", f"refs/specorch/state/specorch/{spec}:evidence.jsonl")
            assert len(evidence.splitlines()) == TASKS, spec
        count, pushes = len(SPECS) * TASKS, remote.pushes()
        sent, received = sum(it.sent for it in pushes), sum(it.received for it in pushes)
        print(
            f"All {count} tasks have landed once. For each: {len(pushes) / count:.1f} pushes, "
            f"{sent / count / 1000:.1f} kB sent and {received / count / 1000:.1f} kB received."
        )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if len(sys.argv) > 2 else 1)
