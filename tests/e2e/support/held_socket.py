"""A listening socket that outlives its daemons, as systemd's does."""

import socket
import subprocess
from pathlib import Path

from daemons import PATIENCE_S

PASS_SOCKET = ["sh", "-c", 'LISTEN_FDS=1 LISTEN_PID=$$ exec "$@" 3<&0 </dev/null', "sh"]


class HeldSocket:
    """Takes over a daemon's socket, and starts each successor when a test says so."""

    def __init__(self, daemon, listener=None):
        self.daemon = daemon
        daemon.stop()
        self.listener = listener or socket.socket(socket.AF_UNIX)
        if listener:
            daemon.socket = Path(listener.getsockname())
        else:
            self.listener.bind(str(daemon.socket))
            self.listener.listen()
        self.start()

    def start(self):
        daemon = self.daemon
        (daemon.folder / "lose").unlink(missing_ok=True)
        with daemon.log_path.open("w") as log:
            daemon.process = subprocess.Popen(
                PASS_SOCKET + daemon.command,
                env=daemon.env,
                stdin=self.listener,
                stdout=log,
                stderr=log,
            )
        daemon.await_ready()

    def hold(self):
        (self.daemon.folder / "hold").touch()

    def resume(self):
        for gate in self.daemon.folder.glob("hold*"):
            gate.unlink()

    def replace_during_job(self):
        self.daemon.await_held_job()
        self.daemon.kill()
        self.resume()
        self.start()

    def await_exit(self):
        self.daemon.process.wait(PATIENCE_S)

    def close(self):
        self.resume()
        self.listener.close()
