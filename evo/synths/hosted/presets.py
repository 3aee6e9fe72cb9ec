"""The preset files that DAWs load, made from the state that JUCE saves."""

import ctypes
import platform
import struct
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from evo.errors import UserError
from evo.synths.hosted import lv2
from evo.synths.hosted.messages import Preset
from evo.synths.instrument import PRESETS, Plugin

LARGEST = 32 << 20  # bytes
_JUCE_DIGITS = b".ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+"


def read(path: Path, plugin: Plugin) -> bytes:
    if path.suffix.lower() not in (suffixes := PRESETS[plugin.format]):
        raise UserError(f"{path} is no preset for {plugin.name} as {plugin.format}. Give a {' or '.join(suffixes)}.")
    if not 0 < sum(file.stat().st_size for file in (path.glob("*.ttl") if path.is_dir() else [path])) <= LARGEST:
        raise UserError(f"{path} is empty, or over {LARGEST >> 20} MB. Choose another preset.")
    return lv2.read_preset(path, plugin.uri) if plugin.format == "LV2" else path.read_bytes()


def vst2_id(preset: bytes) -> bytes:
    return preset[16:20]


def _vst2(bank: bytes, values: Sequence[float], title: str) -> Preset:
    """JUCE asks for a whole bank. Of a plug-in with a format of its own, no single program can be cut from that."""
    if bank[8:12] == b"FBCh":
        return Preset(".fxb", bank[:4] + struct.pack(">i", len(bank) - 8) + bank[8:])
    name = title.encode("ascii", "replace")[:27]
    program = struct.pack(f">4si8si28s{len(values)}f", b"FxCk", 1, bank[16:24], len(values), name, *values)
    return Preset(".fxp", b"CcnK" + struct.pack(">i", len(program)) + program)


def _from_juce_base64(text: str) -> bytes:
    """A size, a full stop, and six bits a letter, lowest first."""
    size, _, letters = text.partition(".")
    digits = np.frombuffer(letters.encode().translate(bytes.maketrans(_JUCE_DIGITS, bytes(range(64)))), np.uint8)
    bits = np.unpackbits(digits[:, None], axis=1, count=6, bitorder="little")
    return np.packbits(bits, bitorder="little").tobytes()[: int(size)]


def _vst3_class(bundle: Path) -> bytes:
    """DawDreamer does not tell the ID that a preset must bear, so the module that it has loaded is asked."""
    inner = {"darwin": "MacOS/*", "win32": "x86_64-win/*.vst3"}.get(sys.platform, f"{platform.machine()}-linux/*.so")
    module = ctypes.CDLL(str(next(bundle.glob(f"Contents/{inner}"), bundle)))
    module.GetPluginFactory.restype = ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p))
    factory, info = module.GetPluginFactory(), ctypes.create_string_buffer(116)
    count = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)(factory[0][4])
    describe = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_int32, ctypes.c_void_p)(factory[0][5])
    for index in range(count(factory)):
        if describe(factory, index, info) == 0 and info.raw[20:].startswith(b"Audio Module Class"):
            break
    identity = uuid.UUID(bytes_le=info.raw[:16]) if sys.platform == "win32" else uuid.UUID(bytes=info.raw[:16])
    return identity.hex.upper().encode()


def _vst3(state: bytes, bundle: Path) -> Preset:
    """A header, the chunks, and a list of where they lie."""
    parts = ElementTree.fromstring(state[8:].rstrip(b"\0"))
    names = {"IComponent": b"Comp", "IEditController": b"Cont"}
    chunks = {names[part.tag]: _from_juce_base64(part.text or "0.") for part in parts if part.tag in names}
    entries, offset = b"", 48
    for name, chunk in chunks.items():
        entries += struct.pack("<4sqq", name, offset, len(chunk))
        offset += len(chunk)
    header = struct.pack("<4si32sq", b"VST3", 1, _vst3_class(bundle), offset)
    return Preset(
        ".vstpreset", b"".join([header, *chunks.values(), struct.pack("<4si", b"List", len(chunks)), entries])
    )


def from_state(plugin: Plugin, state: bytes, values: Sequence[float], title: str) -> Preset:
    """In the plug-in's host."""
    if plugin.format == "VST3":
        return _vst3(state, Path(plugin.path))
    if plugin.format == "VST2":
        return _vst2(state, values, title)
    if plugin.format == "LV2":
        return Preset(".lv2", lv2.preset_bundle(state, plugin.uri, title))
    return Preset(".aupreset", state)
