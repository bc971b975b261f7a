"""A hub on loopback that answers as the real one does, and misbehaves on request."""

import hashlib
import json
import os
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlsplit

LARGE_SUFFIXES = (".safetensors", ".bin", ".pt", ".onnx", ".zip", ".nemo")
PAGE_SIZE = 4


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]


@dataclass
class Answer:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    cut_after: int | None = None  # Closes the connection after this many bytes of the body.
    stall: bool = False  # Before closing, waits for the server to stop.


def git_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def etag(path, content):
    return hashlib.sha256(content).hexdigest() if path.endswith(LARGE_SUFFIXES) else git_id(content)


def refusal(status, code):
    return Answer(status, headers={"X-Error-Code": code})


class Server:
    """Records each request and answers it with `answer`, after `tamper` has had its way."""

    def __init__(self, answer, tls=None):
        self.requests = []
        self.tamper = lambda request, answer: answer
        self.stopping = threading.Event()
        server = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                request = Request(self.command, self.path, {k.lower(): v for k, v in self.headers.items()})
                server.requests.append(request)
                reply = server.tamper(request, answer(request))
                self.send_response(reply.status)
                for name, value in {"Content-Length": str(len(reply.body)), **reply.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(reply.body[: reply.cut_after])
                if reply.stall:
                    server.stopping.wait()
                self.close_connection = reply.cut_after is not None

            do_GET = do_HEAD = serve

            def log_message(self, *arguments):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.http.handle_error = lambda *arguments: None  # Clients hang up on purpose.
        if tls:
            self.http.socket = tls.wrap_socket(self.http.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.http.server_port}"
        threading.Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopping.set()
        self.http.shutdown()
        self.http.server_close()


class MockHub:
    """`front` has the lists and the small files, and sends clients on to `store` for the large ones."""

    def __init__(self, tls=None):
        self.commits = {}  # (repository, commit) -> {path: content}
        self.branches = {}  # (repository, branch) -> commit
        self.gates = {}  # repository -> the token that opens it
        self.bad_tokens = {}  # token -> what the hub says of it, whatever is asked
        self.blobs = {}
        self.front = Server(self.answer, tls)
        self.links_lead_to = self.front.url  # A mirror passes on those of the hub behind it.
        self.store = Server(lambda request: part_of(self.blobs[request.path[1:]], request))

    def stop(self):
        self.front.stop()
        self.store.stop()

    def variables(self, home):
        """Those that lead a program here, and None for the developer's own token, cache and proxy."""
        prefixes = "HF_", "HUGGING", "TRANSFORMERS_"
        foreign = [name for name in os.environ if name.startswith(prefixes) or name.lower().endswith("_proxy")]
        return dict.fromkeys(foreign) | {"HF_HOME": home, "HF_ENDPOINT": self.front.url}

    def set_variables(self, patch, home):
        """Sets them in this process, through pytest's MonkeyPatch."""
        for name, value in self.variables(home).items():
            patch.delenv(name) if value is None else patch.setenv(name, str(value))

    def publish(self, repository, files, branch="main"):
        commit = git_id(repr(sorted(files.items())).encode())
        self.commits[repository, commit] = files
        self.branches[repository, branch] = commit
        self.blobs |= {etag(path, content): content for path, content in files.items()}
        return commit

    def downloads(self):
        """The names of the files whose content was asked for, by either way."""
        names = {etag(path, content): path for files in self.commits.values() for path, content in files.items()}
        small = [r.path.split("/", 5)[5] for r in self.front.requests if r.method == "GET" and "/resolve/" in r.path]
        large = [names[r.path[1:]] for r in self.store.requests if r.method == "GET"]
        return sorted([unquote(path) for path in small if not path.endswith(LARGE_SUFFIXES)] + large)

    def forget_requests(self):
        self.front.requests.clear()
        self.store.requests.clear()

    def answer(self, request):
        url = urlsplit(request.path)
        address = url.path.removeprefix("/api/models").removeprefix("/api")
        kind = "datasets/" if address.startswith("/datasets/") else ""
        owner, name, *rest = address[1:].removeprefix(kind).split("/")
        route, revision, *path = rest or ["revision", "main"]
        repository = f"{kind}{owner}/{name}"
        if complaint := self.bad_tokens.get(request.headers.get("authorization", "").removeprefix("Bearer ")):
            return Answer(401, json.dumps({"error": complaint}).encode(), {"X-Error-Message": complaint})
        if all(known != repository for known, _ in self.commits):
            return refusal(404, "RepoNotFound") if "authorization" in request.headers else Answer(401)
        commit = self.branches.get((repository, unquote(revision)), revision)
        files = self.commits.get((repository, commit))
        if files is None:
            return refusal(404, "RevisionNotFound")
        barred = repository in self.gates and request.headers.get("authorization") != f"Bearer {self.gates[repository]}"
        if route == "revision":
            siblings = [{"rfilename": path} for path in files]
            return Answer(body=json.dumps({"id": repository, "sha": commit, "siblings": siblings}).encode())
        if route == "tree":
            return self.tree_page(url, files, unquote("/".join(path)), barred)
        return refusal(401, "GatedRepo") if barred else self.file(request, commit, files, unquote("/".join(path)))

    def tree_page(self, url, files, folder, barred):
        query = dict(parse_qsl(url.query.lower()))
        inside = {path: content for path, content in files.items() if not folder or path.startswith(f"{folder}/")}
        if not inside:
            return refusal(404, "EntryNotFound")
        entries = {}
        depth = len(folder.split("/")) if folder else 0
        for path, content in inside.items():
            if query.get("recursive") != "true" and path.count("/") > depth:
                subfolder = "/".join(path.split("/")[: depth + 1])
                entries[subfolder] = {"type": "directory", "path": subfolder, "size": 0, "oid": git_id(b"")}
                continue
            entries[path] = {"type": "file", "path": path, "size": len(content), "oid": git_id(content)}
            if path.endswith(LARGE_SUFFIXES):
                digest = "*" * 64 if barred else etag(path, content)
                entries[path]["lfs"] = {"oid": digest, "size": len(content), "pointerSize": 130}
        start = int(query.get("cursor", 0))
        following = f"{self.links_lead_to}{url.path}?recursive={query.get('recursive')}&cursor={start + PAGE_SIZE}"
        headers = {"Link": f'<{following}>; rel="next"'} if start + PAGE_SIZE < len(entries) else {}
        return Answer(200, json.dumps(list(entries.values())[start : start + PAGE_SIZE]).encode(), headers)

    def file(self, request, commit, files, path):
        if path not in files:
            return refusal(404, "EntryNotFound")
        digest = etag(path, files[path])
        if path.endswith(LARGE_SUFFIXES):
            answer = Answer(302, headers={"Location": f"{self.store.url}/{quote(digest)}"})
            answer.headers |= {"X-Linked-Etag": f'"{digest}"', "X-Linked-Size": str(len(files[path]))}
        else:
            answer = part_of(files[path], request)
            answer.headers["ETag"] = f'"{digest}"'
        answer.headers["X-Repo-Commit"] = commit
        return answer


def part_of(content, request):
    if "range" not in request.headers:
        return Answer(body=content)
    start = int(request.headers["range"].removeprefix("bytes=").removesuffix("-"))
    return Answer(206, content[start:], {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"})
