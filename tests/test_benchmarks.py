import subprocess
import sys
from pathlib import Path


def test_the_gpu_check_starts():
    script = Path(__file__).parents[1] / "benchmarks" / "gpu.py"
    run = subprocess.run([sys.executable, script, "--help"], capture_output=True, text=True)
    assert "--quick" in run.stdout, run.stderr
