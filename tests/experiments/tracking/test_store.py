"""Reaching other people's stores: database URIs, passwords and client certificates."""

import ipaddress
import socket
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from experiments.tracking.store import is_listening, locate_store, mlflow_environment, read_settings


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("postgresql://me:secret@127.0.0.1:5432/db", "postgresql://me@127.0.0.1:5432/db"),
        (
            "postgresql+psycopg2://me:se/c r@et@127.0.0.1/db",
            "postgresql+psycopg2://me@127.0.0.1/db",
        ),
        ("mysql://me@127.0.0.1:3306/db?password=secret", "mysql://me@127.0.0.1:3306/db"),
        ("postgresql:///db?password=secret&user=me", "postgresql:///db?user=me"),
        ("https://secret@127.0.0.1", "https://127.0.0.1"),
    ],
)
def test_a_printed_command_keeps_a_databases_user_and_no_password(tmp_path, uri, shown):
    command = locate_store(tmp_path, uri).command("ui")
    assert command.rstrip("'").endswith(f"tracking.uri={shown}")


def test_a_setting_outranks_the_environment_and_telemetry_stays_off(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/theirs.db")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "false")
    assert locate_store(tmp_path, None).database == tmp_path / "theirs.db"
    assert locate_store(tmp_path, f"sqlite:///{tmp_path}/mine.db").database == tmp_path / "mine.db"
    assert mlflow_environment()["MLFLOW_DISABLE_TELEMETRY"] == "true"


def test_a_missing_password_is_asked_for_at_a_terminal(monkeypatch):
    def refuse(uri, **_):
        raise OSError("fe_sendauth: no password supplied")

    monkeypatch.setattr("sqlalchemy.create_engine", refuse)
    monkeypatch.setattr("getpass.getpass", lambda prompt: "a@b")
    words = ["tracking.uri=postgresql://me@127.0.0.1/db"]
    assert read_settings(words)[0].uri == "postgresql://me@127.0.0.1/db"
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    assert read_settings(words)[0].uri == "postgresql://me:a%40b@127.0.0.1/db"


def test_the_ui_refuses_a_database_that_it_cannot_open(command):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{dead.getsockname()[1]}/db"
        refused = command("ui", f"tracking.uri=postgresql://me:secret@{place}")
    assert refused.status == 2 and f"cannot open postgresql://me@{place}" in refused.err
    assert "secret" not in refused.err


def write_certificate(file):
    """Signed by itself, with its key. It serves as the server's, the client's and the authority."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    day = timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    file.write_bytes(certificate.public_bytes(pem) + private)
    return str(file)


def test_the_health_check_shows_the_client_certificate(tmp_path, monkeypatch):
    certificate, asked = write_certificate(tmp_path / "both.pem"), []

    class Healthy(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response_only(200)
            self.end_headers()

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    tls.load_verify_locations(certificate)
    tls.verify_mode = ssl.CERT_REQUIRED
    monkeypatch.setenv("MLFLOW_TRACKING_SERVER_CERT_PATH", certificate)
    monkeypatch.setenv("MLFLOW_TRACKING_CLIENT_CERT_PATH", certificate)
    with HTTPServer(("127.0.0.1", 0), Healthy) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert is_listening(f"https://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
    assert asked == ["/health"]


@pytest.mark.slow
def test_a_second_user_of_a_server_is_told_to_name_an_experiment(run):
    class Denying(BaseHTTPRequestHandler):
        def do_GET(self):  # as MLflow's basic-auth app answers
            self.send_response_only(200 if self.path == "/health" else 403)
            self.end_headers()
            self.wfile.write(b"Permission denied")

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Denying) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            uri = f"tracking.uri=http://127.0.0.1:{server.server_port}"
            done = run("tracking.enabled=true", "workers=1", uri)
        finally:
            server.shutdown()
    assert done.status == 0 and "tracking.experiment=NAME" in done.err
