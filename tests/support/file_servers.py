"""Loopback servers for data sets: one for an archive, and the part of the Hugging Face hub that we use."""

import json
import re
import threading
from hashlib import sha1, sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self)
        status, headers, body = self.server.reply(self)
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_GET

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.asked = f"http://127.0.0.1:{self.server_port}", []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class ArchiveServer(_Server):
    content = b""
    drop_after = None  # the next reply ends after this many bytes
    ranges = True

    def reply(self, request):
        tag = f'"{sha256(self.content).hexdigest()}"'
        status, headers, body = 200, {"ETag": tag}, self.content
        if self.ranges and request.headers["Range"] and request.headers["If-Range"] in (None, tag):
            start, size = int(re.search(r"\d+", request.headers["Range"])[0]), len(body)
            if start >= size:
                return 416, {}, b""
            status, body = 206, body[start:]
            headers["Content-Range"] = f"bytes {start}-{size - 1}/{size}"
        headers["Content-Length"] = len(body)
        body, self.drop_after = body[: self.drop_after], None
        return status, headers, body


class HubServer(_Server):
    name = "lab/words"
    down = False

    def __init__(self):
        super().__init__()
        self.commits, self.main = {}, None

    def commit(self, files):
        self.main = sha1(repr(files).encode()).hexdigest()
        self.commits[self.main] = files
        return self.main

    def reply(self, request):
        if self.down:
            return 503, {}, b""
        route = rf"(?:/api)?/datasets/{self.name}(?:/(revision|tree|paths-info|resolve)/([^/]+)/?(.*))?"
        if not (match := re.fullmatch(route, unquote(urlsplit(request.path).path))):
            return 404, {"X-Error-Code": "RepoNotFound"}, b"{}"
        action, revision, path = match.groups()
        if (commit := self.main if revision in (None, "main") else revision) not in self.commits:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b"{}"
        files = self.commits[commit]
        entries = self._entries(files)
        missing = 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b"{}"
        if action == "resolve":
            if path not in files:
                return missing
            headers = {"X-Repo-Commit": commit, "ETag": f'"{entries[path]["oid"]}"'}
            if wanted := request.headers["Range"]:  # `datasets` looks into a zip file before it downloads it
                first, last = map(int, re.findall(r"\d+", wanted))
                return 206, headers, files[path][first : last + 1]
            return 200, headers, files[path]
        if action == "tree":
            deep = "recursive=true" in request.path.lower()
            inside = [name for name in entries if name.startswith(prefix := f"{path}/".lstrip("/"))]
            if not (body := [entries[name] for name in inside if deep or "/" not in name[len(prefix) :]]):
                return missing
        elif action == "paths-info":
            form = parse_qs(request.rfile.read(int(request.headers["Content-Length"])).decode())
            body = [entries[name] for name in form["paths"] if name in entries]
        else:
            body = {"id": self.name, "sha": commit}
        return 200, {"Content-Type": "application/json"}, json.dumps(body).encode()

    @staticmethod
    def _entries(files):
        entries = {}
        for name, content in files.items():
            entries[name] = {
                "type": "file",
                "path": name,
                "size": len(content),
                "oid": sha1(content).hexdigest(),
            }
            while name := name.rpartition("/")[0]:
                entries[name] = {"type": "directory", "path": name, "oid": "0"}
        return entries
