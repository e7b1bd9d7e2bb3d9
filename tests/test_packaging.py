import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip"]
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
USE_THE_LIBRARY = """
import sys
sys.path.insert(0, sys.argv[1])
import colloc_lib as cl
assert cl.__file__.startswith(sys.argv[1])
assert not {"sympy", "matplotlib", "IPython", "pandas"} & set(sys.modules)
for name in ["breast_cancer", "co2", "digits", "gdp", "penguins"]:
    getattr(cl.datasets, name)()
from colloc_lib.plotting import use_style
use_style()
wine = cl.datasets.wine()
print(cl.fit_lda(wine.x, wine.labels).rank)
"""


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def built_wheel(source):
    run(*PIP, "wheel", *OFFLINE, ".", cwd=source)
    return next(source.glob("*.whl"))


def git_url(source):
    author = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "Copy the package"]):
        run("git", *step, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("route", [built_wheel, git_url])
def test_the_library_and_its_data_work_outside_the_checkout(route, tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT / "colloc_lib", source / "colloc_lib")
    for name in ["pyproject.toml", "README.md", "LICENSE", ".gitignore"]:
        shutil.copy(ROOT / name, source)
    run(*PIP, "install", *OFFLINE, "--target", installed, route(source), cwd=tmp_path)
    assert run(sys.executable, "-c", USE_THE_LIBRARY, installed, cwd=tmp_path).strip() == "2"
