"""An address for notifications, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.messages.append(body["message"])
        self.send_response(200 if self.path == "/good" else 500)
        self.end_headers()


class Inbox(HTTPServer):
    """It records every message, and answers with an error except at `address`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.messages = []
        self.address = f"json://127.0.0.1:{self.server_port}/good"
        self.setting = f'notify = ["{self.address}"]\n'
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def take(self):
        taken, self.messages = self.messages, []
        return taken

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
