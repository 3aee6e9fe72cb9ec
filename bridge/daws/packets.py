"""OSC datagrams, written by python-osc and read with suspicion."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeGuard

from pythonosc.osc_message import OscMessage, ParseError
from pythonosc.osc_message_builder import build_msg
from pythonosc.parsing.osc_types import write_int

BUNDLE_SIZE = 1400  # one Ethernet frame, so that a busy network loses no fragment
_AT_ONCE = b"#bundle\0" + (1).to_bytes(8)
# python-osc logs a warning at any other type, which would scribble over the screen.
_TYPES = re.compile(rb",[ihfdsbTFN]*\0|\Z")


class Message(NamedTuple):
    address: str
    arguments: tuple[Any, ...]


def encoded(address: str, *arguments: str | int | float) -> bytes:
    return build_msg(address, list(arguments)).dgram


def bundled(messages: Iterable[bytes]) -> Iterator[bytes]:
    bundle = _AT_ONCE
    for message in messages:
        if bundle != _AT_ONCE and len(bundle) + 4 + len(message) > BUNDLE_SIZE:
            yield bundle
            bundle = _AT_ONCE
        bundle += write_int(len(message)) + message
    if bundle != _AT_ONCE:
        yield bundle


def decoded(datagram: bytes, topic: re.Pattern[bytes] | None = None, depth: int = 0) -> Iterator[Message]:
    """The well-formed messages whose addresses start with `topic`.

    Bundles are opened here, since python-osc's reader never returns from a negative size, and refuses Ardour's #reply.
    """
    if datagram.startswith(b"#bundle\0"):
        start = len(_AT_ONCE)
        while start + 4 < len(datagram) and depth < 4:
            end = start + 4 + int.from_bytes(datagram[start : start + 4])
            yield from decoded(datagram[start + 4 : end], topic, depth + 1)
            start = end
    elif (not topic or topic.match(datagram)) and _TYPES.match(datagram, datagram.find(0) // 4 * 4 + 4):
        with suppress(ParseError, ValueError):
            message = OscMessage(datagram)
            yield Message(message.address, tuple(message))


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and math.isfinite(value)
