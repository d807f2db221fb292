"""A forward proxy on loopback, which passes connections on to one server there and to no other."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

DEMAND = b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n"


@contextmanager
def proxy_to(url, password):
    """Yield its address, and all that clients have sent it."""
    seen = bytearray()

    def copy(source, sink, keep):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                seen.extend(data * keep)
                sink.sendall(data.replace(b" " + url.encode(), b" "))
            sink.shutdown(socket.SHUT_WR)

    class Handler(BaseRequestHandler):
        def handle(self):
            head = self.request.recv(1 << 16, socket.MSG_PEEK)
            if f"Proxy-Authorization: {password}".encode() not in head:
                self.request.recv(1 << 16)
                self.request.sendall(DEMAND)
                return
            if head.startswith(b"CONNECT"):
                seen.extend(self.request.recv(1 << 16))
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as server:
                threading.Thread(target=copy, args=(server, self.request, 0), daemon=True).start()
                copy(self.request, server, 1)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_address[1]}", seen
        finally:
            proxy.shutdown()
