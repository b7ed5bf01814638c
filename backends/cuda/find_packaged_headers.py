"""Prints the folders of cuda.h and nvrtc.h in NVIDIA's Python packages, if those are installed."""

import sys
from pathlib import Path

for header in ("cuda_runtime/include/cuda.h", "cuda_nvrtc/include/nvrtc.h"):
    for folder in sys.path:
        path = Path(folder, "nvidia", header)
        if path.exists():
            print(path.parent)
            break
