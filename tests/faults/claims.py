#!/usr/bin/env python3
"""Gives the program files that claim a terabyte, and models with one part wrong, under a cap on memory and time."""

import argparse
import json
import os
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from commands import SEGMENT, TESTS, Run, in_scratch_folder

CAP = ("prlimit", f"--as={2**30}", "--cpu=3")
TERABYTE = 2**40
SOUND_FLOW = "but the strain is of V1"
SOUND_SET = "the output exists"
# For each stored file, a command that reads it as `bad`, and what it says if it gets past that.
READERS = {
    "classifier": ("circumbinary predict -a 2.9 -e 0.2 -m 0.3 --periods 100 --model bad", None),
    "network": ("lagrangian accelerations --input states.csv --out /dev/null --model bad", None),
    "machine": ("lagrangian accelerations --input machine.csv --out /dev/null --model bad", None),
    "flow": ("gw infer --strain V1=none --out run --model bad", SOUND_FLOW),
    "waveforms": ("gw train --out systems.csv --dataset bad", SOUND_SET),
}
Header = dict[str, Any]
failures = 0


def check(what: str, line: str, name: str, may_pass: bool = False, past: str | None = None) -> None:
    global failures
    status, messages = Run(line, before=CAP).end()
    is_sound = may_pass and (status == 0 or (past is not None and past in messages))
    if not is_sound and not (status == 2 and name in messages):
        print(f"{what}: status {status}: {messages.strip()[:200]}", flush=True)
        failures += 1


def safetensors(header: Header, data: bytes) -> bytes:
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def with_metadata(header: Header, changes: dict[str, str]) -> Header:
    return header | {"__metadata__": header["__metadata__"] | changes}


def largest_allowed(text: str) -> str:
    sizes = {"duration": 512, "f-max": 8192, "vectors": 2000, "basis": 2000, "waveforms": 10**7, "basis-draws": 10**6}
    for name, size in (sizes | {"transforms": 64, "blocks": 32, "hidden": 4096, "bins": 128}).items():
        text = re.sub(rf'"{name}":[\d.]+', f'"{name}":{size}', text)
    return text


def false_headers(header: Header, thorough: bool) -> Iterator[tuple[str, Header]]:
    metadata = header["__metadata__"]
    for key, text in metadata.items():
        if (largest := largest_allowed(text)) != text:
            yield f"every size in {key} at its limit", with_metadata(header, {key: largest})
        numbers = [] if key == "results" else re.finditer(r"(?<![\w.-])-?\d[\d.e-]*", text)
        for number in numbers:
            for claim in (TERABYTE, *((0, -1, 1e300, 128, 512, 2000, 99999) if thorough else ())):
                changed = f"{text[: number.start()]}{claim}{text[number.end() :]}"
                yield f"{key}: {changed[: number.start()][-25:]}{claim}", with_metadata(header, {key: changed})
        yield f"{key} nested deeply", with_metadata(header, {key: "[" * 10**5})
    for name in sorted(header.keys() - {"__metadata__"}) if thorough else ():
        entry = header[name]
        yield f"{name} missing", {(f"{key}_" if key == name else key): value for key, value in header.items()}
        yield f"{name} with another axis", header | {name: entry | {"shape": [*entry["shape"], 1]}}
        yield f"{name} transposed", header | {name: entry | {"shape": entry["shape"][::-1]}}


def check_models(thorough: bool) -> None:
    for stored, (line, past) in READERS.items():
        whole = Path(f"{stored}.safetensors").read_bytes()
        end = 8 + struct.unpack_from("<Q", whole)[0]
        for what, header in false_headers(json.loads(whole[8:end]), thorough):
            Path("bad").write_bytes(safetensors(header, whole[end:]))
            check(f"{stored}, {what}", line, "bad", may_pass=True, past=past)

        vast = {"x": {"dtype": "F32", "shape": [TERABYTE // 4], "data_offsets": [0, TERABYTE]}}
        for what, data in {"tensor": safetensors(vast, b""), "header": struct.pack("<Q", TERABYTE) + b"{}"}.items():
            Path("bad").write_bytes(data)
            check(f"{stored}, a terabyte {what}", line, "bad")


def check_strain_and_tables() -> None:
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({TERABYTE // 8},), }}\n".encode()
    Path("vast.npy").write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header)
    Path("header.npy").write_bytes(b"\x93NUMPY\x02\x00" + struct.pack("<I", 2**32 - 1) + header)
    Path("vast.hdf5").symlink_to(TESTS / "io/fixtures/terabyte.hdf5")
    Path("sparse").write_text("e,mu,a\n")
    os.truncate("sparse", TERABYTE)
    for name in ("vast.npy", "header.npy", "vast.hdf5", "sparse"):
        check(name, f"gw psd --strain H1={name} {SEGMENT} --out noise", name)
    for line in (
        "circumbinary predict --out out --input",
        "circumbinary evaluate --input",
        "circumbinary predict -a 3 -e 0 -m 0.3 --model",
        "circumbinary predict -a 3 -e 0 -m 0.3 --config",
        "lagrangian train --out out --input",
        "lagrangian evaluate --model",
        "gw inject --out out --prior",
        "gw compare posterior.csv",
    ):
        check(line, f"{line} sparse", "sparse")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--thorough", action="store_true", help="also other false numbers, and each tensor wrong")
with in_scratch_folder(parser) as options:
    check_strain_and_tables()
    check_models(options.thorough)
sys.exit(failures > 0)
