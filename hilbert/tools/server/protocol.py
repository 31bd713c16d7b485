"""Speaks the Language Server Protocol: keeps up with the open documents, and hands each request to its answer."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import gc
import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from hilbert import limits
from hilbert.errors import HilbertError
from hilbert.frontend.modules.finding import UNSAVED, Folder
from hilbert.tools.checking import Findings
from hilbert.tools.server import completion, navigation
from hilbert.tools.server.diagnostics import Review
from hilbert.tools.server.documents import Document
from hilbert.tools.server.stopping import apart
from hilbert.tools.source_files import files_under

# What has been found by this long after an edit, or after opening, is published without waiting for the rest.
_SECONDS_AFTER_AN_EDIT, _SECONDS_AFTER_OPENING = 0.14, 2.0
# A request waits this long for a check in the background to yield, each time that it reads a file.
_SWITCH_SECONDS = 0.0005
_SECONDS_OF_A_PAUSE = 3.0


def serve(folders: Sequence[Folder]) -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    server = _Server(folders)
    # A full collection takes as long as a check, so it is put off until a pause, and passes over the libraries.
    gc.freeze()
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    # Anything that is printed, as by a package of modules when it is imported, must stay out of the protocol.
    wire, sys.stdout = sys.stdout, sys.stderr
    server.start_io(stdout=wire.buffer)


class _Server(LanguageServer):
    def __init__(self, folders: Sequence[Folder]) -> None:
        # With whole texts, no disagreement about where a line ends can put us out of step with the editor.
        super().__init__("hilbert", metadata.version("hilbert"), types.TextDocumentSyncKind.Full)
        self._folders = folders
        # The document that was edited last comes last.
        self._documents: dict[str, Document] = {}
        self._reviews: dict[str, Review] = {}
        self._published: dict[str, list[types.Diagnostic]] = {}
        self._checking: asyncio.Task[None] | None = None

        self._on(types.INITIALIZED, self._watch_files)
        self._on(types.TEXT_DOCUMENT_DID_OPEN, self._edited)
        self._on(types.TEXT_DOCUMENT_DID_CHANGE, self._edited)
        self._on(types.TEXT_DOCUMENT_DID_CLOSE, self._closed)
        self._on(types.TEXT_DOCUMENT_DID_SAVE, self._check_again)
        self._on(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, self._check_again)
        self._answer(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, lambda document, _: navigation.outline(document))
        self._answer(types.TEXT_DOCUMENT_FORMATTING, lambda document, _: navigation.formatting(document))
        self._answer(types.TEXT_DOCUMENT_REFERENCES, self._references)
        for method, answer, options in (
            (types.TEXT_DOCUMENT_HOVER, navigation.hover, None),
            (types.TEXT_DOCUMENT_DEFINITION, navigation.definition, None),
            (
                types.TEXT_DOCUMENT_COMPLETION,
                completion.completions,
                types.CompletionOptions(list(completion.TRIGGERS)),
            ),
            (types.TEXT_DOCUMENT_SIGNATURE_HELP, completion.signature_help, types.SignatureHelpOptions(["(", ","])),
        ):
            self._answer(method, functools.partial(_at_position, answer), options)

    def _on(self, method: str, handler: Callable[[Any], None]) -> None:
        self.feature(method)(lambda params: handler(params))

    def _answer(self, method: str, answer: Callable[[Document, Any], object], options: object = None) -> None:
        async def handler(params: Any) -> object:
            # A text that is past a limit has a diagnostic that says so.
            with contextlib.suppress(HilbertError, TimeoutError):
                if document := self._documents.get(params.text_document.uri):
                    return await apart(functools.partial(answer, document, params))
            return None

        self.feature(method, options)(handler)

    def _references(self, document: Document, params: types.ReferenceParams) -> list[types.Location]:
        offset = document.offset(params.position)
        return navigation.references(document, offset, self._files(document), params.context.include_declaration)

    def _files(self, document: Document) -> Iterator[str]:
        roots = [to_fs_path(uri) for uri in self.workspace.folders] or [self.workspace.root_path]
        yield from (file for root in roots if root for file in files_under(root))
        yield from map(str, (*Path(document.file).parent.glob("*.hb"), *list(UNSAVED)))

    def _watch_files(self, _: object) -> None:
        workspace = self.client_capabilities.workspace
        if workspace and workspace.did_change_watched_files and workspace.did_change_watched_files.dynamic_registration:
            options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*.hb")])
            watching = types.Registration("modules", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            self.client_register_capability(types.RegistrationParams([watching]))

    def _edited(self, params: Any) -> None:
        held = self.workspace.get_text_document(uri := params.text_document.uri)
        self._documents.pop(uri, None)
        self._documents[uri] = Document(uri, held.path, held.source, self.workspace.position_codec, self._folders)
        self._published.pop(uri, None)
        if uri.startswith("file:"):
            UNSAVED[Path(held.path).resolve()] = self._documents[uri].plain
        self._check_again()

    def _closed(self, params: Any) -> None:
        if document := self._documents.pop(uri := params.text_document.uri, None):
            if uri.startswith("file:"):
                UNSAVED.pop(Path(document.file).resolve(), None)
            self._reviews.pop(uri, None)
            self._published.pop(uri, None)
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
            self._check_again()

    def _check_again(self, _: object = None) -> None:
        """Checks every open document, since any of them may open the one that has changed."""
        if self._checking:
            self._checking.cancel()
        self._checking = asyncio.create_task(self._check_all())

    async def _check_all(self) -> None:
        for document in reversed(list(self._documents.values())):
            try:
                await self._check(document)
            except Exception as problem:
                self._publish(document, [types.Diagnostic(document.range(0, 1), _excuse("this file", problem))])
        await asyncio.sleep(_SECONDS_OF_A_PAUSE)
        gc.collect()

    async def _check(self, document: Document) -> None:
        earlier = self._reviews.get(document.uri)
        deadline = time.monotonic() + (_SECONDS_AFTER_AN_EDIT if earlier else _SECONDS_AFTER_OPENING)
        review = self._reviews[document.uri] = await apart(functools.partial(Review, document, earlier))

        def publish() -> None:
            self._publish(document, review.diagnostics())

        timer = asyncio.get_running_loop().call_later(deadline - time.monotonic(), publish)
        try:
            for name in review.waiting:
                try:
                    review.examined[name] = await apart(functools.partial(review.survey.examine, name))
                except Exception as problem:
                    span = review.survey.module.definitions[name].declaration.span
                    review.examined[name] = Findings([], [HilbertError(_excuse(name, problem), span)])
                if any(review.examined[name]) and time.monotonic() > deadline:
                    publish()
        finally:
            timer.cancel()
        publish()

    def _publish(self, document: Document, diagnostics: list[types.Diagnostic]) -> None:
        if self._documents.get(uri := document.uri) is document and self._published.get(uri) != diagnostics:
            self._published[uri], version = diagnostics, self.workspace.get_text_document(uri).version
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, version))


def _at_position(answer: Callable[[Document, int], object], document: Document, params: Any) -> object:
    return answer(document, document.offset(params.position))


def _excuse(subject: str, problem: Exception) -> str:
    if isinstance(problem, HilbertError):
        return problem.message
    if isinstance(problem, TimeoutError):
        return f"{subject} is not fully checked, since that takes more than {limits.SERVER_SECONDS} seconds"
    logging.getLogger(__name__).error("could not check %s", subject, exc_info=problem)
    return f"{subject} is not fully checked, because of a fault in the checker: {problem!r}"
