"""A real one-node Slurm cluster on loopback, with private ports, paths and munge key. Requires
root.
"""

import contextlib
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from support.harness import wait_until
from support.tools import find_free_port

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
AuthInfo=socket={directory}/munge.socket
SlurmUser=root
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/controller.pid
SlurmdPidFile={directory}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes={host} Default=YES State=UP
"""


def run_slurm_command(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


@contextlib.contextmanager
def run_in_background(directory, *command):
    with (directory / f"{command[0]}.log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


@contextlib.contextmanager
def run_cluster():
    """Runs the cluster, and sets SLURM_CONF to its configuration."""
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        directory = Path(name)
        (directory / "munge.key").write_bytes(os.urandom(128))
        (directory / "munge.key").chmod(0o600)
        (directory / "slurm.conf").write_text(
            CONFIGURATION.format(
                host=socket.gethostname().split(".")[0],
                directory=directory,
                controller_port=find_free_port(),
                node_port=find_free_port(),
            )
        )
        os.environ["SLURM_CONF"] = str(directory / "slurm.conf")
        stack.callback(os.environ.pop, "SLURM_CONF")
        files = [f"--{kind}-file={directory}/munge.{kind}" for kind in ("key", "pid", "seed")]
        munge_socket = directory / "munge.socket"
        stack.enter_context(
            run_in_background(directory, "munged", "-Ff", f"--socket={munge_socket}", *files)
        )
        wait_until(munge_socket.exists)
        for program in ("slurmctld", "slurmd"):
            stack.enter_context(run_in_background(directory, program, "-D"))
        wait_until(lambda: "idle" in run_slurm_command("sinfo"))
        try:
            yield
        finally:
            run_slurm_command("scancel", "--user=root")
            wait_until(lambda: not run_slurm_command("squeue", "--noheader"))
