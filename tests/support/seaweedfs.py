"""A real S3 server on loopback, with one bucket."""

import json
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support import needs
from tests.support.waiting import until

KEY, SECRET, BUCKET, FOLDER = "agentsite", "not/a+real-secret", "files", "site/"
PARTS = ["master", "volume", "filer", "s3"]


class SeaweedFS:
    def __init__(self, program):
        self.folder = Path(tempfile.mkdtemp(prefix="seaweedfs-"))
        keys = [{"accessKey": KEY, "secretKey": SECRET}]
        identity = {"name": KEY, "credentials": keys, "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = free_ports([f"{part}.port{kind}" for part in PARTS for kind in ["", ".grpc"]])
        self.host = f"127.0.0.1:{ports['s3.port']}"
        options = ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": self.folder,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 512,
            "volume.minFreeSpace": "100MiB",
            "filer.localSocket": self.folder / "filer.sock",
            "s3": "true",
            "s3.config": self.folder / "s3.json",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.port.iceberg": 0,
        }
        command = [program, "-logtostderr", "server", *(f"-{k}={v}" for k, v in options.items())]
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        self.url = f"http://{KEY}:{quote(SECRET, safe='')}@{self.host}/{BUCKET}/{FOLDER}"
        self.client = boto3.client(
            "s3",
            endpoint_url=f"http://{self.host}",
            aws_access_key_id=KEY,
            aws_secret_access_key=SECRET,
            region_name="us-east-1",
            config=Config(defaults_mode="standard", retries={"total_max_attempts": 1}),
        )

    def make_bucket(self):
        until(lambda: self.does(self.client.create_bucket), 120)
        until(lambda: self.does(self.client.put_object, Key="ready", Body=b"yes"), 120)

    def does(self, request, **arguments):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]
        try:
            return request(Bucket=BUCKET, **arguments)
        except (BotoCoreError, ClientError):
            return None

    def stop(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def keys(self):
        """Those of files, without the storage's mark."""
        found = self.client.list_objects_v2(Bucket=BUCKET, Prefix=FOLDER).get("Contents", [])
        keys = {one["Key"].removeprefix(FOLDER) for one in found}
        return {key for key in keys if not key.startswith("marks/")}


def free_ports(names):
    with ExitStack() as held:
        sockets = {
            name: held.enter_context(socket.create_server(("127.0.0.1", 0))) for name in names
        }
        return {name: one.getsockname()[1] for name, one in sockets.items()}


@contextmanager
def running():
    server = SeaweedFS(shutil.which("weed") or needs.missing("needs SeaweedFS: put weed on PATH"))
    try:
        server.make_bucket()
        yield server
    finally:
        server.stop()
