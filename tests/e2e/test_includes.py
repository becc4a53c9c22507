"""The lint that keeps the folders in their layers."""

import shutil
import subprocess
import sys

import pytest

from tests.support.agent import ROOT


@pytest.mark.parametrize("file, header, complaint", [
    ("collectors/new/collector.c", "collectors/perf/pmu.h", None),
    ("collectors/new/collector.c", "collectors/uncore/uncore.h", "may not include"),
    ("collectors/perf/new.c", "collectors/ibs/decode.h", "may not include"),
    ("agent/model/new.c", "agent/wire/host.h", "may not include"),
    ("agent/net/new.c", "ibs/v1/telemetry.pb-c.h", None),
    ("agent/analysis/new.c", "ibs/v1/telemetry.pb-c.h", "may not include"),
    ("agent/unlisted/new.c", "agent/base/log.h", "may not include"),
    ("agent/serve/new.c", "agent/serve/http/server.h", "run in a circle")])
def test_an_include_against_the_layers_fails(tmp_path, file, header, complaint):
    for folder in ("agent", "collectors", "config", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(f'#include "{header}"\n')
    result = subprocess.run([sys.executable, ROOT / "tools/check_includes.py", tmp_path],
                            capture_output=True, text=True)
    assert result.returncode == (1 if complaint else 0), result.stderr
    assert (complaint or "") in result.stderr
