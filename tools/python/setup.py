"""Builds winnow._native, with the engine and the filter library compiled in."""

import base64
import hashlib
import os
import platform
import re
import shlex
import shutil
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from setuptools import Command, Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.sdist import sdist

HERE = Path(__file__).resolve().parent
ROOT = HERE if (HERE / "engine").is_dir() else HERE.parents[1]  # an sdist has its own copy
VERSION = re.findall(r"project\(winnow VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
SOURCES = sorted([*HERE.glob("native/*.c"), *ROOT.glob("engine/*/*.c"), *ROOT.glob("filter/*.c")])
INCLUDES = [str(ROOT / folder) for folder in ("engine", "engine/include", "filter/include")]
FLAGS = [
    *("-std=c11", "-O3", "-g0", "-DNDEBUG", "-fvisibility=hidden", "-fno-semantic-interposition"),
    *("-D_GNU_SOURCE", "-D_FILE_OFFSET_BITS=64", f'-DWINNOW_VERSION="{VERSION}"'),
    # Python may end a daemon thread that lacks the GIL, which must not run OWNED's cleanup.
    "-fno-exceptions",
    *shlex.split(os.environ.get("CFLAGS", "")),
]


class BuildInParallel(build_ext):
    def build_extension(self, extension: Extension) -> None:
        def compile_one(source: Path) -> str:
            avx2 = source.name == "hash_avx2.c" and platform.machine() == "x86_64"
            flags = [*FLAGS, "-mavx2"] if avx2 else FLAGS
            return self.compiler.compile(
                [str(source)], self.build_temp, include_dirs=INCLUDES, extra_postargs=flags
            )[0]

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            objects = list(pool.map(compile_one, SOURCES))
        self.compiler.link_shared_object(
            objects,
            self.get_ext_fullpath(extension.name),
            libraries=["lz4", "xxhash", "pthread", "m"],
            # The host may have loaded another libwinnow.
            extra_postargs=["-Wl,-Bsymbolic"],
        )


class SdistWithEngine(sdist):
    def make_release_tree(self, base: str, files: list[str]) -> None:
        super().make_release_tree(base, files)
        shutil.copy(ROOT / "CMakeLists.txt", base)
        for folder in (HERE / "native", ROOT / "engine", ROOT / "filter"):
            shutil.copytree(folder, Path(base, folder.name), dirs_exist_ok=True)


class PlainWheel(Command):
    """Before 70.1, setuptools leaves bdist_wheel to the wheel package, which Python lacks."""

    user_options = [("dist-dir=", "d", "where to put the wheel")]  # noqa: RUF012

    def initialize_options(self) -> None:
        self.dist_dir = "dist"

    def finalize_options(self) -> None:
        pass

    def egg2dist(self, egg_info: str, dist_info: str) -> None:
        os.rename(egg_info, dist_info)
        Path(dist_info, "PKG-INFO").rename(Path(dist_info, "METADATA"))

    def run(self) -> None:
        self.run_command("build")
        self.run_command("egg_info")
        built = Path(self.get_finalized_command("build").build_lib)
        metadata = Path(self.get_finalized_command("egg_info").egg_info, "PKG-INFO")
        python = f"cp{sysconfig.get_config_var('py_version_nodot')}"
        tag = f"{python}-{python}{sys.abiflags}-{sysconfig.get_platform().replace('-', '_')}"
        info = f"winnow-{VERSION}.dist-info"
        files = {str(path.relative_to(built)): path.read_bytes() for path in built.glob("*/*.*")}
        files[f"{info}/METADATA"] = metadata.read_bytes()
        files[f"{info}/WHEEL"] = (
            f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
        )
        record = f"{info}/RECORD,,\n"
        os.makedirs(self.dist_dir, exist_ok=True)
        with ZipFile(f"{self.dist_dir}/winnow-{VERSION}-{tag}.whl", "w", ZIP_DEFLATED) as wheel:
            for name, data in files.items():
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
                record += f"{name},sha256={digest.decode()},{len(data)}\n"
                wheel.writestr(name, data)
            wheel.writestr(f"{info}/RECORD", record)


commands = {"build_ext": BuildInParallel, "sdist": SdistWithEngine}
if not find_spec("wheel") and not find_spec("setuptools.command.bdist_wheel"):
    commands["bdist_wheel"] = PlainWheel
setup(version=VERSION, ext_modules=[Extension("winnow._native", [])], cmdclass=commands)
