"""Compiles all-MiniLM-L6-v2 with Bisel, and compares its results and its time with ONNX Runtime's.

Usage: compare.py BISEL FOLDER. What is downloaded and lowered stays in the folder for the next run.
"""

import ctypes
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

TOKENS = 128
FEATURES = 384
VOCABULARY = 30522
TOLERANCE = 1e-3
ROUNDS = 40

Inputs = dict[str, NDArray[np.int64]]
Model = Callable[[], NDArray[np.float32]]


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def lower(fixed: Path, linalg: Path) -> None:
    """Writes the model with static shapes, and then as linalg."""
    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    for value in [*model.graph.input, *model.graph.output]:
        batch, tokens, *_ = value.type.tensor_type.shape.dim
        batch.dim_value, tokens.dim_value = 1, TOKENS
    # These still have the symbolic shapes.
    del model.graph.value_info[:]
    onnx.save(model, fixed)
    tools, imported = Path(sys.executable).parent, linalg.with_suffix(".torch.mlir")
    run(tools / "torch-mlir-import-onnx", fixed, "--opset-version", "17", "-o", imported)
    pipelines = [
        "--torch-onnx-to-torch-backend-pipeline",
        "--torch-backend-to-linalg-on-tensors-backend-pipeline",
    ]
    run(tools / "torch-mlir-opt", *pipelines, imported, "-o", linalg)


def ours(library: Path, inputs: Inputs) -> Model:
    entry, free = ctypes.CDLL(str(library))._mlir_ciface_torch_jit, ctypes.CDLL(None).free
    # A descriptor has two pointers, an offset, the sizes and the strides.
    arguments = [
        (ctypes.c_int64 * 7)(0, array.ctypes.data, 0, 1, TOKENS, TOKENS, 1)
        for array in inputs.values()
    ]

    def call() -> NDArray[np.float32]:
        result, copy = (ctypes.c_size_t * 9)(), np.empty((1, TOKENS, FEATURES), np.float32)
        entry(result, *arguments)
        ctypes.memmove(copy.ctypes.data, result[1], copy.nbytes)
        free(ctypes.c_void_p(result[0]))
        return copy

    return call


def theirs(model: Path, inputs: Inputs) -> Model:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    runner = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda: np.asarray(runner.run(None, inputs)[0])


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def main(bisel: str, folder: Path) -> bool:
    names = ("model.onnx", "model.mlir", "model.o", "model.so")
    fixed, linalg, code, library = (folder / name for name in names)
    if not linalg.exists():
        lower(fixed, linalg)
    header = f"--emit-header={folder / 'model.h'}"
    compiling = seconds(lambda: run(bisel, "-O2", "-mcpu=native", linalg, header, "-o", code))
    run("cc", "-shared", code, "-lm", "-o", library)

    # The last tokens are padding, so that the mask matters.
    inputs: Inputs = {
        "input_ids": np.random.default_rng(1).integers(0, VOCABULARY, (1, TOKENS)),
        "attention_mask": (np.arange(TOKENS)[None] < TOKENS - 9).astype(np.int64),
        "token_type_ids": (np.arange(TOKENS)[None] >= TOKENS // 2).astype(np.int64),
    }
    models = [ours(library, inputs), theirs(fixed, inputs)]
    difference = float(np.abs(models[0]() - models[1]()).max())
    # They take turns, and each gets a few runs to fill the caches.
    rounds = [[min(seconds(model) for _ in range(3)) for model in models] for _ in range(ROUNDS)]
    own, other = np.median(rounds, axis=0)
    print(f"compiled {linalg.stat().st_size / 1e6:.0f} MB of MLIR in {compiling:.1f} s")
    print(f"greatest difference from ONNX Runtime {onnxruntime.__version__}: {difference:.1e}")
    print(f"Bisel {1e3 * own:.2f} ms, ONNX Runtime {1e3 * other:.2f} ms: {own / other:.2f}")
    return difference <= TOLERANCE


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(0 if main(sys.argv[1], Path(sys.argv[2]).resolve()) else "the results differ")
