"""A supplier's FTP server on loopback."""
import socket
import subprocess
from contextlib import contextmanager

from .waiting import wait_until


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def ftp_server(folder, demands_tls):
    """Serves the folder to anyone, and yields its address. For AUTH TLS, the folder has own.pem and key.pem."""
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
    tls = "YES" if demands_tls else "NO"
    settings = {
        "listen": "YES", "listen_address": "127.0.0.1", "listen_port": port, "background": "NO",
        "run_as_launching_user": "YES", "seccomp_sandbox": "NO", "isolate": "NO", "isolate_network": "NO",
        "anonymous_enable": "YES", "anon_root": folder, "anon_world_readable_only": "NO",
        "ssl_enable": tls, "allow_anon_ssl": tls, "force_anon_logins_ssl": tls, "force_anon_data_ssl": tls,
        "rsa_cert_file": folder / "own.pem", "rsa_private_key_file": folder / "key.pem",
    }
    (folder / "vsftpd.conf").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    with subprocess.Popen(["/usr/sbin/vsftpd", folder / "vsftpd.conf"]) as server:
        try:
            wait_until(lambda: accepts(port), "the FTP server")
            yield f"127.0.0.1:{port}"
        finally:
            server.terminate()
