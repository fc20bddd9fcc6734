"""Writes tests/io/fixtures with h5py, NumPy, pandas, PyTorch and safetensors.

The tests read these files, and compare Orrery's own arrays with them byte for byte. The script
also checks that pandas reads `orrery.csv`, which the tests require `write_table` to produce.
"""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import safetensors.numpy
import safetensors.torch
import torch

FIXTURES = Path(__file__).resolve().parent.parent / "io" / "fixtures"

COUNTING = np.arange(24).reshape(2, 3, 4)
NUMBERS = [0.1, -1.5, 1 / 3, 5e-324, 1.7976931348623157e308, 1126259462.4174988]
LABELS = ["Kepler-16 b", "a, b", 'say "hi"', "two\nlines", "µ; #7", "=1+1"]


def write_arrays() -> None:
    def add(name: str, array: np.ndarray, version: int = 1) -> None:
        with (FIXTURES / "npy" / f"{name}.npy").open("wb") as stream:
            np.lib.format.write_array(stream, array, version=(version, 0))

    for code in ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]:
        values = COUNTING if code.startswith("u") else COUNTING - 5
        add(code, values.astype("<" + code))
        if code in ["i2", "u4", "f8"]:
            add(f"{code}_big_fortran", np.asfortranarray(values.astype(">" + code)))
    add("b1", COUNTING % 3 == 0)
    add("version_2", COUNTING - 5.0, version=2)
    add("version_3", COUNTING - 5.0, version=3)
    add("scalar", np.array(2.5))
    add("vector", np.array(NUMBERS))
    add("empty", np.zeros((0, 3), dtype=np.float32))
    add("half_edges", np.array([2.0**-24, 2.0**-14, 65504, -0.0, -np.inf, np.nan], dtype=np.float16))
    add("complex", np.asfortranarray(np.array([[1 + 2j, 3 + 4j], [5 + 6j, 7 + 8j]], dtype=">c16")))
    add("too_large", np.array([2**63], dtype=np.uint64))
    add("objects", np.array([None]))
    add("text", np.array(["a"]))
    add("fields", np.zeros(1, dtype=[("e", "f8")]))


def write_archives() -> None:
    canonical = {
        "weight": np.array([[1.5, -2], [3, 4]], dtype=np.float32),
        "bias": np.array([0.25], dtype=np.float32),
        "rate": np.array(0.1),
        "step": np.array([2**53 + 1]),
        "labels": np.array([-1, 0, 7], dtype=np.int32),
        "mask µ": np.array([True, False, True]),
        "none": np.zeros((0, 2), dtype=np.float32),
    }
    safetensors.numpy.save_file(canonical, FIXTURES / "canonical.safetensors", {"note": 'a "b"\nµ'})

    values = torch.tensor([-1.5, 0.0, 3.0])
    narrow = {"f16": values.half(), "bf16": values.bfloat16(), "i8": values.char(), "i16": values.short()}
    safetensors.torch.save_file(narrow, FIXTURES / "narrow.safetensors")


def write_tables() -> None:
    frame = pd.DataFrame({"x": NUMBERS, "label": LABELS})
    frame.to_csv(FIXTURES / "pandas.csv")
    frame.to_csv(FIXTURES / "pandas_european.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    np.savetxt(FIXTURES / "savetxt.txt", np.column_stack([NUMBERS, range(6)]), header="x,n")

    ours = pd.read_csv(FIXTURES / "orrery.csv")
    assert ours["x"].tolist() == NUMBERS
    assert ours["label"].tolist() == [*LABELS[:-1], "'=1+1"]


def write_torch_mlp() -> None:
    """Six layers, so that by the alphabet "10" comes before "2", and what they give for some inputs."""
    torch.manual_seed(0)
    widths = [3, 4, 4, 4, 4, 4, 2]
    layers = [torch.nn.Linear(a, b, bias=a == b) for a, b in zip(widths, widths[1:])]
    net = torch.nn.Sequential(*[part for layer in layers for part in (layer, torch.nn.Tanh())][:-1])
    safetensors.torch.save_file(net.state_dict(), FIXTURES / "torch_mlp.safetensors")
    inputs = 3 * torch.randn(5, 3)
    safetensors.torch.save_file({"x": inputs, "y": net(inputs).detach()}, FIXTURES / "torch_mlp_values.safetensors")


def write_false_strain() -> None:
    """A terabyte of samples in 32 s, none of them stored."""
    with h5py.File(FIXTURES / "terabyte.hdf5", "w") as file:
        strain = file.create_dataset("strain/Strain", shape=(2**37,), dtype="f8", chunks=(1024,), track_times=False)
        strain.attrs.update(Xstart=1126259446, Xspacing=2.0**-32)


if __name__ == "__main__":
    write_arrays()
    write_archives()
    write_tables()
    write_torch_mlp()
    write_false_strain()
