#!/usr/bin/python3
"""check_peers.py SERVER checks the reference server's gRPC port with two independent clients: grpcio and grpcurl."""

import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

# Neither grpcio nor the generated messages come with types.
grpc: Any = importlib.import_module("grpc")
PATIENCE = 60


def load_messages() -> tuple[Any, Any]:
    protos = Path(__file__).resolve().parent.parent
    with tempfile.TemporaryDirectory() as folder:
        command = ["protoc", f"-I{protos}", f"--python_out={folder}", "control_plane.proto", "health.proto"]
        subprocess.run(command, check=True, timeout=PATIENCE)
        sys.path.insert(0, folder)
        return importlib.import_module("control_plane_pb2"), importlib.import_module("health_pb2")


messages, health = load_messages()
Empty: Any = importlib.import_module("google.protobuf.empty_pb2").Empty


class ServerTest(unittest.TestCase):
    binary = ""

    def start(self, chaos: str = "") -> None:
        flags = ["--port", "0", "--grpc-port", "0", "--preload-tasks", "1000", "--node-timeout-ms", "600000"]
        self.server = self.enterContext(
            subprocess.Popen(
                [self.binary, *flags], stdout=subprocess.PIPE, text=True, env={**os.environ, "HEDDLE_CHAOS_GRPC": chaos}
            )
        )
        self.addCleanup(self.server.kill)
        assert self.server.stdout is not None
        self.address = next(line for line in self.server.stdout if line.startswith("gRPC on ")).split()[-1]
        self.channel = self.enterContext(grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)]))

    def call(self, method: str, request: Any, reply_type: Any, kind: str = "unary_unary") -> Any:
        path = method if method.startswith("/") else f"/control_plane.v1.{method}"
        stub = getattr(self.channel, kind)(path, type(request).SerializeToString, reply_type.FromString)
        return stub(request, timeout=PATIENCE)

    def refusal(self, method: str, request: Any) -> str:
        with self.assertRaises(grpc.RpcError) as caught:
            self.call(method, request, Empty)
        return f"{caught.exception.code().name}: {caught.exception.details()}"

    def grpcurl(self, *words: str, request: object = None) -> str:
        body = [] if request is None else ["-d", json.dumps(request)]
        command = ["grpcurl", "-plaintext", *body, self.address, *words]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=PATIENCE).stdout

    def test_grpcio_reaches_every_module(self) -> None:
        self.start()
        self.call("Nodes/Beat", messages.Node(id="n1"), Empty)
        self.assertEqual(self.call("Nodes/List", Empty(), messages.NodeList).ids, ["n1"])

        self.assertEqual(self.call("Tasks/Add", messages.Task(description="Tune ü"), messages.Task).id, 1001)
        matches = self.call("Tasks/Query", messages.TaskQuery(pattern="tune"), messages.TaskMatches)
        self.assertEqual([(task.id, task.description) for task in matches.newest], [(1001, "Tune ü")])

        entry = messages.Entry(key="k", value=bytes(range(256)) * 4000)
        self.call("Keys/Set", entry, Empty)
        self.assertEqual(self.call("Keys/Get", messages.Entry(key="k"), messages.Entry), entry)
        self.assertEqual(self.call("Keys/Delete", messages.Entry(key="k"), messages.Count).count, 1)
        self.assertEqual(self.call("Keys/Increment", messages.Entry(key="k"), messages.Count).count, 1)

    def test_grpcio_is_told_why_a_call_is_refused(self) -> None:
        self.start()
        self.assertEqual(self.refusal("Nodes/Beat", messages.Node()), "INVALID_ARGUMENT: node id is empty")
        self.assertEqual(self.refusal("Keys/Get", messages.Entry(key="k")), "NOT_FOUND: there is no such key")
        self.assertIn("UNIMPLEMENTED", self.refusal("Nodes/Other", Empty()))

    def test_grpcio_streams_end_when_the_server_stops(self) -> None:
        self.start()
        notices = self.call("Channels/Subscribe", messages.Subscription(channels=["c"]), messages.Notice, "unary_stream")
        watch = self.call(
            "/grpc.health.v1.Health/Watch", health.HealthCheckRequest(), health.HealthCheckResponse, "unary_stream"
        )
        self.assertEqual(next(watch).status, health.HealthCheckResponse.SERVING)
        self.assertTrue(next(notices).is_confirmation)
        message = messages.Notice(channel="c", payload=b"hello")
        self.assertEqual(self.call("Channels/Publish", message, messages.Count).count, 1)
        self.assertEqual(next(notices), message)

        self.server.send_signal(signal.SIGTERM)
        self.assertEqual(next(watch).status, health.HealthCheckResponse.NOT_SERVING)
        self.assertEqual(notices.code(), grpc.StatusCode.UNAVAILABLE)
        self.assertEqual(self.server.wait(PATIENCE), 0)

    def test_grpcio_meets_a_failure_injected_after_the_handler(self) -> None:
        self.start(chaos="Increment=1:0:100")
        self.assertIn("UNAVAILABLE: injected failure", self.refusal("Keys/Increment", messages.Entry(key="k")))
        self.assertEqual(self.call("Keys/Increment", messages.Entry(key="k"), messages.Count).count, 2)

    def test_grpcurl_works_by_reflection_alone(self) -> None:
        self.start()
        self.assertIn("control_plane.v1.Nodes", self.grpcurl("list").split())
        self.assertIn("rpc Subscribe", self.grpcurl("describe"))
        self.grpcurl("control_plane.v1.Nodes/Beat", request={"id": "n1"})
        self.assertEqual(json.loads(self.grpcurl("control_plane.v1.Nodes/List")), {"ids": ["n1"]})
        answer = self.grpcurl("grpc.health.v1.Health/Check", request={"service": "control_plane.v1.Tasks"})
        self.assertEqual(json.loads(answer), {"status": "SERVING"})


if __name__ == "__main__":
    ServerTest.binary = sys.argv.pop(1)
    signal.alarm(5 * PATIENCE)
    unittest.main()
