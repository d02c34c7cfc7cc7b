"""What the tests of tables share. In their texts, " / " separates lines."""

import re
import shlex


def text_of(lines):
    return "".join(line.strip(" ") + "\n" for line in re.split(r"(?<= )/(?= )", lines))


def run(cli, lines, command):
    return cli.run(*shlex.split(command), cli.write("in.csv", text_of(lines)))


def result(cli, lines, command):
    """The lines that a command printed, having checked that it succeeded."""
    done = run(cli, lines, command)
    assert done.returncode == 0, done.stderr
    return " / ".join(done.stdout.decode().splitlines())


def order(cli, cells, options=""):
    """Where `sort --by` puts the rows of a table whose keys are these cells."""
    rows = "".join(f'"{cell}",{row}\n' for row, cell in enumerate(cells))
    printed = cli.text("sort", *shlex.split(options or "--by key"), feed="key,row\n" + rows)
    return [int(line.rsplit(",", 1)[1]) for line in printed.splitlines()[1:]]


def following(command, advice):
    """The command with the advised option, in place of any that it had of that name."""
    words, option = shlex.split(command), shlex.split(advice)
    if option[0] in words:
        place = words.index(option[0])
        del words[place : place + len(option)]
    return shlex.join(words + option)
