import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def test_a_wheel_runs_from_any_folder_with_its_files(site, tmp_path):
    build = ["hatchling", "build", "--target", "wheel", "--directory", tmp_path / "dist"]
    subprocess.run([sys.executable, "-m", *build], cwd=ROOT, check=True, capture_output=True)
    (wheel,) = (tmp_path / "dist").glob("django_agentsite-*.whl")
    shutil.unpack_archive(wheel, tmp_path / "installed", "zip")
    site.env["PYTHONPATH"] = str(tmp_path / "installed")
    code = "import agentsite.settings as s, chat; print(s.ASSETS, chat.__file__)"
    paths = site.run("shell", "-v0", "-c", code).stdout.split()
    assert all(path.startswith(str(tmp_path)) for path in paths)

    site.start("--demo")
    page = httpx2.get(f"{site.url}/accounts/login/", headers={"Accept-Language": "ru"})
    assert "Только что запустили сервер?" in page.text
    for path in ["agentsite/chat.css", "unfold/css/styles.css", "ninja/swagger-ui.css"]:
        assert httpx2.get(f"{site.url}/static/{path}").status_code == 200
