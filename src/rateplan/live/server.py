"""Serve a live review until Ctrl-C."""

import errno
import logging
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from werkzeug.serving import BaseWSGIServer, make_server

from rateplan.errors import InputError, listing
from rateplan.live.page import Page, summary
from rateplan.live.session import Session
from rateplan.live.web_app import HOST, web_app
from rateplan.progress import LOGGER, report, say

# Python lets a thread run for 5 ms before another may. While the page is drawn, an edit would wait that long after each
# of its many calls to numpy.
THREAD_TURN_SECONDS = 0.0001


def serve(spec: Path, port: int = 0, open_browser: bool = True) -> None:
    """With port 0, the system chooses a free one."""
    with suppress(KeyboardInterrupt), listening(spec, port) as (server, address, session):
        sys.setswitchinterval(THREAD_TURN_SECONDS)
        LOGGER.setLevel(logging.WARNING)
        say("\n".join(_opening_lines(session, address)))
        if open_browser:  # in a thread, since the call waits for some browsers to close
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve_forever()
        logging.disable()  # a request that is cut short by the stop would report an error
        say("\n".join(_closing_lines(session, spec)))


@contextmanager
def listening(spec: Path, port: int = 0) -> Iterator[tuple[BaseWSGIServer, str, Session]]:
    """A server that is ready to serve, and its address. The port is taken first, so a busy one is told at once."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({os.strerror(error.errno or 0)})"
        raise InputError(
            f"Port {port} {cause}. Name another with --port, or leave that out to take a free one."
        ) from None
    with listener:
        session = Session(spec)
        report("Drawing the page")
        page = Page(session)
        page.html()
        port = listener.getsockname()[1]
        token = secrets.token_urlsafe(24)
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # it would print every request, with the token
        with make_server(HOST, port, web_app(page, port, token), threaded=True, fd=listener.fileno()) as server:
            yield server, f"http://{HOST}:{port}/{token}/", session


def _opening_lines(session: Session, address: str) -> Iterator[str]:
    yield f"The review is live at {address}"
    so_far = f" So far: {summary(session.latest)}." if session.latest.editor.edits else ""
    yield f"Edits are saved to {session.file.path} as they are made.{so_far} Press Ctrl-C to stop."
    layout = session.rebuilder.tabulated.layout
    if layout.floating:
        bases = listing(f"`base: {layout.plan.variables[name].base}` under {name}" for name in layout.floating)
        yield f"Some factors cannot be changed until the spec states their base. Add {bases}."


def _closing_lines(session: Session, spec: Path) -> Iterator[str]:
    snapshot = session.latest
    if not snapshot.editor.edits:
        yield "Stopped, with no changes."
        return
    yield f"Stopped. {session.file.path}: {summary(snapshot)}."
    if snapshot.unexplained:
        yield "A build stops at a change with no reason. Give it in that file, or in the review."
    if not session.rebuilder.is_listed:
        yield f"To file them, add this last under `selections` in {spec.name}:  - {{review: {session.file.path.name}}}"
