"""The program with `--device cuda`, on the stand-in.

commands_test.py ON_STAND_IN ORRERY MODULE [TEST...]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ON_STAND_IN, ORRERY, MODULE = (os.path.abspath(path) for path in sys.argv[1:4])


class Commands(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_orrery(self, arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
        settings = [f"{name}={value}" for name, value in variables.items()]
        command = [ON_STAND_IN, "env", *settings, ORRERY, *arguments.split(), "--json"]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

    def device_of(self, arguments: str, **variables: str) -> object:
        result = self.run_orrery(arguments, **variables)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)["device"]


class Start(Commands):
    SMALL = "bench ops --only exp --seconds 0 --device "

    def test_nvidias_driver_has_every_symbol_that_the_module_needs(self) -> None:
        def linked(**variables: str) -> str:
            return subprocess.check_output(["ldd", "-r", MODULE], env=os.environ | variables, text=True)

        alone = linked()
        self.assertIn("undefined symbol: cuInit", alone)
        # The toolkit's stub of the driver has its symbols.
        stub = Path(re.findall(r"libcublas\S* => (\S+)", alone)[0]).with_name("stubs") / "libcuda.so"
        self.assertNotIn("undefined symbol", linked(LD_PRELOAD=str(stub)))

    def test_a_refusal_names_what_is_missing(self) -> None:
        for variables, cause in [
            ({"CUDA_VISIBLE_DEVICES": ""}, "no CUDA-capable device"),
            ({"STAND_IN_OLD_DRIVER": "1"}, "the NVIDIA driver is for CUDA 12"),
        ]:
            result = self.run_orrery(self.SMALL + "cuda", **variables)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)

    def test_auto_keeps_small_work_on_the_cpu(self) -> None:
        self.assertEqual(self.device_of(self.SMALL + "auto"), "cpu")

    def test_kernels_are_compiled_once_and_again_if_their_file_is_damaged(self) -> None:
        def stamps_after_a_run() -> dict[Path, int]:
            command = "bench mlp48 --task infer --seconds 0 --device cuda"
            self.assertEqual(self.device_of(command, ORRERY_CUDA_CACHE="kept", STAND_IN_DRY_RUN="1"), "cuda")
            return {path: path.stat().st_mtime_ns for path in (self.folder / "kept").iterdir()}

        first = stamps_after_a_run()
        self.assertEqual(stamps_after_a_run(), first)
        path = min(first)
        damaged = path.read_bytes()[:-100]
        path.write_bytes(damaged)
        stamps_after_a_run()
        self.assertGreater(path.stat().st_size, len(damaged))


class Studies(Commands):
    """The kernels of each app's own steps compile, and their launches keep the rules. They are not computed."""

    def check(self, arguments: str) -> None:
        self.assertEqual(self.device_of(f"{arguments} --device cuda", STAND_IN_DRY_RUN="1"), "cuda")

    def test_circumbinary(self) -> None:
        simulate = "circumbinary simulate --draws 200 --periods 20 --out drawn.csv --device cuda"
        self.assertEqual(self.device_of(simulate), "cuda")
        self.check("circumbinary train --input drawn.csv --periods 20 --epochs 1 --out model")

    def test_lagrangian(self) -> None:
        self.check("lagrangian train --draws 500 --epochs 1 --iterations 0 --out model")

    def test_gw(self) -> None:
        (self.folder / "psd.txt").write_text("".join(f"{frequency} 1e-46\n" for frequency in range(0, 2049, 8)))
        train = "gw train --psd H1=psd.txt --trigger 1126259462 --preset quick --epochs 1 --transforms 1"
        self.check(f"{train} --out flow")
        self.check(f"{train} --out paper --recipe paper --waveforms 600 --basis-draws 40 --basis 10 --vectors 10")


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[4:]])
