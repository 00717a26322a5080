"""A scripted Ollama on loopback."""

import json
from base64 import b64decode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class ScriptedServer:
    def __init__(self):
        self.version = "0.24.0"
        self.digests = {"vlm:latest": "a" * 64, "other:latest": "b" * 64}
        self.labels = {}  # image bytes to label
        self.answer = lambda label, body: label  # tests replace this
        self.asked = []  # the bodies of requests for images in `labels`; warm-ups are not among them
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.script = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stop()

    def stop(self):
        self._http.shutdown()
        self._http.server_close()

    def take(self):
        """The requests since the last call."""
        asked, self.asked = self.asked, []
        return asked

    def reply(self, path, body):
        if path == "/api/version":
            return {"version": self.version}
        if path == "/api/tags":
            return {"models": [{"name": tag, "digest": digest} for tag, digest in self.digests.items()]}
        images = body.get("messages", [body])[0].get("images", [])
        text = ""
        if images and (label := self.labels.get(b64decode(images[0]))) is not None:
            self.asked.append(body)
            text = self.answer(label, body)
        content = {"message": {"content": text}} if path == "/api/chat" else {"response": text}
        return {**content, "done": True, "done_reason": "stop", "prompt_eval_count": 90, "eval_count": 8}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        data = json.dumps(self.server.script.reply(self.path, body)).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass
