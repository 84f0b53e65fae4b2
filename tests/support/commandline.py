"""Runs cosmoctl with pipes or on a pseudo-terminal."""

import fcntl
import json
import os
import pty
import select
import signal
import struct
import subprocess
import termios

from support.harness import COSMOCTL


class Cosmoctl:
    """Runs cosmoctl as `user`, with its working and configuration directories in `directory`."""

    def __init__(self, user, directory):
        self.directory = directory
        self.environment = user.get_environment() | {"XDG_CONFIG_HOME": str(directory / "config")}

    def start(self, *arguments, environment=None, **streams):
        variables = self.environment | (environment or {})
        return subprocess.Popen(
            [COSMOCTL, *map(str, arguments)],
            cwd=self.directory,
            env={name: value for name, value in variables.items() if value is not None},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **streams,
        )

    def run(self, *arguments, status=0, stdin=b"", environment=None):
        """Asserts the exit `status`, and returns standard output and standard error as bytes."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = self.start(*arguments, environment=environment, **pipes)
        output, errors = process.communicate(stdin, timeout=600)
        assert process.returncode == status, errors.decode(errors="replace")
        return output, errors

    def __call__(self, *arguments, **options):
        return self.run(*arguments, **options)[0].decode()

    def run_json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options))

    def run_failing(self, status, *arguments, **options):
        """Asserts the exit `status`, and returns standard error as text."""
        return self.run(*arguments, status=status, **options)[1].decode()

    def run_on_terminal(self, *arguments, width=100, status=0, interrupt_at=None):
        """Returns all terminal output. Sends SIGINT once the output contains `interrupt_at`."""
        master_fd, terminal_fd = pty.openpty()
        fcntl.ioctl(terminal_fd, termios.TIOCSWINSZ, struct.pack("4H", 50, width, 0, 0))
        process = self.start(*arguments, stdin=terminal_fd, stdout=terminal_fd, stderr=terminal_fd)
        output = b""
        while process.poll() is None or select.select([master_fd], [], [], 0)[0]:
            if select.select([master_fd], [], [], 0.02)[0]:
                output += os.read(master_fd, 1 << 16)
            if interrupt_at and interrupt_at.encode() in output:
                process.send_signal(signal.SIGINT)
                interrupt_at = None
        os.close(master_fd)
        os.close(terminal_fd)
        assert process.returncode == status, output.decode(errors="replace")
        return output.decode().replace("\r\n", "\n")


def format_warnings(warnings):
    """Returns the standard error that cosmoctl prints for the API's `warnings`."""
    return "".join(f"warning: {warning['message']}\n" for warning in warnings).encode()


def load_commands():
    """Returns cosmoctl's command table."""
    return json.loads(subprocess.check_output([COSMOCTL, "manual", "--json"]))
