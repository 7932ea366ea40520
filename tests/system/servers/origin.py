"""origin.py PORT: CPython's threaded HTTP server, serving the current directory until SIGTERM."""

import http.server
import signal
import sys


class Handler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *arguments: object) -> None:
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 1024


signal.signal(signal.SIGTERM, lambda *_: sys.exit())
Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
