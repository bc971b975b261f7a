"""The manual page and the completions that the build writes, read by man and by the shells themselves."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest

import paths

SHARE = paths.PROGRAM.parents[1] / "share"
COMMANDS = ["transcribe", "speak", "serve", "export", "verify", "eval", "inspect", "models list", "models pull"]


def require(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def output(*command, **options):
    require(command[0])
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, **options)
    assert not result.stderr
    return result.stdout


def bash(line, folder):
    """Where it offers nothing, bash offers files."""
    script = 'source "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2)); _voxport; echo "${COMPREPLY[@]}"'
    file = SHARE / "bash-completion/completions/voxport"
    return output("bash", "-c", script, "-", file, *line.split(" "), cwd=folder).split()


def fish(line, folder):
    file = SHARE / "fish/vendor_completions.d/voxport.fish"
    script = "function voxport; end; source $argv[1]; complete -C $argv[2]"
    rows = output("fish", "--no-config", "-c", script, file, line, cwd=folder, env=os.environ | {"HOME": str(folder)})
    return [row.split("\t")[0] for row in rows.splitlines()]


def zsh(line, folder):
    """It completes only on a terminal. The key is bound to put all that it finds on the line."""
    require("zsh")
    (folder / ".zshrc").write_text(f"""
        fpath=({SHARE / "zsh/site-functions"} $fpath); autoload -U compinit; compinit -u -D
        zle -C all complete-word _generic; bindkey '^T' all
        zstyle ':completion:all:*' completer _all_matches _complete; zstyle ':completion:all:*' insert true
        voxport() {{ print -r -- "<$*>"; exit }}; PS1=ready""")
    ours, theirs = pty.openpty()
    env = os.environ | {"ZDOTDIR": str(folder), "TERM": "dumb"}
    streams = dict(stdin=theirs, stdout=theirs, stderr=theirs)
    with subprocess.Popen(["zsh", "-d", "-i"], cwd=folder, env=env, start_new_session=True, **streams) as shell:
        try:
            read_until(ours, "ready")
            os.write(ours, f"{line}\x14\n".encode())
            return read_until(ours, r"\n<(.*)>")[1].split()[line.count(" ") - 1 :]
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)


def read_until(terminal, pattern):
    text = ""
    while not (found := re.search(pattern, text)):
        assert select.select([terminal], [], [], 60)[0], text
        text += os.read(terminal, 65536).decode()
    return found


def flags_in_help(voxport, command):
    return set(re.findall(r"(?m)^ {2}(?:-\w,)? {1,8}(--[\w-]+)", voxport(*command.split(), "--help").stdout))


def test_the_manual_page_has_every_flag_of_every_command(voxport):
    page = output("man", "--warnings", "-l", SHARE / "man/man1/voxport.1", env=os.environ | {"LC_ALL": "C"})
    sections = dict(re.findall(r"(?ms)^ {3}voxport ([a-z ]+)\n(.*?)(?=^ {0,3}\S)", page))
    for command in COMMANDS:
        assert set(re.findall(r"(?m)^ {7}(?:-\w, )?(--[\w-]+)", sections[command])) == flags_in_help(voxport, command)


@pytest.mark.parametrize("shell", [bash, zsh, fish])
def test_a_shell_completes_commands_flags_and_values(voxport, shell, tmp_path):
    assert shell("voxport tr", tmp_path) == ["transcribe"]
    assert sorted(shell("voxport models ", tmp_path)) == ["list", "pull", "remove"]
    assert sorted(shell("voxport export x --to ", tmp_path)) == ["coreml", "ctranslate2", "ggml", "onnx", "openvino"]
    for command in ("transcribe", "speak", "models pull"):
        assert set(shell(f"voxport {command} --", tmp_path)) == flags_in_help(voxport, command)


@pytest.mark.parametrize("shell", [zsh, fish])
def test_a_shell_completes_paths(shell, tmp_path):
    (tmp_path / "talk.wav").touch()
    assert shell("voxport transcribe ta", tmp_path) == ["talk.wav"]
    assert shell("voxport speak --lexicon ta", tmp_path) == ["talk.wav"]
    assert shell("voxport align ta", tmp_path) == shell("voxport align talk.wav ta", tmp_path) == ["talk.wav"]
