"""A headless Chromium, driven over its DevTools pipe. It opens local files only."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

NAMES = ("chromium", "chromium-browser", "google-chrome")
PROGRAM = os.environ.get("SURVKERN_BROWSER") or next(filter(None, map(shutil.which, NAMES)), None)
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe"
)


class Browser:
    def __init__(self, profile):
        flags = [
            *FLAGS.split(),
            f"--user-data-dir={profile}",
            *["--no-sandbox"] * (os.geteuid() == 0),
        ]
        self.pipe, theirs = socket.socketpair()
        self.pipe.settimeout(60)
        with theirs:  # It reads commands on descriptor 3, and answers on 4.
            command = [
                "sh",
                "-c",
                'exec "$@" 3<&0 4>&0 </dev/null',
                "sh",
                PROGRAM,
                *flags,
                "about:blank",
            ]
            self.process = subprocess.Popen(command, stdin=theirs, stderr=subprocess.DEVNULL)
        self.unread, self.count, self.events, self.session = b"", 0, [], {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.send(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            more = self.pipe.recv(2**20)
            assert more, f"{PROGRAM} stopped."
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def send(self, method, **params):
        self.count += 1
        message = {"id": self.count, "method": method, "params": params, **self.session}
        self.pipe.sendall(json.dumps(message).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.count:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, width=1100):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 500}
        self.send("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        self.send("Page.navigate", url=Path(path).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def run(self, script):
        answer = self.send("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def type(self, keys):
        """Press real keys. A tab moves on to the next field."""
        for key in keys:
            press = {"key": "Tab", "windowsVirtualKeyCode": 9} if key == "\t" else {"text": key}
            for kind in ("keyDown", "keyUp"):
                self.send("Input.dispatchKeyEvent", type=kind, **press)

    def close(self):
        self.pipe.close()  # It exits when its pipe closes.
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
