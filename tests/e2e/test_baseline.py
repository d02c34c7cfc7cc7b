"""Holds the library, the commands and the protocol to what tests/baseline records of them.

With GRIDDLE_RECORD=1 these tests also record additions. They never record a removal or a change."""

import json
import os
import shutil
import struct

import baseline_interface as interface
import baseline_protocol as protocol
import pytest
from daemons import CHECKOUT

BASELINE = CHECKOUT / "tests/baseline"
CORPUS = BASELINE / "protocol.jsonl"
RECORDING = os.environ.get("GRIDDLE_RECORD") == "1"

needs_a_compiler = pytest.mark.skipif(
    not (shutil.which("cc") and shutil.which("nm") and struct.calcsize("P") == 8),
    reason="needs cc and nm, on a 64-bit machine",
)


def recorded(name):
    return (BASELINE / name).read_text().splitlines()


def lost_from(name, facts):
    return [fact for fact in recorded(name) if fact not in facts]


def record(name, facts):
    (BASELINE / name).write_text("".join(f"{fact}\n" for fact in dict.fromkeys(facts)))


def hold(name, facts):
    assert lost_from(name, facts) == []
    if RECORDING:
        record(name, facts)
    assert recorded(name)


@needs_a_compiler
def test_symbols(tree):
    hold("symbols.txt", interface.symbol_facts(tree / "lib/libgriddle.so.0"))


@needs_a_compiler
def test_header(tree):
    hold("header.txt", interface.header_facts(tree / "include/griddle.h"))


def test_commands(tree):
    facts = interface.cli_facts(tree / "bin/griddle")
    hold("commands.txt", facts + interface.daemon_facts(tree / "bin/griddled"))


def test_settings(tree):
    daemon, settings = tree / "bin/griddled", recorded("settings.txt")
    assert interface.settings_refusal(daemon, "\n".join(settings)) is None
    if RECORDING:
        manual = CHECKOUT / "docs/man/griddled.8.scd"
        record("settings.txt", [*settings, *interface.setting_facts(daemon, manual)])
    assert recorded("settings.txt")


def breaks_in(steps, start_daemon):
    """Gives each step its present reply, and returns how those break the recorded ones."""
    found = []
    for step, reply in protocol.play(steps, start_daemon):
        assert RECORDING or "reply" in step, f"{step} has no recorded reply"
        differences = list(protocol.breaks(step.pop("reply", {}), reply))
        found += [f"{json.dumps(step)}: {each}" for each in differences]
        step["reply"] = reply
    return found


def test_protocol(start_daemon):
    conversations = protocol.conversations(CORPUS)
    for name, steps in conversations.items():
        if os.geteuid() == 0 or not any(step.get("connect") for step in steps):
            assert breaks_in(steps, start_daemon) == [], name
    if RECORDING:
        steps = [step for steps in conversations.values() for step in steps]
        CORPUS.write_text("".join(f"{json.dumps(step)}\n" for step in steps))


@needs_a_compiler
@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("GRIDDLE_SORT = 3", "GRIDDLE_SORT = 33", "constant GRIDDLE_SORT 3"),
        ("#define GRIDDLE_MORE", "#define GRIDDLE_LATER", "constant GRIDDLE_MORE 1024"),
        ("uint32_t device;", "uint32_t gpu, device;", "field griddle_options.device"),
        ("int32_t status;", "uint32_t status;", "field griddle_error.status"),
        ("uint64_t reserved[5];", "uint64_t reserved[5]; char x;", "struct griddle_step_timing"),
        ("const void *reserved;", "", "field griddle_operand.reserved"),
        ("int timeout_ms,", "long timeout_ms,", "function int griddle_wait"),
        ("int timeout_ms,", "int patience_ms,", None),
        ("griddle_operand counts_out;", "griddle_operand counts_out; uint64_t later;", None),
        ("GRIDDLE_XOR = 6", "GRIDDLE_XOR = 6, GRIDDLE_NAND = 7", None),
    ],
)
def test_a_changed_header_is_noticed_and_an_addition_passes(tree, tmp_path, old, new, lost):
    text = (tree / "include/griddle.h").read_text()
    assert old in text
    (tmp_path / "griddle.h").write_text(text.replace(old, new))
    missing = lost_from("header.txt", interface.header_facts(tmp_path / "griddle.h"))
    assert any(fact.startswith(lost) for fact in missing) if lost else missing == []


@needs_a_compiler
def test_a_lost_or_moved_symbol_is_noticed(tmp_path):
    (tmp_path / "a.c").write_text("void griddle_run(void) {} void griddle_wait(void) {}")
    (tmp_path / "map").write_text("GRIDDLE_0.1 { griddle_run; }; GRIDDLE_9 { griddle_wait; };")
    link = ["-shared", f"-Wl,--version-script={tmp_path}/map", "-o", tmp_path / "a.so"]
    interface.output_of("cc", tmp_path / "a.c", *link)
    kept = set(recorded("symbols.txt")) & set(interface.symbol_facts(tmp_path / "a.so"))
    assert kept == {"symbol griddle_run GRIDDLE_0.1"}


def test_a_lost_option_word_or_setting_is_noticed(tree, tmp_path):
    changed = tmp_path / "griddle"
    changed.write_text(f"#!/bin/sh\n{tree}/bin/griddle \"$@\" | sed 's/|xor//; /--shift/d'\n")
    changed.chmod(0o755)
    facts = interface.cli_facts(changed) + interface.daemon_facts(tree / "bin/griddled")
    lost = ["griddle scan --op takes xor", "griddle spectrum --shift is a flag"]
    assert lost_from("commands.txt", facts) == lost
    for setting in ["former_setting = 1", "jobs_in_flight = 0"]:
        assert setting.split()[0] in interface.settings_refusal(tree / "bin/griddled", setting)


def test_a_changed_reply_is_noticed_and_an_addition_passes(start_daemon):
    scan = {"call": "scan", "with": {"in": {"dtype": "int64", "shape": [2], "data": [1, 2]}}}
    steps = [
        {"conversation": "of another release"},
        scan | {"reply": {"result": {"out": {"data": [1, 3]}}}},
        scan | {"reply": {"result": {"out": {"data": [1, 4]}}}},
        {"call": "hello", "reply": {"result": {"former_key": "<int>", "pid": "<str>"}}},
        {"call": "former_method", "reply": {"result": {}}},
        {"call": "scan", "reply": {"error": {"code": "invalid", "retryable": True}}},
    ]
    assert [each.split(": reply.")[1] for each in breaks_in(steps, start_daemon)] == [
        "result.out.data[1] was 4 and is 3",
        "result.former_key is gone",
        "result.pid was '<str>' and is '<int>'",
        "result is gone",
        "error.retryable was True and is False",
    ]
