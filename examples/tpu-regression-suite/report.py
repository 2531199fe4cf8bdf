"""Prints how the named TrainJobs of this pod's namespace ended, and fails unless all are Complete."""

import json
import ssl
import sys
from pathlib import Path
from urllib.request import Request, urlopen

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
API = "https://kubernetes.default.svc/apis/trainer.kubeflow.org/v1alpha1"


def read_outcome(job: str) -> tuple[str, str]:
    request = Request(
        f"{API}/namespaces/{(ACCOUNT / 'namespace').read_text()}/trainjobs/{job}",
        headers={"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"},
    )
    with urlopen(request, timeout=30, context=ssl.create_default_context(cafile=ACCOUNT / "ca.crt")) as response:
        status = json.load(response)["status"]
    return status["phase"], status["message"]


if __name__ == "__main__":
    outcomes = {job: read_outcome(job) for job in sys.argv[1:]}
    for job, (phase, message) in outcomes.items():
        print(f"{job:20} {phase:10} {message}")
    sys.exit(any(phase != "Complete" for phase, _ in outcomes.values()))
