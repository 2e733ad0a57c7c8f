"""Why an action was not carried out. The message is for the person; `status` is for HTTP."""


class Refused(Exception):
    status = 400


class Forbidden(Refused):
    status = 403


class NotFound(Refused):
    status = 404


class Conflict(Refused):
    status = 409


class TooBig(Refused):
    status = 413


class Unsupported(Refused):
    status = 415


class Invalid(Refused):
    status = 422


class TooFast(Refused):
    status = 429

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Unavailable(Refused):
    status = 503
