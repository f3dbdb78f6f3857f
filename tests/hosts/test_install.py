"""`crossframe install`, and what `crossframe doctor` then says."""

import os
import runpy
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from crossframe.hosts import installing
from support import ROOT, cli, write


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A home of its own, and a Python that is no virtual environment, so that nothing is written into ours."""
    for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(sys, "base_prefix", sys.prefix)


def hosts():
    return cli("doctor").stdout.partition("\nHosts\n")[2]


def test_an_active_environment_gives_gstreamer_the_element(gstreamer, tmp_path, monkeypatch):
    if not os.path.isdir("/usr/lib/python3/dist-packages/gi") or gstreamer.programs.resolve() != Path("/usr/bin"):
        pytest.skip("this is not Debian's or Ubuntu's GStreamer")
    monkeypatch.undo()
    folder = tmp_path / "my env"
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    write(packages / "editable.pth", "\n".join([f"{ROOT}/plugin", f"{ROOT}/nodes", *site.getsitepackages()]))
    env = {"HOME": str(tmp_path), "PATH": f"{folder}/bin:{gstreamer.env['PATH']}"}

    def command(*words):
        words = [folder / "bin/python", "-m", "crossframe", *words]
        return subprocess.run(words, env=gstreamer.env | env, capture_output=True, text=True, check=True).stdout

    assert gstreamer.run("gst-inspect-1.0", "crossframe", HOME=str(tmp_path)).returncode  # the registry is now stale
    assert f"{tmp_path}/.gstreamer-1.0/plugins/python" in command("install", "gstreamer")
    write(tmp_path / "look.yaml", "nodes: {video: {type: input}, red: {type: solid, color: red}}")
    words = "videotestsrc num-buffers=1 ! video/x-raw,width=2,height=2 ! glupload ! crossframe pipeline=look.yaml"
    words += " ! gldownload ! video/x-raw ! filesink location=out.raw"
    result = gstreamer.run("gst-launch-1.0", *words.split(), cwd=tmp_path, **env)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "out.raw").read_bytes() == bytes([255, 0, 0, 255] * 4)
    assert f"GStreamer installed in {tmp_path}/.gstreamer-1.0/plugins works" in " ".join(command("doctor").split())


def test_another_version_of_python_is_named_on_the_bus_and_by_the_doctor(gstreamer, tmp_path, monkeypatch):
    assert cli("install", "gstreamer", tmp_path / "plugins").exit_code == 0
    stub, ours = tmp_path / "plugins" / installing.GSTREAMER_STUB, f"3.{sys.version_info.minor}"
    stub.write_text(stub.read_text("utf-8").replace(f"'{ours}'", "'3.99'"), encoding="utf-8")
    env = {"HOME": str(tmp_path), "GST_PLUGIN_PATH": str(tmp_path / "plugins"), "XDG_CONFIG_HOME": str(tmp_path)}
    result = gstreamer.run("gst-launch-1.0", *["fakesrc", "!", "crossframe", "pipeline=a.yaml", "!", "fakesink"], **env)
    said = f"installed for Python 3.99, and GStreamer runs Python {ours}"
    assert result.returncode and said in result.stderr
    for name in set(os.environ) - set(gstreamer.env):
        monkeypatch.delenv(name)
    for name, value in (gstreamer.env | env).items():
        monkeypatch.setenv(name, value)
    assert said in hosts()
    monkeypatch.delenv("GST_PLUGIN_PATH")
    assert "must be in GST_PLUGIN_PATH" in hosts()
    monkeypatch.setenv("PATH", "")
    assert "there is no gst-inspect-1.0" in hosts()


def test_installing_again_changes_nothing_and_the_doctor_follows(tmp_path):
    assert hosts().count("not installed") == 2
    comfyui = tmp_path / "Comfy UI"
    (comfyui / "custom_nodes").mkdir(parents=True)
    assert cli("install", "comfyui", comfyui).exit_code == 0
    stub = comfyui / installing.COMFYUI_STUB
    mine, text = write(stub.with_name("pipelines") / "mine.yaml", "# mine"), stub.read_bytes()
    assert cli("install", "comfyui", comfyui).exit_code == 0
    assert (stub.read_bytes(), mine.read_bytes()) == (text, b"# mine")
    assert hosts().count(f"installed in {comfyui}\n") == 1
    stub.unlink()
    assert hosts().count("not installed") == 2


@pytest.mark.parametrize("host", ["gstreamer", "comfyui"])
def test_a_file_of_someone_elses_stays(tmp_path, host):
    stub = tmp_path / getattr(installing, f"{host.upper()}_STUB")
    stub.parent.mkdir(parents=True)
    write(stub, "# mine")
    result = cli("install", host, tmp_path)
    assert result.exit_code == 2 and "Crossframe did not write it" in result.stderr
    assert stub.read_bytes() == b"# mine"


def test_a_wrong_folder_is_refused(tmp_path):
    assert "it has no `custom_nodes`" in cli("install", "comfyui", tmp_path).stderr
    assert "does not exist" in cli("install", "comfyui", tmp_path / "none").stderr
    write(tmp_path / "python", "a file")
    result = cli("install", "gstreamer", tmp_path)
    assert result.exit_code == 2 and f"cannot write {tmp_path / 'python'}" in result.stderr


def test_a_comfyui_without_the_package_is_told_how_to_get_it(tmp_path, monkeypatch):
    (tmp_path / "custom_nodes").mkdir()
    stub = installing.install_comfyui(tmp_path)
    monkeypatch.setitem(sys.modules, "crossframe.hosts.comfyui.node", None)
    with pytest.raises(ImportError, match="-m pip install"):
        runpy.run_path(str(stub))
