"""A real kube-apiserver's verdicts."""

from __future__ import annotations

import contextlib
import http.client
import json
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]
REFUSALS = (400, 413, 422, 500)
PATIENCE = 600


class Server:
    def __init__(self, url: str, token: Path, authority: Path) -> None:
        self.url = url
        self.headers = {"Authorization": f"Bearer {token.read_text().strip()}", "Content-Type": "application/json"}
        self.tls = ssl.create_default_context(cafile=authority)
        self.minor = int(self.call("GET", "/version")[1]["minor"].rstrip("+"))

    def call(self, method: str, path: str, body: Json | None = None) -> tuple[int, Json]:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, self.headers, method=method)
        try:
            with urllib.request.urlopen(request, context=self.tls, timeout=120) as reply:
                return reply.status, json.load(reply)
        except urllib.error.HTTPError as refusal:
            return refusal.code, {"message": refusal.read().decode(errors="replace")}
        except http.client.RemoteDisconnected:
            # Some inputs make the server's validation panic, and then nothing is stored.
            return 500, {"message": "the server closed the connection"}

    def refusal(self, path: str, body: Json) -> str | None:
        """Why a strict dry run of the create fails, or None if it passes."""
        status, reply = self.call("POST", f"{path}?dryRun=All&fieldValidation=Strict", body)
        # A name that is taken has passed validation.
        if status in (201, 409):
            return None
        if status not in REFUSALS:
            raise RuntimeError(f"no verdict: HTTP {status}: {reply['message'][:200]}")
        return str(reply["message"])

    @contextlib.contextmanager
    def installed(self, crd: Json) -> Iterator[None]:
        status, reply = self.call("POST", crds_path(crd), crd)
        if status != 201:
            raise RuntimeError(f"cannot install the CRD: {reply['message'][:200]}")
        path = f"{crds_path(crd)}/{crd['metadata']['name']}"
        try:
            for _ in range(PATIENCE):
                conditions = self.call("GET", path)[1]["status"].get("conditions") or []
                if any(found["type"] == "Established" and found["status"] == "True" for found in conditions):
                    break
                time.sleep(0.1)
            yield
        finally:
            self.call("DELETE", path)


def crds_path(crd: Json) -> str:
    return f"/apis/{crd['apiVersion']}/customresourcedefinitions"
