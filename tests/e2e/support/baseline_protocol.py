"""Plays the recorded conversations of tests/baseline/protocol.jsonl to a daemon.

Each line is a step:

    {"conversation": NAME, "settings": {...}, "env": {...}}    a new gated daemon
    {"connect": UID}                                           a new connection; null for ourselves
    {"call": METHOD, "with": {...}, "reply": ...}              a request and its reply
    {"send": METHOD, "with": {...}, "as": LABEL}               a request alone
    {"await": LABEL, "reply": ...}                             its reply
    {"notify": METHOD, "with": {...}}
    {"closing": true, "reply": ...}                            the daemon's last message
    {"gate": FILE, "present": BOOL}                            see gate_backend.c
    {"signal": "SIGTERM"}

A request with "memfd": BYTES passes a sealed one, or with "unsealed": BYTES one that is not. "data"
is written as a list of numbers, or of real and imaginary parts in turn. "$inode", "$version" and
"$LABEL" stand for the last memfd's inode, the last version looked up, and a request's id."""

import contextlib
import json
import math
import os
import signal

import numpy as np
from wire import Refused, memfd

# Their values differ from run to run or from release to release, so only their types are kept.
VARYING_KEYS = {"message", "timing", "user", "version"}
VARYING_METHODS = {"hello", "status"}
STEADY_KEYS = {"backend", "clock", "fft_path"}


def conversations(path):
    found = {}
    for step in map(json.loads, path.read_text().splitlines()):
        if "conversation" in step:
            steps = found[step["conversation"]] = []
        steps.append(step)
    return found


def real_dtype(name):
    return np.zeros(0, name).real.dtype


def to_wire(value, variables):
    if isinstance(value, list):
        return [to_wire(each, variables) for each in value]
    if not isinstance(value, dict):
        return variables[value] if isinstance(value, str) and value.startswith("$") else value
    sent = {key: to_wire(each, variables) for key, each in value.items()}
    if "data" in sent:
        sent["data"] = np.array(sent["data"], real_dtype(sent["dtype"])).tobytes()
    return sent


def to_record(value, varies=False):
    if isinstance(value, list):
        return [to_record(each, varies) for each in value]
    if not isinstance(value, dict):
        return f"<{type(value).__name__}>" if varies else value
    if "data" in value:
        numbers = np.frombuffer(value["data"], real_dtype(value["dtype"])).tolist()
        value = value | {"data": [round(x, 6) if isinstance(x, float) else x for x in numbers]}
    # Status has maps with an entry for each uid or connection.
    return {
        "<id>" if key.isdigit() else key: to_record(
            each, key in VARYING_KEYS or (varies and key not in STEADY_KEYS)
        )
        for key, each in value.items()
    }


def breaks(recorded, actual, path="reply"):
    """Yields what `actual` has lost or changed. It may have more keys."""
    if isinstance(recorded, dict) and isinstance(actual, dict):
        for key, each in recorded.items():
            if key in actual:
                yield from breaks(each, actual[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is gone"
    elif isinstance(recorded, list) and isinstance(actual, list) and len(recorded) == len(actual):
        for index, pair in enumerate(zip(recorded, actual, strict=True)):
            yield from breaks(*pair, f"{path}[{index}]")
    elif type(recorded) is not type(actual) or not (
        math.isclose(recorded, actual, rel_tol=1e-4, abs_tol=1e-4)
        if isinstance(recorded, float)
        else recorded == actual
    ):
        yield f"{path} was {recorded!r} and is {actual!r}"


class Player:
    def __init__(self, daemon, clients):
        self.daemon = daemon
        self.clients = clients
        self.client = clients.enter_context(daemon.connect())
        self.variables = {}

    def send(self, method, step):
        with contextlib.ExitStack() as stack:
            fds = [memfd(step["memfd"])] if "memfd" in step else []
            fds += [memfd(step["unsealed"], 0)] if "unsealed" in step else []
            for fd in fds:
                stack.callback(os.close, fd)
                self.variables["$inode"] = os.fstat(fd).st_ino
            return self.client.send(method, to_wire(step.get("with"), self.variables), fds)

    def reply(self, request, method=None):
        try:
            result = self.client.result(request)
        except Refused as refusal:
            return {"error": to_record(refusal.error)}
        if method == "lookup":
            self.variables["$version"] = result["version"]
        return {"result": to_record(result, method in VARYING_METHODS)}

    def play(self, step):
        """Returns the reply, if the step has one."""
        if "call" in step:
            return self.reply(self.send(step["call"], step), step["call"])
        if "await" in step:
            return self.reply(self.variables[f"${step['await']}"])
        if "closing" in step:
            return to_record(self.client.read_to_end())
        if "send" in step:
            self.variables[f"${step['as']}"] = self.send(step["send"], step)
        elif "notify" in step:
            self.client.notify(step["notify"], to_wire(step["with"], self.variables))
        elif "connect" in step:
            uid = step["connect"]
            client = self.daemon.connect() if uid is None else self.daemon.connect_as(uid)
            self.client = self.clients.enter_context(client)
        elif "gate" in step:
            gate = self.daemon.folder / step["gate"]
            gate.touch() if step["present"] else gate.unlink()
        else:
            self.daemon.process.send_signal(signal.Signals[step["signal"]])
        return None


def play(steps, start_daemon):
    """Yields each step that has a reply, with today's."""
    # The suite's --fast-paths must not change what is reported.
    settings = {"small_jobs": 1, "general_fft": 0} | steps[0].get("settings", {})
    daemon = start_daemon(gated=True, env=steps[0].get("env"), **settings)
    with contextlib.ExitStack() as clients:
        clients.callback(daemon.kill)
        player = Player(daemon, clients)
        for step in steps[1:]:
            reply = player.play(step)
            if step.keys() & {"call", "await", "closing"}:
                yield step, reply
