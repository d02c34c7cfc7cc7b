"""Writing and reading named arrays across the ends of a daemon."""

import numpy as np
from wire import inline

MIB = 1 << 20


def put(client, name, values, **options):
    values = np.asarray(values)
    if values.nbytes <= MIB:
        return client.call("copy", {"in": inline(values), "out": {"name": name, **options}})
    buffer = client.attach(values.nbytes)
    client.call("copy", {"in": buffer.put(values), "out": {"name": name, **options}})
    client.release(buffer.id)


def get(client, name):
    found = client.call("lookup", {"name": name})
    size = np.dtype(found["dtype"]).itemsize * int(np.prod(found["shape"]))
    return client.download({"name": name}, size)


def contents(daemon):
    with daemon.connect() as client:
        return {each["name"]: get(client, each["name"]).tolist() for each in listed(client)}


def listed(client, **options):
    return client.call("list", options)["arrays"]


def loss_of(daemon, name):
    with daemon.connect() as client:
        error = client.refusal("copy", {"in": {"name": name}})
    assert error["code"] == "unknown_name"
    return error["message"]


def restart(daemon):
    daemon.stop()
    daemon.start()


def crash(daemon):
    daemon.kill()
    daemon.start()


def file_of(state, folder, name):
    (path,) = (state / folder).glob(f"*-{name}-*")
    return path
