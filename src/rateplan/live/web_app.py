"""The requests that the live page makes, and who may make them."""

import re
import secrets
from base64 import b64encode
from contextlib import suppress
from hashlib import sha256
from typing import TypeVar

from flask import Blueprint, Flask, Response, abort, request
from pydantic import BaseModel, Field, ValidationError

from rateplan.documents.view import FactorCell
from rateplan.errors import InputError
from rateplan.live.edits_file import OutdatedError
from rateplan.live.page import Page
from rateplan.live.session import Snapshot
from rateplan.progress import say

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 1_000_000
POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
)
REFUSED = "Open the whole address that `rateplan review` printed, on the machine where it runs."
OF_THE_BOOK = "Some policies of the book cannot be rated with this. The terminal of `rateplan review` tells which."
Answer = dict[str, object]
Body = TypeVar("Body", bound=BaseModel)


class Seen(BaseModel):
    revision: str  # of the edits, as the page has them


class Chosen(BaseModel):
    cell: FactorCell


class OfFactor(Seen, Chosen):
    everywhere: bool = False


class Edit(OfFactor):
    factor: str | None = Field(None, max_length=100)
    reason: str | None = Field(None, max_length=10_000)
    continues: bool = False


class Risk(BaseModel):
    values: dict[str, str]


def web_app(page: Page, port: int, token: str) -> Flask:
    """Everything lies under the token, so no cookie is needed, which a browser would also send to other ports."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    hosts = [f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")]

    @app.before_request
    def refuse_strangers() -> Response | None:
        """Another site's page can send requests here, directly or through a name that it points at this machine."""
        own_origin = f"http://{request.host}"
        has_token = secrets.compare_digest(request.path.split("/")[1].encode(), token.encode())
        if has_token and request.host in hosts and request.headers.get("Origin", own_origin) == own_origin:
            return None
        return Response(REFUSED, 403, mimetype="text/plain")

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", POLICY)
        response.headers["Cache-Control"] = "no-store"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    @app.errorhandler(InputError)
    def explain(error: InputError) -> tuple[Answer, int]:
        return {"error": _for_the_page(page, error)}, 409 if isinstance(error, OutdatedError) else 422

    app.register_blueprint(_routes(page), url_prefix=f"/{token}")
    return app


def _routes(page: Page) -> Blueprint:
    routes = Blueprint("review", __name__)
    session = page.session

    def with_form(snapshot: Snapshot, cell: FactorCell) -> Answer:
        return {"state": page.state(snapshot), "form": page.factor(snapshot, cell)}

    @routes.get("/")
    def whole_page() -> Response:
        with suppress(InputError):  # the page then asks for the state, and shows the fault
            session.refresh()
        html = page.html()
        return Response(html, headers={"Content-Security-Policy": f"{POLICY}; script-src {_script_hashes(html)}"})

    @routes.get("/state")
    def state() -> Answer:
        """The state only if it is not the one that the page has seen."""
        snapshot = session.refresh()
        is_seen = request.args.get("seen") == snapshot.revision
        return {"state": None if is_seen else page.state(snapshot), "warning": page.warning()}

    @routes.get("/tables")
    def tables() -> Answer:
        return page.table_sections(request.args.getlist("id"))

    @routes.post("/factor")
    def factor() -> Answer:
        return with_form(session.refresh(), _body(Chosen).cell)

    @routes.post("/edit")
    def edit() -> Answer:
        asked = _body(Edit)
        snapshot = session.edit(
            asked.revision,
            asked.cell,
            asked.factor,
            asked.reason,
            everywhere=asked.everywhere,
            continues=asked.continues,
        )
        return with_form(snapshot, asked.cell)

    @routes.post("/revert")
    def revert() -> Answer:
        asked = _body(OfFactor)
        return {"state": page.state(session.revert(asked.revision, asked.cell, everywhere=asked.everywhere))}

    @routes.post("/undo")
    def undo() -> Answer:
        return {"state": page.state(session.undo(_body(Seen).revision))}

    @routes.post("/price")
    def price() -> Answer:
        snapshot = session.refresh()
        return {"revision": snapshot.revision, "html": page.price(snapshot, _body(Risk).values)}

    return routes


def _body(model: type[Body]) -> Body:
    try:
        return model.model_validate_json(request.get_data())
    except ValidationError:
        abort(400)


def _script_hashes(html: str) -> str:
    """The page's own scripts, which are all that may run."""
    digests = (sha256(script.encode()).digest() for script in re.findall(r"(?s)<script>(.*?)</script>", html))
    return " ".join(f"'sha256-{b64encode(digest).decode()}'" for digest in digests)


def _for_the_page(page: Page, error: InputError) -> str:
    """A message about the book names rows, and may quote their values. It goes to the terminal alone."""
    book = page.session.spec.book
    if book and str(getattr(book.file, "name", "book")) in str(error):
        say(str(error), error=True)
        return OF_THE_BOOK
    return str(error)
