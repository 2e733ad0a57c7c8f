"""Telling that an HTTP answer is a file, and what it is called."""

import httpx2
from django.utils.http import parse_header_parameters

from tools_admin.definitions.http_target import is_json
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.definitions.tool_files import File
from tools_admin.sources import decoding, returned_files


def is_file(response: httpx2.Response, definition: Definition) -> bool:
    """A tool that may pass on only some fields returns no file, which would hold them all."""
    if definition.keep or not response.is_success:
        return False
    if not decoding.is_text(response):
        return True
    disposition, name = disposition_of(response)
    # Many APIs mark all their JSON as an attachment, only to keep browsers from showing it.
    is_data = is_json(decoding.type_of(response)) and not name.lower().endswith(".json")
    return disposition == "attachment" and not is_data


def file_in(response: httpx2.Response, body: bytes, definition: Definition) -> File:
    kind = decoding.type_of(response)
    name = disposition_of(response)[1] or returned_files.name_for(
        response.url.path, definition.name, kind
    )
    return File(name, body, kind)


def disposition_of(response: httpx2.Response) -> tuple[str, str]:
    try:
        kind, said = parse_header_parameters(response.headers.get("content-disposition", ""))
    except (ValueError, LookupError):
        return "", ""
    return kind, said.get("filename", "")
