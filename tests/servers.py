"""Real servers, started on loopback for a test: Mosquitto, PostgreSQL, OPC UA, mail and webhook."""

import email
import email.policy
import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.serving import until

HOST = "127.0.0.1"


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _program(name, package, *folders):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    return found or pytest.skip(f"{name} is not installed (Debian's package is {package})")


class Restartable:
    """A server that keeps its port, and can be stopped and started again."""

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Mosquitto(Restartable):
    """It is killed just after saving. Unsaved, it would forget the messages that are in flight."""

    def __init__(self, folder):
        self.port, self._config = free_port(), folder / "mosquitto.conf"
        self._program = _program("mosquitto", "mosquitto", "/usr/sbin")
        self._config.write_text(
            f"listener {self.port} {HOST}\nallow_anonymous true\nuser {getpass.getuser()}\n"
            f"persistence true\npersistence_location {folder}/\n"
            "log_dest none\n"
        )

    def start(self):
        self._process = subprocess.Popen([self._program, "-c", self._config])
        until(lambda: _is_listening(self.port))

    def stop(self):
        (saved := self._config.with_suffix(".db")).unlink(missing_ok=True)
        self._process.send_signal(signal.SIGUSR1)
        try:
            until(saved.exists)
        finally:
            self._process.kill()
        self._process.wait()

    def publish(self, messages):
        """Pairs of a topic and a payload. It returns once the broker has acknowledged them all."""
        from paho.mqtt.publish import multiple

        multiple([(topic, payload, 1, False) for topic, payload in messages], HOST, self.port)


class PostgreSQL(Restartable):
    def __init__(self, folder):
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = Path(_program("initdb", "postgresql", *versions)).parent
        self.port, self._data = free_port(), folder / "data"
        self.url = f"postgresql+psycopg://plant@{HOST}:{self.port}/postgres"
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=plant", "--encoding=UTF8")

    def start(self):
        options = f"-p {self.port} -h {HOST} -k '' -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "-o", options, "--log", self._data / "log")

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=fast")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._data, *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)


@contextmanager
def postgresql():
    # Not in pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory() as folder, PostgreSQL(Path(folder)) as server:
        yield server


class Webhook(Restartable):
    """`received` has every message that reached it, even one that it then refused."""

    def __init__(self):
        self.port, self.received, self.status = free_port(), [], 200
        self.url = f"json://hook:s3cret@{HOST}:{self.port}/alarms"

    def start(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                status = hook.status
                hook.received.append(
                    json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                )
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = HTTPServer((HOST, self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def ids(self):
        return [message["message"].rpartition("Id: ")[2] for message in self.received]


class Mailbox(Restartable):
    def __init__(self):
        self.port, self.received = free_port(), []
        self.url = f"mailto://{HOST}:{self.port}?from=forewarn@example.com&to=crew@example.com"

    async def handle_DATA(self, _server, _session, envelope):
        self.received.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"

    def start(self):
        from aiosmtpd.controller import Controller

        self._controller = Controller(self, hostname=HOST, port=self.port)
        self._controller.start()

    def stop(self):
        self._controller.stop()
