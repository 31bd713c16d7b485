"""Drives `hilbert lsp` in a process of its own, as an editor does."""

import itertools
import json
import queue
import re
import subprocess
import sys
import threading

CURSOR = "‸"


def position(text, offset):
    lines = re.split(r"\r\n|\r|\n", text[:offset])
    return {"line": len(lines) - 1, "character": len(lines[-1].encode("utf-16-le", "surrogatepass")) // 2}


def part(text, where):
    """Gives the text in a range, whose columns count units of UTF-16."""
    lines = [line.encode("utf-16-le") for line in re.split(r"\r\n|\r|\n", text)]
    start, end = where["start"], where["end"]
    lines = lines[start["line"] : end["line"] + 1]
    lines[-1] = lines[-1][: 2 * end["character"]]
    lines[0] = lines[0][2 * start["character"] :]
    return "\n".join(line.decode("utf-16-le") for line in lines)


class Editor:
    def __init__(self, root, capabilities=None, command=("-m", "hilbert", "lsp")):
        self.process = subprocess.Popen([sys.executable, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.texts, self._messages, self._numbers = {}, queue.SimpleQueue(), itertools.count()
        threading.Thread(target=self._listen, daemon=True).start()
        self.request("initialize", processId=None, rootUri=root.as_uri(), capabilities=capabilities or {})
        self.notify("initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def _listen(self):
        while headers := b"".join(itertools.takewhile(bytes.strip, self.process.stdout)):
            self._messages.put(json.loads(self.process.stdout.read(int(re.search(rb"Length: (\d+)", headers)[1]))))

    def send(self, body):
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def notify(self, method, **params):
        self.send(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}).encode())

    def until(self, is_wanted):
        while not is_wanted(message := self._messages.get(timeout=120)):
            pass
        return message

    def request(self, method, **params):
        number = next(self._numbers)
        self.send(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params or None}).encode())
        answer = self.until(lambda message: message.get("id") == number and "method" not in message)
        assert "error" not in answer, answer
        return answer["result"]

    def write(self, file, text):
        """Opens or changes a document, and saves nothing."""
        document = {"uri": file if isinstance(file, str) else file.as_uri(), "version": next(self._numbers)}
        if file in self.texts:
            self.notify("textDocument/didChange", textDocument=document, contentChanges=[{"text": text}])
        else:
            self.notify("textDocument/didOpen", textDocument=document | {"languageId": "hilbert", "text": text})
        self.texts[file] = text
        return document

    def close(self, file):
        del self.texts[file]
        self.notify("textDocument/didClose", textDocument={"uri": file if isinstance(file, str) else file.as_uri()})

    def diagnostics(self, document, count=None):
        """Waits for those of this version of a document; or for that many, since a slow check publishes in steps."""

        def is_wanted(message):
            params = message.get("params", {})
            is_of_it = "diagnostics" in params and document.items() <= params.items()
            return is_of_it and count in (None, len(params["diagnostics"]))

        return self.until(is_wanted)["params"]["diagnostics"]

    def ask(self, method, file, marked, **more):
        """Writes a text, and asks about the place in it that CURSOR marks."""
        document = {"uri": self.write(file, marked.replace(CURSOR, ""))["uri"]}
        where = {"position": position(marked, marked.index(CURSOR))} if CURSOR in marked else {}
        return self.request(f"textDocument/{method}", textDocument=document, **where, **more)
