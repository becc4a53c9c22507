"""`./dev` where there is dnf and no apt. Stand-ins record the calls; no RHEL is at hand."""

import shutil
import subprocess

from tests.support.agent import ROOT

STAND_INS = {
    "rpm": '[ "$3" = gcc ]',
    "dnf": """case $* in
        *repolist*) printf 'repo id\\ncrb CRB\\ncrb-debug x\\nplus x\\n' ;;
        *) echo "$*" > "${0%/*}/asked" ;;
        esac""",
    "id": "echo 0", "cmake": "true", "ninja": "true"}


def test_dnf_is_asked_for_what_is_missing_by_its_own_names(tmp_path):
    for name in ("dirname", "readlink", "awk"):
        (tmp_path / name).symlink_to(shutil.which(name))
    for name, text in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    subprocess.run([ROOT / "dev", "build"], env={"PATH": tmp_path}, check=True)
    options, packages = (part.split()
                         for part in (tmp_path / "asked").read_text().split(" install "))
    assert [option for option in options if "enablerepo" in option] == ["--enablerepo=crb"]
    assert {"gnutls-devel", "libmicrohttpd-devel", "binutils-devel", "ninja-build"} <= set(packages)
    assert not [
        name for name in packages if name == "gcc" or name.endswith("-dev") or "isal" in name]
