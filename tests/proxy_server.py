"""A forward proxy on loopback. Whatever host it is asked for, it connects to 127.0.0.1, and only to `ports`."""

import select
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        proxy, is_tunnel = self.server, self.command == "CONNECT"
        proxy.requests.append((self.command, self.path))
        url = urlsplit(f"//{self.path}" if is_tunnel else self.path)
        if self.headers["Proxy-Authorization"] != proxy.authorization:
            return self.answer(*proxy.challenge)
        if url.port not in proxy.ports:
            return self.answer(503)
        with socket.create_connection(("127.0.0.1", url.port)) as site:
            if is_tunnel:
                self.answer(200)
            else:
                headers = [f"{name}: {value}" for name, value in self.headers.items() if "Proxy-" not in name]
                start = f"{self.command} /{self.path.split('/', 3)[3]} HTTP/1.0"
                site.sendall("\r\n".join([start, *headers, "", ""]).encode())
            other = {site: self.connection, self.connection: site}
            with suppress(OSError):
                while data := (source := select.select(list(other), [], [])[0][0]).recv(65_536):
                    other[source].sendall(data)
        return None

    do_GET = do_HEAD = do_CONNECT = relay

    def answer(self, status, *header):
        self.send_response(status)
        if header:
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def proxy_server(*ports):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as proxy:
        proxy.ports, proxy.requests, proxy.authorization = list(ports), [], None
        proxy.challenge = (407, "Proxy-Authenticate", "Basic")
        proxy.place = f"127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        yield proxy
        proxy.shutdown()
