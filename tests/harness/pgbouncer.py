import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from .relay import LOOPBACK, bound_socket, with_port
from .waiting import wait_until


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def pgbouncer(database_url, pool_size, *settings):
    """Yield the URL of a pool in transaction mode, which wipes a session after every transaction."""
    server = urlsplit(database_url)
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder, bound_socket(0) as holder:
        port = holder.getsockname()[1]
        Path(folder, "users").write_text(f'"{server.username}" "{server.password}"\n')
        Path(folder, "pgbouncer.ini").write_text("\n".join([
            "[databases]", f"* = host={server.hostname} port={server.port}",
            "[pgbouncer]", f"listen_addr = {LOOPBACK}", f"listen_port = {port}", "unix_socket_dir =",
            "auth_type = scram-sha-256", f"auth_file = {folder}/users",
            "pool_mode = transaction", f"default_pool_size = {pool_size}",
            "server_round_robin = 1", "server_reset_query_always = 1", *settings, "",
        ]))
        if user:
            for path in folder, *Path(folder).iterdir():
                shutil.chown(path, user)
        program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
        with subprocess.Popen([program, f"{folder}/pgbouncer.ini"], user=user) as process:
            try:
                wait_until(lambda: is_listening(port), "PgBouncer")
                yield with_port(database_url, port)
            finally:
                process.kill()
