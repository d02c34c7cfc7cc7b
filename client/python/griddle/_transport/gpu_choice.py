"""Which GPU a device number means in this process's environment, worked out without CUDA.

proto/wire/gpu_choice.c follows the same rules, and gives the reasons for them."""

import glob
import os
import re
from typing import NamedTuple

from griddle.errors import _error

VISIBLE_DEVICES = "CUDA_VISIBLE_DEVICES"
DEVICE_ORDER = "CUDA_DEVICE_ORDER"
BUS_ORDER = "PCI_BUS_ID"
MOST_UUID_CHARACTERS = 55
MOST_NUMBER = 2**31 - 1


class GpuChoice(NamedTuple):
    number: int = 0
    #: Set if the GPU has no number. It is empty if the environment hides every GPU.
    uuid: str | None = None
    #: The number counts along the PCI bus, on a machine where that may not be CUDA's usual order.
    is_by_bus: bool = False

    def user_name(self) -> str:
        if self.uuid is None:
            return f"gpu{self.number}{'-pci' if self.is_by_bus else ''}"
        return self.uuid.replace("/", "-") or "nogpu"

    def system_name(self) -> str:
        if self.uuid is None:
            return f"gpu{self.number}"
        if self.uuid and _gpus_are_alike():
            listed = _contents("/proc/driver/nvidia/gpus/*/information")
            numbers = [number for number, text in enumerate(listed) if self.uuid in text]
            if len(numbers) == 1:
                return f"gpu{numbers[0]}"
        return self.user_name()

    def variables(self) -> dict[str, str]:
        """Those under which CUDA gives this GPU its number."""
        if self.uuid is not None:
            return {VISIBLE_DEVICES: self.uuid}
        return {DEVICE_ORDER: BUS_ORDER} if self.is_by_bus else {}


def choose_gpu(device: int) -> GpuChoice:
    visible = visible_gpus()
    if visible is None:
        gpu = GpuChoice(device)
    elif not visible:
        gpu = GpuChoice(uuid="")
    elif device < len(visible):
        gpu = visible[device]
    else:
        where = f"{VISIBLE_DEVICES}, which is '{os.environ[VISIBLE_DEVICES]}'"
        raise _error("invalid", f"there is no device {device}: devices count from 0 within {where}")
    asks_for_bus_order = gpu.uuid is None and os.environ.get(DEVICE_ORDER) == BUS_ORDER
    return gpu._replace(is_by_bus=asks_for_bus_order and not _gpus_are_alike())


def visible_gpus() -> list[GpuChoice] | None:
    """None if there is no list. An invalid entry ends the list, and a repeated one empties it."""
    if VISIBLE_DEVICES not in os.environ:
        return None
    gpus: list[GpuChoice] = []
    for entry in os.environ[VISIBLE_DEVICES].split(","):
        if (gpu := _parse_entry(entry.lstrip(" \t"))) is None:
            break
        if gpu in gpus:
            return []
        gpus.append(gpu)
    return gpus


def _parse_entry(entry: str) -> GpuChoice | None:
    if number := re.match(r"[+-]?[0-9]+", entry):
        return GpuChoice(int(number[0])) if 0 <= int(number[0]) <= MOST_NUMBER else None
    uuid = re.match(r"(GPU|MIG)-[0-9a-fA-GIMPU/-]+(?![^ \t])", entry)
    return GpuChoice(uuid=uuid[0]) if uuid and len(uuid[0]) <= MOST_UUID_CHARACTERS else None


def _gpus_are_alike() -> bool:
    return len(set(_contents("/sys/bus/pci/drivers/nvidia/*:*/device"))) == 1


def _contents(pattern: str) -> list[str]:
    texts = []
    for path in sorted(glob.glob(pattern)):
        try:
            with open(path, errors="replace") as file:
                texts.append(file.read())
        except OSError:
            texts.append("")
    return texts
