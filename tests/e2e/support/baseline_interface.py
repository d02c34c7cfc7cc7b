"""Lists what programs and scripts can rely on, a fact a line. An addition changes no old line."""

import re
import subprocess
import tempfile
from pathlib import Path

# These have no `size` to say how long they are, but the header promises that they may grow.
GROWING_STRUCTS = {"griddle_name_info"}


def output_of(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.stdout


def symbol_facts(library):
    listing = output_of("nm", "-D", "--defined-only", library)
    return [f"symbol {name} {node}" for name, node in re.findall(r" T (\w+)@+(\S+)", listing)]


def without_names(parameters):
    unnamed = re.sub(r"(?<=[ *])\w+(?=[,)])", "", parameters)
    return re.sub(r" (?=[,)])", "", unnamed)


def function_facts(code):
    found = re.findall(r"^(\w[\w *]*?)(griddle_\w+)(\([^;]*\));", code, re.MULTILINE)
    return [
        f"function {result}{name}{without_names(' '.join(parameters.split()))}"
        for result, name, parameters in found
    ]


def without_unions(code):
    """The members of an anonymous union are fields of the struct around it."""
    code = re.sub(r"#ifdef __GNUC__\s+__extension__\s+#endif", "", code)
    return re.sub(r"union \{(.*?)\};", r"\1", code, flags=re.DOTALL)


def fields_of(body):
    """Yields the name and the declared type of each field."""
    for declaration in body.split(";")[:-1]:
        first, *others = " ".join(declaration.split()).split(", ")
        kind, name, length = re.fullmatch(r"(.*?)(\w+)(\[.*\])?", first).groups()
        for each in [name, *others]:
            yield each, kind.strip() + "[]" * bool(length)


def measured_facts(code):
    """Yields the start of each line, and the C expressions whose values end it."""
    for struct, body in re.findall(r"^struct (\w+) \{(.*?)\};", code, re.MULTILINE | re.DOTALL):
        fields = list(fields_of(body))
        if fields[0][0] != "size" and struct not in GROWING_STRUCTS:
            yield f"struct {struct}", [f"sizeof(struct {struct})"]
        for name, kind in fields:
            place = [
                f"offsetof(struct {struct}, {name})",
                f"sizeof(((struct {struct} *)0)->{name})",
            ]
            yield f"field {struct}.{name} {kind}", place
    for name in dict.fromkeys(re.findall(r"\bGRIDDLE_(?!H\b)\w+", code)):
        yield f"constant {name}", [name]


def header_facts(header):
    code = without_unions(re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL))
    statements = [
        f'printf("{start}{" %ju" * len(values)}\\n", (uintmax_t){", (uintmax_t)".join(values)});'
        for start, values in measured_facts(code)
    ]
    source = f'#include <stdio.h>\n#include "{header}"\nint main(void) {{{"".join(statements)}}}'
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "measure"
        subprocess.run(["cc", "-xc", "-", "-o", program], input=source, text=True, check=True)
        return function_facts(code) + output_of(program).splitlines()


def option_facts(command, help_text):
    pattern = r"^  (?:(-\w), )?(--[\w-]+)(?:\[=(\S+)\]| (\S+))?"
    for letter, option, optional, value in re.findall(pattern, help_text, re.MULTILINE):
        takes = "may take a value" if optional else "takes a value" if value else "is a flag"
        yield f"{command} {option} {takes}"
        if letter:
            yield f"{command} {letter} is {option}"
        for word in re.findall(r"\b[a-z][a-z0-9]*\b", optional or value):
            yield f"{command} {option} takes {word}"


def cli_facts(program):
    """The command's help is printed from the tables that it parses by."""
    commands = output_of(program, "--help").split("Commands:\n")[1].split("\n\n")[0]
    facts = []
    for command in re.findall(r"^  (\w+)", commands, re.MULTILINE):
        help_text = output_of(program, command, "--help")
        usage = help_text.splitlines()[0].removeprefix(f"Usage: griddle {command}")
        facts += [
            f"griddle {command} {word}".strip() for word in ["", *re.findall("[a-z]+", usage)]
        ]
        facts += option_facts(f"griddle {command}", help_text)
    return facts


def daemon_facts(program):
    """Its help is plain text, so each option is tried too. --version keeps it from starting."""
    facts = []
    for option, value in re.findall(r"(--[\w-]+)( [A-Z]+)?", output_of(program, "--help")):
        if "unknown option" not in output_of(program, option + "=?" * bool(value), "--version"):
            facts.append(f"griddled {option} {'takes a value' if value else 'is a flag'}")
    for word in ["auto", "cuda", "cpu"]:
        if "must be" not in output_of(program, "--backend", word, "--version"):
            facts.append(f"griddled --backend takes {word}")
    return list(dict.fromkeys(facts))


def settings_refusal(program, text):
    """Why the daemon refuses this configuration, or None."""
    with tempfile.NamedTemporaryFile("w") as file:
        print(text, file=file, flush=True)
        done = subprocess.run([program, "--config", file.name, "--version"], capture_output=True)
    return done.stderr.decode() if done.returncode else None


def setting_facts(program, manual):
    """The least and the greatest value of each setting that the manual names."""
    words = dict.fromkeys(re.findall(r"[a-z]+(?:_[a-z]+)*", manual.read_text().replace("\\", "")))
    for name in [*words, *(f"user_{word}" for word in words)]:
        ends = re.search(r"from (\d+) to (\d+)", settings_refusal(program, f"{name} = ?"))
        yield from (f"{name} = {end}" for end in (ends.groups() if ends else []))
