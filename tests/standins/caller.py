"""The connections, for tests that are not written as coroutines."""

import asyncio
import inspect
from contextlib import contextmanager

from bridge.daws.daws import Daws
from standins.midi import Midi


class Caller:
    """Runs each coroutine of a `Daws` to its end. `wait` runs any other, for which `raw` is the `Daws` itself."""

    def __init__(self, raw, wait):
        self.raw, self.wait = raw, wait

    def __getattr__(self, name):
        member = getattr(self.raw, name)
        if inspect.iscoroutinefunction(member):
            return lambda *arguments, **options: self.wait(member(*arguments, **options))
        return member


@contextmanager
def connected(midi=None, **connections):
    with asyncio.Runner() as runner:
        daws, failures = Daws(connections, midi or Midi()), []
        runner.get_loop().set_exception_handler(lambda _, context: failures.append(context))
        try:
            yield Caller(daws, runner.run)
        finally:
            daws.close()
    assert not failures
