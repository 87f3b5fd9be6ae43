"""A stand-in for the kubelet, which runs each pod's arguments as a local process.

It has no images, no isolation and no limits. The API server and the controllers are the real ones.
"""

import base64
import json
import os
import signal
import ssl
import subprocess
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PODS = "/api/v1/namespaces/default/pods"
INDEX = "batch.kubernetes.io/job-completion-index"


@dataclass
class Api:
    address: str
    token: str
    certificate: Path

    def call(self, method: str, path: str, body: object = None) -> Any:
        kind = "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.address + path, data, headers, method=method)
        secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.certificate))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), secure)
        with opener.open(request, timeout=30) as response:
            return json.load(response)


@dataclass
class Pod:
    name: str
    index: int
    process: subprocess.Popen[bytes]
    is_terminating: bool = False
    exit_code: int | None = None


class Kubelet:
    def __init__(self, api: Api, folder: Path, path: str) -> None:
        self.api, self.folder, self.path = api, folder, path
        self.pods: dict[str, Pod] = {}

    def running(self) -> list[Pod]:
        return [pod for pod in self.pods.values() if pod.process.poll() is None and not pod.is_terminating]

    def tick(self) -> None:
        for found in self.api.call("GET", PODS)["items"]:
            name, is_deleted = found["metadata"]["name"], "deletionTimestamp" in found["metadata"]
            pod = self.pods.get(name) or self.start(found)
            if is_deleted and not pod.is_terminating:
                pod.is_terminating = True
                pod.process.terminate()
            if pod.exit_code is None and (code := pod.process.poll()) is not None:
                self.report_end(pod, code if code >= 0 else 128 - code)

    def start(self, found: Any) -> Pod:
        name, [container] = found["metadata"]["name"], found["spec"]["containers"]
        index = found["metadata"]["annotations"][INDEX]
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}}
        self.api.call("POST", f"{PODS}/{name}/binding", binding | {"target": {"name": "local"}})
        home = self.folder / name
        home.mkdir()
        environment = {"PATH": self.path, "HOME": str(home)}
        for source in container["envFrom"]:
            secret = self.api.call("GET", f"/api/v1/namespaces/default/secrets/{source['secretRef']['name']}")
            environment |= {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
        # The one variable that has no value of its own is the index.
        environment |= {it["name"]: it.get("value", index) for it in container["env"]}
        with (self.folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                container["args"],
                cwd=home,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.api.call("PATCH", f"{PODS}/{name}/status", {"status": {"phase": "Running"}})
        self.pods[name] = Pod(name, int(index), process)
        return self.pods[name]

    def report_end(self, pod: Pod, code: int) -> None:
        pod.exit_code = code
        container = {"name": "specorch", "image": "", "imageID": "", "ready": False, "restartCount": 0}
        statuses = [container | {"state": {"terminated": {"exitCode": code}}}]
        status = {"phase": "Failed" if code else "Succeeded", "containerStatuses": statuses}
        self.api.call("PATCH", f"{PODS}/{pod.name}/status", {"status": status})
        if pod.is_terminating:
            self.api.call("DELETE", f"{PODS}/{pod.name}", {"gracePeriodSeconds": 0})

    def evict(self, pod: Pod) -> None:
        """As when a node is drained."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        self.api.call("POST", f"{PODS}/{pod.name}/eviction", eviction)

    def kill(self, pod: Pod) -> None:
        """As when it runs out of memory. The guardians end what it has started."""
        os.killpg(pod.process.pid, signal.SIGKILL)

    def kill_all(self) -> None:
        for pod in self.pods.values():
            if pod.process.poll() is None:
                self.kill(pod)
