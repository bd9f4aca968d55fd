"""A loopback mirror of NVIDIA's redistributable archives, made from a real conda toolkit's files.

redist_mirror.py build PREFIX RELEASE DIR
    Writes DIR/redistrib_RELEASE.json and one .tar.xz for each component of the toolkit in PREFIX. It does nothing if
    that manifest is there already, and several releases can share a DIR.
redist_mirror.py add TREE RELEASE DIR COMPONENT PLATFORM
    Adds all that is in TREE to that manifest, as one component's archive for a platform such as linux-sbsa.
redist_mirror.py serve DIR
    Serves DIR on a free port, prints the URL, and ends when its standard input is closed. Each request's path is
    printed on standard error. A file with a sibling NAME.cut is cut off halfway. One with a sibling NAME.pieces is cut
    off after each 200 bytes, and can be resumed. There is no listing if DIR has a file named no-listing, and /moved/X
    redirects to /X. It also answers as an HTTP or SOCKS5h proxy, for every host, from the same files.
"""

import fcntl
import hashlib
import io
import json
import sys
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

PLATFORM = "linux-x86_64"
TARGET = "targets/x86_64-linux/"

# NVIDIA's components, by how the names of conda's packages start.
COMPONENTS = {
    "cuda-cccl": "cuda_cccl",
    "cuda-crt": "cuda_crt",
    "cuda-cudart": "cuda_cudart",
    "cuda-cuobjdump": "cuda_cuobjdump",
    "cuda-driver-dev": "cuda_cudart",
    "cuda-nvcc-": "cuda_nvcc",
    "cuda-nvdisasm": "cuda_nvdisasm",
    "cuda-nvml": "cuda_nvml_dev",
    "cuda-nvrtc": "cuda_nvrtc",
    "cuda-nvvm": "libnvvm",
    "libcublas": "libcublas",
    "libcurand": "libcurand",
    "libnvptxcompiler": "libnvptxcompiler",
}
PART_OF_NVCC_BEFORE_13 = {"cuda_crt", "libnvvm", "libnvptxcompiler"}

# conda rewrites this file for its own layout. NVIDIA's looks in lib64, although the archives have only lib.
PROFILE = """TOP = $(_HERE_)/..
CICC_PATH = $(TOP)/nvvm/bin
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
LD_LIBRARY_PATH += $(TOP)/lib:
PATH += $(CICC_PATH):$(_HERE_):
INCLUDES += "-I$(TOP)/$(_TARGET_DIR_)/include" $(_SPACE_)
SYSTEM_INCLUDES += "-isystem" "$(TOP)/$(_TARGET_DIR_)/include/cccl" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/$(_TARGET_DIR_)/lib$(_TARGET_SIZE_)/stubs" "-L$(TOP)/$(_TARGET_DIR_)/lib$(_TARGET_SIZE_)"
"""


def archive_path(conda_path):
    """Where NVIDIA's archive has a file of conda's, or None if the file is conda's own."""
    if conda_path.startswith((f"{TARGET}include/", f"{TARGET}lib/")):
        return conda_path.removeprefix(TARGET)
    return conda_path if conda_path.startswith(("bin/", "nvvm/")) else None


def components_in(prefix, major):
    """Each component's version, and its files by their path in the archive."""
    found = {}
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        name = next((name for start, name in COMPONENTS.items() if package["name"].startswith(start)), None)
        if name is None:
            continue
        if major < 13 and name in PART_OF_NVCC_BEFORE_13:
            name = "cuda_nvcc"
        _, files = found.setdefault(name, (package["version"], {}))
        files.update({archive_path(path): prefix / path for path in package["files"] if archive_path(path)})
    return found


def add_text(archive, name, text):
    entry = tarfile.TarInfo(name)
    entry.size = len(text)
    archive.addfile(entry, io.BytesIO(text.encode()))


def write_archive(path, files):
    top = path.name.removesuffix(".tar.xz")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:xz", preset=0) as archive:
        add_text(archive, f"{top}/LICENSE", "The CUDA Toolkit's licence applies.\n")
        for name, source in sorted(files.items()):
            if name == "bin/nvcc.profile":
                add_text(archive, f"{top}/{name}", PROFILE)
            else:
                archive.add(source, f"{top}/{name}", recursive=False)


def publish(mirror, manifest, name, version, platform, files):
    """Writes an archive, and lists it in the manifest."""
    relative_path = f"{name}/{platform}/{name}-{platform}-{version}-archive.tar.xz"
    write_archive(mirror / relative_path, files)
    content = (mirror / relative_path).read_bytes()
    about = {"name": name, "license": "CUDA Toolkit", "license_path": f"{name}/LICENSE.txt", "version": version}
    manifest.setdefault(name, about)[platform] = {
        "relative_path": relative_path,
        "sha256": hashlib.sha256(content).hexdigest(),
        "md5": hashlib.md5(content).hexdigest(),
        "size": str(len(content)),
    }


def build(prefix, release, mirror):
    mirror = Path(mirror)
    mirror.mkdir(parents=True, exist_ok=True)
    with open(mirror / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        manifest_path = mirror / f"redistrib_{release}.json"
        if manifest_path.exists():
            return
        manifest = {"release_date": "2025-01-01", "release_label": release, "release_product": "cuda"}
        for name, (version, files) in components_in(Path(prefix), int(release.split(".")[0])).items():
            publish(mirror, manifest, name, version, PLATFORM, files)
        manifest_path.write_text(json.dumps(manifest, indent=4))


def add(tree, release, mirror, name, platform):
    manifest_path = Path(mirror, f"redistrib_{release}.json")
    manifest = json.loads(manifest_path.read_text()) if manifest_path.exists() else {}
    files = {str(path.relative_to(tree)): path for path in Path(tree).rglob("*")}
    publish(Path(mirror), manifest, name, release, platform, files)
    manifest_path.write_text(json.dumps(manifest, indent=4))


class Handler(SimpleHTTPRequestHandler):
    def handle(self):
        if self.rfile.peek(1)[:1] == b"\5":
            self.rfile.read(self.rfile.read(2)[1])
            self.wfile.write(b"\5\0")
            host = self.rfile.read(self.rfile.read(5)[4] + 2)[:-2]
            print("SOCKS", host.decode(), file=sys.stderr, flush=True)
            self.wfile.write(b"\5\0\0\1" + bytes(6))
        super().handle()

    def translate_path(self, path):
        return super().translate_path(urlsplit(path).path)

    def do_GET(self):
        path = Path(self.translate_path(self.path))
        if self.path.startswith("/moved/"):
            self.send_response(302)
            self.send_header("Location", self.path[len("/moved") :])
            self.end_headers()
        elif Path(f"{path}.pieces").exists():
            self.send_piece(path.read_bytes())
        else:
            super().do_GET()

    def send_piece(self, content):
        start = int(self.headers.get("Range", "bytes=0-")[len("bytes=") : -1])
        self.send_response(206 if start else 200)
        self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        self.wfile.write(content[start : start + 200])

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self.close_connection = False

    def list_directory(self, path):
        if Path(self.directory, "no-listing").exists():
            return self.send_error(403)
        return super().list_directory(path)

    def copyfile(self, source, output):
        if Path(self.translate_path(self.path) + ".cut").exists():
            content = source.read()
            output.write(content[: len(content) // 2])
        else:
            super().copyfile(source, output)

    def log_request(self, *_):
        print(self.path, *self.headers.get_all("Proxy-Authorization", []), file=sys.stderr, flush=True)


def serve(mirror):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=mirror))
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.stdin.read()


if __name__ == "__main__":
    {"add": add, "build": build, "serve": serve}[sys.argv[1]](*sys.argv[2:])
