"""A scripted model server on loopback: Ollama with its `/v1`, or by `flavour` another OpenAI-compatible one.

tests/backends/test_wire.py holds it to exchanges recorded from real servers.
"""

import json
import socket
import time
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@dataclass
class Response:
    status: int
    body: object  # bytes are sent as they are
    headers: dict = field(default_factory=dict)


@dataclass
class Said:
    """An answer with more to it than its text. No `ending` is the repeat guard."""

    text: str | None
    ending: str | None = "stop"
    thinking: str | None = None


@dataclass
class Stream:
    """A reply in chunks: a dict is one event, and bytes are sent as they are."""

    events: object  # any iterable
    broken: bool = False  # the connection breaks after them


HANG_UP = Response(0, b"")


@dataclass
class Endless:
    """A reply that never ends: its start, and then one piece again and again."""

    start: bytes
    piece: bytes
    pause: float = 0.02


BLANK_LINES = Endless(b"HTTP/1.1 200 OK\r\n\r\n", b"\n")  # as from a gateway that keeps the connection alive


class ScriptedServer:
    def __init__(self):
        self.flavour = "ollama"  # or llamacpp, vllm, sglang, organization_owner (LM Studio), hosted
        self.version = "0.24.0"
        self.digests = {"vlm:latest": "a" * 64, "other:latest": "b" * 64}
        self.labels = {}  # image bytes to label
        self.answer = lambda label, body: label  # tests replace this; it gives a text, Said or Response
        self.warm_up = Said("Warm up 123")  # the reply to an image that is not in `labels`
        self.intercept = lambda path, body: None  # a Response replaces that of any request
        self.asked = []  # the bodies of requests for images in `labels`; warm-ups are not among them
        self.log = []  # (path, body, headers) of every request
        self.loaded = {}  # tag to context length
        self.most_loaded = 0
        self.gpu_share = 1.0
        self.longest_context = 131072
        self.architecture = "llama"
        self.blind = set()  # tags with no vision
        self.remote = {}  # tag to the host that it is forwarded to
        self.streams = True  # False: it ignores `stream`
        self.token_length = 4  # characters in each event of a stream
        self.modelfile = ""
        self._connections = set()
        self._http = _Server(("127.0.0.1", 0), _Handler)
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
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def take(self):
        """The requests since the last call."""
        asked, self.asked = self.asked, []
        return asked

    def reply(self, path, body):
        routes = {"/v1/models": self._models, "/v1/chat/completions": self._completion}
        if self.flavour == "ollama":
            routes |= {
                "/api/version": lambda _: {"version": self.version},
                "/api/tags": lambda _: {"models": [self._listed(tag) for tag in self.digests]},
                "/api/ps": lambda _: {"models": [self._running(*it) for it in dict(self.loaded).items()]},
                "/api/show": self._show,
                "/api/generate": self._generate,
                "/api/chat": self._generate,
            }
        elif self.flavour == "llamacpp":
            routes["/props"] = lambda _: {
                "build_info": self.version,
                "modalities": {"vision": not self.blind},
            }
        elif self.flavour == "vllm":
            routes["/version"] = lambda _: {"version": self.version}
        elif self.flavour == "sglang":
            routes["/server_info"] = lambda _: {"version": self.version}
        if path not in routes:
            return Response(404, b"404 page not found")
        if (
            body
            and self.flavour not in ("llamacpp", "sglang", "organization_owner")
            and _tag(body) not in self.digests
        ):
            error = f"model '{body['model']}' not found"
            detailed = {"message": error, "type": "not_found_error", "param": None, "code": None}
            return Response(404, {"error": detailed if path.startswith("/v1") else error})
        reply = routes[path](body)
        if self.streams and body and body.get("stream") and isinstance(reply, dict):
            return Stream(self._chunks(reply, body) if "choices" in reply else self._lines(reply))
        return reply

    def _tokens(self, message, names):
        for name in names:
            text = message.get(name) or ""
            for start in range(0, len(text), self.token_length):
                yield {name: text[start : start + self.token_length]}

    def _lines(self, reply):
        chat = "message" in reply
        message, name = (reply["message"], "content") if chat else (reply, "response")
        for token in self._tokens(message, ("thinking", name)):
            token = {name: ""} | token
            piece = {"message": {"role": "assistant", **token}} if chat else token
            yield {"model": reply["model"], **piece, "done": False}
        if reply["done"]:
            message.pop("thinking", None)
            message[name] = message[name] and ""
            yield reply

    def _chunks(self, reply, body):
        (choice,), usage = reply.pop("choices"), reply.pop("usage")
        head = reply | {"object": "chat.completion.chunk"}
        for token in self._tokens(choice["message"], ("reasoning", "content")):
            yield head | {"choices": [{"index": 0, "delta": token, "finish_reason": None}]}
        if ending := choice["finish_reason"]:
            delta = {"content": choice["message"]["content"] and ""}
            yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": ending}]}
            if body.get("stream_options", {}).get("include_usage"):
                yield head | {"choices": [], "usage": usage}
            yield b"data: [DONE]\n\n"

    def _listed(self, tag):
        listed = {"name": tag, "model": tag, "size": 1000, "digest": self.digests.get(tag, "f" * 64)}
        remote = {"remote_host": self.remote[tag]} if tag in self.remote else {}
        return listed | {"details": {"quantization_level": "F16"}} | remote

    def _running(self, tag, context):
        return self._listed(tag) | {"size_vram": int(1000 * self.gpu_share), "context_length": context}

    def _show(self, body):
        capabilities = ["completion"] if _tag(body) in self.blind else ["completion", "vision"]
        info = {"general.architecture": self.architecture, "general.parameter_count": 258_000_000}
        return {"capabilities": capabilities, "model_info": info, "parameters": self.modelfile}

    def _models(self, _):
        owner = {"ollama": "library", "hosted": "system"}.get(self.flavour, self.flavour)
        names = [tag if self.flavour == "ollama" else tag.removesuffix(":latest") for tag in self.digests]
        more = {"meta": {"n_ctx": 4096, "n_params": 1, "size": 2}} if self.flavour == "llamacpp" else {}
        if self.flavour in ("vllm", "sglang"):
            more = {"max_model_len": self.longest_context}
        return {"object": "list", "data": [{"id": name, "owned_by": owner, **more} for name in names]}

    def _load(self, body):
        self.loaded[_tag(body)] = min(body.get("options", {}).get("num_ctx", 4096), self.longest_context)
        self.most_loaded = max(self.most_loaded, len(self.loaded))

    def _read(self, image, body):
        self._load(body)
        if image is None or (label := self.labels.get(b64decode(image))) is None:
            return self.warm_up
        self.asked.append(body)
        said = self.answer(label, body)
        return said if isinstance(said, Said | Response | Endless | Stream) else Said(said)

    def _generate(self, body):
        chat = "messages" in body
        asked = body["messages"][-1] if chat else body
        if body.get("keep_alive") == 0:
            self.loaded.pop(_tag(body), None)
            said = Said("", "unload")
        elif not asked.get("content" if chat else "prompt"):
            self._load(body)
            said = Said("", "load")
        elif isinstance(
            said := self._read(next(iter(asked.get("images", ())), None), body), Response | Endless | Stream
        ):
            return said
        thinking = {"thinking": said.thinking} if said.thinking else {}
        message = {"role": "assistant", "content": said.text, **thinking}
        reply = {"message": message} if chat else {"response": said.text, **thinking}
        reply |= {"model": body["model"], "done": said.ending is not None}
        if said.ending:
            reply["done_reason"] = said.ending
        if said.ending in ("stop", "length"):
            reply |= {"prompt_eval_count": 90, "eval_count": 8}
        return reply

    def _completion(self, body):
        (url,) = (part["image_url"]["url"] for part in body["messages"][-1]["content"] if "image_url" in part)
        if isinstance(said := self._read(url.partition(",")[2], body), Response | Endless | Stream):
            return said
        message = {"role": "assistant", "content": said.text}
        if said.thinking:
            message["reasoning"] = said.thinking
        counted = said.ending is not None
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": said.ending}],
            "usage": {"prompt_tokens": 92 * counted, "completion_tokens": 8 * counted},
        }


def _tag(body):
    return body["model"] if ":" in body["model"] else f"{body['model']}:latest"


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.script._connections.add(self.connection)
        with suppress(ConnectionError):  # clients time out, and get killed
            super().handle()
        self.server.script._connections.discard(self.connection)

    def do_GET(self):
        script, length = self.server.script, int(self.headers.get("Content-Length", 0))
        if len(sent := self.rfile.read(length)) < length:
            raise ConnectionError
        body = json.loads(sent or "null")
        script.log.append((self.path, body, self.headers))
        reply = script.intercept(self.path, body) or script.reply(self.path, body)
        if reply is HANG_UP:
            raise ConnectionError
        if isinstance(reply, Endless):
            self.wfile.write(reply.start)
            while True:
                self.wfile.write(reply.piece)
                time.sleep(reply.pause)
        if isinstance(reply, Stream):
            self._stream(reply)
            return
        response = reply if isinstance(reply, Response) else Response(200, reply)
        data = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in {"Content-Length": len(data), **response.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def _stream(self, reply):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        form = b"data: %s\n\n" if self.path.endswith("/completions") else b"%s\n"
        for event in reply.events:
            data = event if isinstance(event, bytes) else form % json.dumps(event).encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if reply.broken:
            raise ConnectionError
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass
