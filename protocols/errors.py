"""The errors whose message is meant for a user. Any other exception is a bug."""


class MeshError(Exception):
    """Something failed, and the message says what and where."""


class BadInput(MeshError):
    """A file, setting or argument is wrong. Nothing was changed."""


class NotFound(BadInput):
    """No meeting, decision or memory has that name."""


class Unavailable(MeshError):
    """A service or model that the work needs cannot be reached."""


class Refusal(MeshError):
    """A well-formed request that a named rule forbids."""

    def __init__(self, rule: str, message: str, may_act: tuple[str, ...] = ()) -> None:
        super().__init__(f"{message} (rule: {rule})")
        self.rule = rule
        self.may_act = may_act
