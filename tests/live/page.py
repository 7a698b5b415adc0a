"""A web page on loopback. It is served over TLS, as Claude Code fetches nothing else."""

import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.live.programs import find

SELF_SIGNED = "req -x509 -newkey rsa:2048 -nodes -subj /CN=page -addext subjectAltName=IP:127.0.0.1"


@contextmanager
def page_for(client, text):
    """Serve the text with a certificate that only this client trusts; give the page's URL."""
    certificate, key = client.home / "page.crt", client.home / "page.key"
    command = [find("openssl"), *SELF_SIGNED.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    client.env |= dict.fromkeys(["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"], str(certificate))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Page) as server:
        server.body = text.encode()
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}/page"
        finally:
            server.shutdown()


class _Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-type", "text/plain")  # HTML would arrive with `_` escaped
        self.send_header("content-length", len(self.server.body))
        self.end_headers()
        self.wfile.write(self.server.body)
