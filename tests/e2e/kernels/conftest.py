"""The CPU backend cannot show a kernel's bug, so it runs only the first case of each test here.
That sample keeps the tests themselves working on machines that have no GPU."""

from pathlib import Path


def is_on_the_cpu(item):
    backend = item.callspec.params.get("daemon") if hasattr(item, "callspec") else None
    return backend == "cpu" and item.path.parent == Path(__file__).parent


def pytest_collection_modifyitems(config, items):
    sampled, kept, left_out = set(), [], []
    for item in items:
        if not is_on_the_cpu(item):
            kept.append(item)
        elif item.function in sampled or item.get_closest_marker("gpu_sized"):
            left_out.append(item)
        else:
            sampled.add(item.function)
            kept.append(item)
    items[:] = kept
    config.hook.pytest_deselected(items=left_out)
