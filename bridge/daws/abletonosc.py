"""Questions and orders to AbletonOSC, which takes them in order about ten times a second."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from bridge.daws.osc import OscLink
from bridge.daws.packets import Message, encoded
from evo.errors import UserError
from evo.names import printable

TICK = 0.1
_MARKER = "/live/song/get/is_playing"  # a getter of a property repeats any argument that it has no use for


@dataclass
class Replies:
    messages: list[Message]

    @property
    def errors(self) -> list[str]:
        texts = (arguments[0] for address, arguments in self.messages if address == "/live/error" and arguments)
        return [printable(str(text).strip().rpartition("\n")[2])[:120] for text in texts]

    def every(self, address: str, *indexes: int) -> list[tuple[Any, ...]]:
        """A reply has its question's address, and starts with its indexes."""
        count = len(indexes)
        return [said[count:] for where, said in self.messages if where == address and said[:count] == indexes]

    def to(self, address: str, *indexes: int) -> tuple[Any, ...]:
        if answers := self.every(address, *indexes):
            return answers[-1]
        raise self.failure(address)

    def failure(self, address: str) -> UserError:
        reason = f" ({self.errors[0]})" if self.errors else ""
        return UserError(f"Live gave no usable answer to {address}{reason}. Try again, or update AbletonOSC.")


async def exchange(link: OscLink, messages: Iterable[bytes]) -> Replies:
    """Never in a bundle, since one refusal would drop all that follows it."""

    def marks(message: Message, token: int) -> bool:
        return message.address == _MARKER and message.arguments[1:] == (token,)

    return Replies(await link.exchange(messages, lambda token: encoded(_MARKER, token), marks))


async def ask(link: OscLink, address: str, *indexes: int) -> tuple[Any, ...]:
    return (await exchange(link, [encoded(address, *indexes)])).to(address, *indexes)
