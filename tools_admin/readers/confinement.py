"""What a reader's process gives up before it sees a file, in case a file takes over a decoder."""

import ctypes
import os
import resource
import struct
import sys
from contextlib import suppress
from pathlib import Path

from tools_admin.readers import limits

# From <linux/landlock.h> and <linux/prctl.h>.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION = PATH_BENEATH = 1
READ_FILE, READ_DIR = 1 << 2, 1 << 3
BIND_AND_CONNECT_TCP = ABSTRACT_SOCKETS_AND_SIGNALS = 0b11
NO_NEW_PRIVILEGES = 38

SYSTEM = [
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"),
    *("/etc/ld.so.cache", "/usr/share/fonts"),
]


def confine() -> None:
    os.nice(5)
    # The site watches the memory in use. This stops what grows faster than it looks.
    caps = {resource.RLIMIT_AS: 2 * limits.MAX_MEMORY, resource.RLIMIT_CORE: 0}
    for which, most in caps.items():
        with suppress(ValueError, OSError):  # macOS refuses the first, or it is lower already.
            resource.setrlimit(which, (most, most))
    if landlock_version():
        allow_only(code_folders())


def code_folders() -> list[Path]:
    """Not all of `sys.path`: the folder that the site was started in may hold its secrets."""
    project = Path(__file__).parents[2]
    return [
        *map(Path, SYSTEM),
        *(Path(one) for one in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep) if one),
        *{Path(sys.base_prefix, name) for name in ("lib", sys.platlibdir)},
        *(Path(one) for one in sys.path if any(Path(one).glob("*.dist-info"))),
        project / "tools_admin",
        project / "audit",
    ]


def system_call(*arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(one) if isinstance(one, int) else one for one in arguments]
    result = ctypes.CDLL(None, use_errno=True).syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock")
    return result


def landlock_version() -> int:
    """0 where there is none: on macOS, before Linux 5.13, or where it is turned off."""
    try:
        return system_call(CREATE_RULESET, None, 0, ASK_VERSION) if sys.platform == "linux" else 0
    except OSError:
        return 0


def allow_only(readable: list[Path]) -> None:
    """From now on this process can read these paths, and open, write or run no other file."""
    version = landlock_version()
    rights_to_files = {1: 13, 2: 14}.get(version, 15)
    denied = struct.pack(
        "=QQQ",
        (1 << rights_to_files) - 1,
        BIND_AND_CONNECT_TCP if version >= 4 else 0,
        ABSTRACT_SOCKETS_AND_SIGNALS if version >= 6 else 0,
    )
    ruleset = system_call(CREATE_RULESET, denied, len(denied), 0)
    for path in readable:
        with suppress(OSError):  # No system has them all.
            rights = READ_FILE | READ_DIR if path.is_dir() else READ_FILE
            opened = os.open(path, os.O_RDONLY)
            system_call(ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", rights, opened), 0)
            os.close(opened)
    ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (NO_NEW_PRIVILEGES, 1, 0, 0, 0)))
    system_call(RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
