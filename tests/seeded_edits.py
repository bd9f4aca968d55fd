#!/usr/bin/env python3
"""Edits CUDA sources at random, and after each edit compares gpushim's compile with nvcc's, byte for byte.

Each line of LIST is a source and its options, as a shell would split them. The source and the headers beside it are
copied first, so they stay as they are. A source that nvcc cannot compile unedited is passed over.

It prints a line for each edit, then the totals. It exits 1 if any result differed, and keeps the directory of each.
"""

import argparse
import os
import random
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

OPTIONS = [
    "-c",
    "-c -O2 -MD",
    "-c -O3 -Xcompiler -fPIC -MMD -MP",
    "-dc -O2",
    "-c -O2 -lineinfo --use_fast_math",
    "-c -O3 -Xcompiler -Wall,-fopenmp,-march=native",
    "-dc -dlto -O1 --extended-lambda",
    "-c -O2 -std=c++20 -maxrregcount 64 --objdir-as-tempdir -o fixed.o",
    "-c -g",
    "-c -O2 -G",
]
# A brace that opens a function's body, roughly.
DEVICE_BODY = re.compile(r"__(?:global|device)__[^;{}=]*\([^;{}]*\)\s*\{")
HOST_BODY = re.compile(r"^(?![^\n]*__(?:global|device)__)[a-zA-Z][^;{}=#\n]*\([^;{}]*\)\s*\{", re.MULTILINE)
END = re.compile(r"\Z")
# Each kind of edit adds text after a match, and `@` becomes a random number.
EDITS = {
    "device statement": (DEVICE_BODY, ' if (threadIdx.x == @) printf("@");'),
    "device call": (DEVICE_BODY, "\n  if (threadIdx.x == @) atomicAdd((int*)@, min(1, (int)sqrtf(clock())));\n"),
    "device lines": (DEVICE_BODY, '\n\n  if (threadIdx.x == @)\n    asm volatile("trap;");\n'),
    "device many lines": (DEVICE_BODY, "\n" * 40 + "  if (clock() == @) __threadfence();\n"),
    "device digit": (re.compile(DEVICE_BODY.pattern + r"[^{}]*?[-+*=] ?[1-9](?=[;) ])"), "@"),
    "device warning": (DEVICE_BODY, "\n  int unused@;\n"),
    "device error": (DEVICE_BODY, "\n  undeclared@();\n"),
    "device variable": (END, "\n__device__ int variable@ = @;\n"),
    "new kernel": (END, "\nnamespace { __global__ void k@(int* p) { *p = @; } }\nvoid go@() { k@<<<1, 1>>>(0); }\n"),
    "comment": (re.compile(r";\n"), "// @\n\n"),
    "digit": (re.compile(r"[-+*=,] ?[1-9](?=[;), ])"), "@"),
    "host statement": (HOST_BODY, " { volatile int n = @; (void)n; }"),
    "host lines": (HOST_BODY, "\n  for (volatile int n = 0; n < @;)\n    break;\n"),
    "host assembly": (HOST_BODY, '\n  asm volatile(".skip @, 0x90");\n'),
    "host warning": (END, "\nint returns_nothing@() {}\n"),
    "host constructor": (END, "\nstatic struct Made@ { Made@() { rand(); } } made@;\n"),
    "line macro": (END, "\nint line@() { return __LINE__; }\n"),
    "line builtin": (END, "\nint at@(int line = __builtin_LINE()) { return line; }\nint line@() { return at@(); }\n"),
}


@dataclass
class Run:
    result: dict[str, bytes]
    seconds: float
    cpu_seconds: float
    reused: str


def compile_in(work: Path, command: list[str], environment: dict[str, str]) -> Run:
    out = work / "out"
    out.mkdir()
    start = time.monotonic()
    with open(out / "stdout", "wb") as stdout, open(out / "stderr", "wb") as stderr:
        child = subprocess.Popen(command, cwd=out, env=environment, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.monotonic() - start
    result = {file.name: file.read_bytes() for file in out.iterdir()} | {"status": b"%d" % child.returncode}
    shutil.rmtree(out)
    log = b"".join(re.findall(rb"(?m)^gpushim: .*\n", result["stderr"])).decode()
    result["stderr"] = re.sub(rb"(?m)^gpushim: .*\n", b"", result["stderr"])
    signs = {"assembly": "assembly is reused", "ptxas": "output is reused", "fallback": "after all|in one piece"}
    reused = "+".join(name for name, sign in signs.items() if re.search(sign, log))
    return Run(result, seconds, usage.ru_utime + usage.ru_stime, reused or "nothing")


def edit(files: list[Path], dice: random.Random) -> tuple[str, Path, bytes]:
    """Returns the kind of edit, the file, and what it held. The first file is the source."""
    while True:
        # Most edits are to device code, so that the others are often followed by one.
        kind = dice.choice(list(EDITS) + list(EDITS)[:5] * 2)
        pattern, addition = EDITS[kind]
        file = dice.choice(files) if pattern is DEVICE_BODY else files[0]
        text = file.read_bytes().decode("latin-1")
        if places := [match.end() for match in pattern.finditer(text)]:
            at = dice.choice(places)
            addition = addition.replace("@", str(dice.randrange(1, 10 if addition == "@" else 1000)))
            file.write_bytes((text[:at] + addition + text[at:]).encode("latin-1"))
            return kind + (" in a header" if file != files[0] else ""), file, text.encode("latin-1")


def try_source(args: argparse.Namespace, pin: Path, line: str, nvcc: str) -> list[tuple[Run, Run]]:
    dice = random.Random(f"{args.seed} {line} {nvcc}")
    original, *own_options = shlex.split(line)
    original = Path(original).resolve()
    work = Path(tempfile.mkdtemp(prefix="edits-"))
    (work / "tmp").mkdir()
    text = original.read_text("latin-1")
    headers = [file for file in original.parent.iterdir() if f'"{file.name}"' in text and file.is_file()]
    files = [Path(shutil.copyfile(file, work / file.name)) for file in [original, *headers]]
    options = dice.choice(OPTIONS)
    arguments = ["-arch=sm_80", *options.split(), f"-I{original.parent}", *own_options, f"../{original.name}"]
    environment = os.environ | {"TMPDIR": f"{work}/tmp", "LD_PRELOAD": str(pin), "GPUSHIM_NVCC": nvcc}
    environment |= {"GPUSHIM_LOG": "debug", "GPUSHIM_DISABLE": "retry"}
    # gpushim's repairs of the command are not what is being compared.
    explain = [args.gpushim, "explain", "nvcc", *arguments]
    repaired = subprocess.check_output(explain, cwd=work / "tmp", env=environment | {"GPUSHIM_THREADS": "1"}, text=True)
    bare, shim = shlex.split(repaired.splitlines()[0]), [args.gpushim, "nvcc", *arguments]

    pairs = []
    if compile_in(work, shim, environment).result["status"] != b"0":
        print(f"passed over\t{original}\t{nvcc}\t{options}", flush=True)
    else:
        for _ in range(args.edits):
            kind, file, before = edit(files, dice)
            # nvcc names its files after its process id, so each pair of compiles gets another.
            environment["PINNED_PID"] = str(dice.randrange(1000, 30000))
            ours, theirs = compile_in(work, shim, environment), compile_in(work, bare, environment)
            pairs.append((ours, theirs))
            verdict = "same" if ours.result == theirs.result else f"DIFFERENT in {work}"
            gains = f"{theirs.seconds / ours.seconds:.2f}\t{theirs.cpu_seconds / ours.cpu_seconds:.2f}"
            status = theirs.result["status"].decode()
            print(f"{verdict}\t{original}\t{nvcc}\t{options}\t{kind}\t{status}\t{ours.reused}\t{gains}", flush=True)
            if verdict != "same":
                for side, run in {"ours": ours, "theirs": theirs}.items():
                    for name, content in run.result.items():
                        (work / f"{side}.{name}").write_bytes(content)
                return pairs
            if status != "0":
                file.write_bytes(before)
    shutil.rmtree(work)
    return pairs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpushim", type=os.path.abspath)
    parser.add_argument("list", type=Path)
    parser.add_argument("nvcc", nargs="+")
    parser.add_argument("--edits", type=int, default=3, help="for each source and nvcc, one on top of the other")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        pin = Path(scratch, "pin.so")
        subprocess.run(["gcc", "-shared", "-fPIC", Path(__file__).parent / "inputs/steps/pin.c", "-o", pin], check=True)
        cases = [(line, nvcc) for line in args.list.read_text().splitlines() if line.strip() for nvcc in args.nvcc]
        pairs = [pair for some in pool.map(lambda case: try_source(args, pin, *case), cases) for pair in some]
    if not pairs:
        sys.exit("no source could be compiled")
    differences = sum(ours.result != theirs.result for ours, theirs in pairs)
    gain = statistics.median(theirs.seconds / ours.seconds for ours, theirs in pairs)
    cpu_gain = statistics.median(theirs.cpu_seconds / ours.cpu_seconds for ours, theirs in pairs)
    print(f"{len(pairs)} edits, {differences} differences, median gain {gain:.2f}x, and {cpu_gain:.2f}x in CPU time")
    print("reused:", dict(Counter(ours.reused for ours, _ in pairs)))
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
