"""The chat page's static files, and the policy under which a browser runs them."""

from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, Request, Response

_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
PAGE_FILES = {
    "/" if file.name == "index.html" else f"/page/{file.name}": file
    for file in files(__package__).joinpath("page").iterdir()
    if PurePath(file.name).suffix in _TYPES
}
_HEADERS = {
    # Trusted Types make the browser refuse any string as markup, should the page ever try one.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def files_router() -> APIRouter:
    router = APIRouter()
    contents = {path: file.read_bytes() for path, file in PAGE_FILES.items()}

    async def page_file(request: Request) -> Response:
        path = request.scope["path"]
        media_type = _TYPES[PurePath(PAGE_FILES[path].name).suffix]
        return Response(contents[path], headers=_HEADERS, media_type=media_type)

    for path in PAGE_FILES:
        router.add_api_route(path, page_file, methods=["GET", "HEAD"])
    return router
