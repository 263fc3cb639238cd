"""An OpenID provider on this machine's loopback, which signs in whoever asks as one doctor."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

DOCTOR = "dr@clinic.example"
KEY = RSAKey.generate_key(2048, {"kid": "only"})


class Provider(BaseHTTPRequestHandler):
    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        own, asked = self.server.address, urlsplit(self.path)
        query = dict(parse_qsl(asked.query))
        if asked.path == "/authorize":  # The code is the nonce, so there is nothing to remember.
            back = urlencode({"code": query["nonce"], "state": query["state"]})
            self.answer({}, 302, Location=f"{query['redirect_uri']}?{back}")
        elif asked.path == "/keys":
            self.answer({"keys": [KEY.as_dict(private=False)]})
        else:
            ends = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
            self.answer({"issuer": own} | {name: f"{own}/{path}" for name, path in ends.items()})

    def do_POST(self):
        form, now = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode())), int(time.time())
        claims = {"iss": self.server.address, "aud": "uqcore", "sub": "1", "email": DOCTOR, "nonce": form["code"]}
        token = jwt.encode({"alg": "RS256", "kid": "only"}, claims | {"iat": now, "exp": now + 600}, KEY)
        self.answer({"access_token": "none", "token_type": "Bearer", "id_token": token})


@contextmanager
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.address
        finally:
            server.shutdown()
