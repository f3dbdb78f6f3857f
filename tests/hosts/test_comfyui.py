"""The node, called as ComfyUI calls it: in a thread, in inference mode, with float32 tensors from 0 to 1."""

import json
import math
import runpy
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from crossframe import PipelineError, UsageError
from support import ROOT, cli, python, shader, write

torch = pytest.importorskip("torch")

INPUT = {"type": "input"}
PIXEL = "texelFetch(iChannel0, ivec2(p), 0)"
HALF = shader(f"o = vec4({PIXEL}.rgb / 2.0, {PIXEL}.a);", "image")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


class ComfyUI:
    def __init__(self, folder):
        (folder / "custom_nodes").mkdir()
        assert cli("install", "comfyui", folder).exit_code == 0
        (stub,) = folder.glob("custom_nodes/*/__init__.py")
        self.pipelines = stub.with_name("pipelines")
        self.node = runpy.run_path(str(stub))["NODE_CLASS_MAPPINGS"]["Crossframe"]

    def save(self, nodes, **settings):
        write(self.pipelines / "look.yaml", json.dumps({**settings, "nodes": nodes}))

    def run(self, pipeline="look.yaml", **inputs):
        with ThreadPoolExecutor(1) as worker:
            call = torch.inference_mode()(getattr(self.node(), self.node.FUNCTION))
            return worker.submit(call, pipeline=pipeline, **inputs).result()


@pytest.fixture
def comfy(tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "config"))
    return ComfyUI(tmp_path)


def batch(*shape, device="cpu"):
    return torch.rand(shape, generator=torch.Generator().manual_seed(1)).to(device)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("channels", [3, 4])
def test_images_keep_their_layout_device_and_precision(comfy, device, channels):
    comfy.save({"image": INPUT, "half": HALF})
    images = batch(5, channels, 7, 9, device=device).movedim(1, -1)  # a view, as a VAE's decoder gives
    before, expected = images.clone(), images.clone()
    expected[..., :3] /= 2
    image, mask = comfy.run(image=images)
    assert (image.dtype, image.device, mask.dtype, mask.device) == (torch.float32, images.device) * 2
    assert torch.equal(image, expected) and torch.equal(images, before)
    assert torch.equal(mask, 1 - images[..., 3] if channels == 4 else torch.zeros(5, 7, 9, device=device))


@pytest.mark.parametrize("device", DEVICES)
def test_a_mask_comes_out_as_a_mask_and_as_grey(comfy, device):
    write(comfy.pipelines / "top.py", "def top(mask): return 1 - mask[:3]")
    comfy.save({"any": INPUT, "top": python("top.py:top", "any", size="9x3")})
    masks = batch(2, 7, 9, device=device)
    image, mask = comfy.run(mask=masks)
    assert torch.equal(mask, 1 - masks[:, :3]) and torch.equal(image, mask[..., None].expand(2, 3, 9, 3))


def test_one_mask_serves_every_image_and_rows_count_from_the_top(comfy):
    body = f"o = vec4({PIXEL}.r * texelFetch(iChannel1, ivec2(p), 0).r, floor(p.y) / 8.0, 0.0, 1.0);"
    comfy.save({"mask": INPUT, "photo": INPUT, "both": shader(body, "photo", "mask")})
    images, mask = batch(3, 7, 9, 3), batch(7, 9)
    image, _ = comfy.run(image=images, mask=mask)
    assert torch.equal(image[..., 0], images[..., 0] * mask)
    assert (image[0, :, 0, 1] * 8).tolist() == [6, 5, 4, 3, 2, 1, 0]


def test_results_are_clamped_and_other_formats_become_float32(comfy):
    comfy.save({"image": INPUT, "wild": shader("o = vec4(-1.0, 7.0, uintBitsToFloat(0x7FC00000u), 1.0);", "image")})
    assert comfy.run(image=batch(1, 2, 2, 3).half())[0][0, 0, 0].tolist() == [0, 1, 0]
    comfy.save({"colour": {"type": "solid", "color": "#ff3300"}}, size="3x2", frames=4)
    assert torch.allclose(comfy.run()[0], torch.tensor([1, 0.2, 0]).expand(4, 2, 3, 3))


def steps(comfy, count, device="cpu"):
    """The order in which the frames pass two functions that have a shader between them."""
    log = comfy.pipelines / "log"
    write(comfy.pipelines / "note.py", f"def note(image, mark): open({str(log)!r}, 'a').write(mark)")
    first, last = (python("note.py:note", name, params={"mark": name[0]}) for name in ("image", "half"))
    comfy.save({"image": INPUT, "first": first, "half": HALF | {"inputs": ["first"]}, "last": last})
    images = batch(count, 16, 16, 3, device=device)
    assert torch.equal(comfy.run(image=images)[0], images / 2)
    return log.read_text("utf-8")


@pytest.mark.parametrize("device", DEVICES)
def test_the_batch_is_one_window(comfy, device):
    assert steps(comfy, 70, device) == "i" * 70 + "h" * 70


def test_it_is_split_where_memory_is_short(comfy, monkeypatch):
    monkeypatch.setattr("crossframe.hosts.comfyui.batch._free_memory", lambda machine: 100_000)
    assert "hi" in steps(comfy, 30)


def test_a_batch_is_a_clip_that_can_be_reversed(comfy):
    nodes = {"image": INPUT, "back": {"type": "retime", "input": "image", "speed": -1}}
    comfy.save(nodes | {"both": {"type": "side_by_side", "inputs": ["image", "back"]}})
    images = batch(5, 4, 4, 3)
    assert torch.allclose(comfy.run(image=images)[0], torch.cat([images, images.flip(0)], 2), atol=1e-6)


def test_state_runs_along_the_batch_and_not_into_the_next_run(comfy):
    total = shader(f"o = vec4({PIXEL}.rgb + texelFetch(iChannel1, ivec2(p), 0).rgb, 1.0);", "image", "before")
    comfy.save({"image": INPUT, "before": {"type": "feedback", "input": "total"}, "total": total}, output="total")
    for _ in range(2):
        assert comfy.run(image=torch.full((3, 2, 2, 3), 0.25))[0][:, 0, 0, 0].tolist() == [0.25, 0.5, 0.75]


def test_the_example_workflow(comfy):
    shutil.copytree(ROOT / "examples/comfyui", comfy.pipelines, dirs_exist_ok=True)
    (inputs,) = (
        node["inputs"]
        for node in json.loads((comfy.pipelines / "workflow.json").read_text("utf-8")).values()
        if node["class_type"] == "Crossframe"
    )
    kinds = comfy.node.INPUT_TYPES()
    assert kinds["required"]["pipeline"][0] == [inputs["pipeline"]]
    assert inputs.keys() <= {*kinds["required"], *kinds["optional"]}
    greys = torch.tensor([0, 0.5, 1])[:, None, None, None].expand(3, 100, 100, 3)
    image, _ = comfy.run(inputs["pipeline"], image=greys, vars=inputs["vars"] + "\npaper: '#ff8000'")
    assert torch.allclose(image.mean((1, 2)), greys[:, 0, 0] * torch.tensor([1, 128 / 255, 0]), atol=0.02)


def test_it_runs_again_only_after_one_of_its_files_is_saved(comfy):
    files = {
        "look.glsl": '#include "gain.glsl"\n' + HALF["code"].replace("2.0", "GAIN"),
        "gain.glsl": "#define GAIN 2.0\n",
        "effect.py": "from amount import AMOUNT\ndef add(image): return image + AMOUNT\n",
        "amount.py": "AMOUNT = 0.0\n",
        "other.yaml": "nodes: {}\n",
    }
    for name, text in files.items():
        write(comfy.pipelines / name, text)
    dim = {"type": "shader", "file": "look.glsl", "input": "image"}
    comfy.save({"image": INPUT, "dim": dim, "add": python("effect.py:add", "dim")})

    def fingerprint():
        return comfy.node.IS_CHANGED(pipeline="look.yaml", vars="", image=None)

    seen = [fingerprint()]
    assert comfy.run(image=torch.ones(1, 2, 2, 3))[0].unique().tolist() == [0.5]
    write(comfy.pipelines / "other.yaml", "# edited")
    assert fingerprint() == seen[0]
    for name in ("look.yaml", "look.glsl", "gain.glsl", "effect.py", "amount.py"):
        text = (comfy.pipelines / name).read_text("utf-8")
        write(comfy.pipelines / name, text.replace("2.0", "4.0").replace("= 0.0", "= 0.125") + "\n")
        assert fingerprint() not in seen
        seen.append(fingerprint())
    assert comfy.run(image=torch.ones(1, 2, 2, 3))[0].unique().tolist() == [0.375]
    assert fingerprint() == seen[-1]
    assert math.isnan(comfy.node.IS_CHANGED(pipeline=None))


def test_an_interruption_stops_it_within_the_window_and_progress_is_shown(comfy, monkeypatch):
    class Interrupted(Exception):
        pass

    def check():
        if log.exists():
            raise Interrupted

    shown, log = [], comfy.pipelines / "log"
    bar = SimpleNamespace(update_absolute=lambda done, total: shown.append((done, total)))
    monkeypatch.setitem(sys.modules, "comfy.utils", SimpleNamespace(ProgressBar=lambda total: bar))
    management = SimpleNamespace(throw_exception_if_processing_interrupted=check)
    monkeypatch.setitem(sys.modules, "comfy.model_management", management)
    comfy.save({"image": INPUT, "half": HALF})
    comfy.run(image=batch(3, 2, 2, 3))
    assert shown == [(1, 3), (2, 3), (3, 3)]
    with pytest.raises(Interrupted):
        steps(comfy, 5)
    assert log.read_text("utf-8") == "i"


def test_a_workflow_names_only_pipelines_in_the_folder(comfy, tmp_path):
    comfy.save({"image": INPUT})
    outside = shutil.copy(comfy.pipelines / "look.yaml", tmp_path)
    for name in (outside, "../../../look.yaml", "lok.yaml"):
        with pytest.raises(PipelineError, match=r"(?s)there is no pipeline.*Known pipelines: look.yaml"):
            comfy.run(name, image=batch(1, 2, 2, 3))


@pytest.mark.parametrize("path", ["../../../secret.png", "{folder}/secret.png", "~/secret.png", "file://secret.png"])
def test_a_workflows_variables_stay_in_the_folder_unless_they_are_captions(comfy, tmp_path, path):
    variables = json.dumps({"name": path.format(folder=tmp_path)})
    comfy.save({"logo": {"type": "read", "path": "${name}"}}, vars={"name": "logo.png"})
    with pytest.raises(PipelineError, match="may not lead out"):
        comfy.run(vars=variables)
    comfy.save({"caption": {"type": "text", "text": "${name}"}}, vars={"name": ""}, size="64x64")
    assert comfy.run(vars=variables)[0].max() > 0.5


def test_a_variable_may_name_a_file_beside_the_pipeline_and_outputs_are_not_written(comfy):
    shutil.copy(ROOT / "docs/images/demo.png", comfy.pipelines / "mine.png")
    nodes = {"logo": {"type": "read", "path": "${name}"}, "out": {"type": "write", "input": "logo", "path": "out.png"}}
    comfy.save(nodes, vars={"name": "logo.png"})
    assert comfy.run(vars="name: mine.png")[0].shape == (1, 576, 1024, 3)
    assert not (comfy.pipelines / "out.png").exists()


@pytest.mark.parametrize(
    ("nodes", "shapes", "said"),
    [
        ({"image": INPUT}, {"image": (4, 4, 3)}, r"the image has the shape \[4, 4, 3\]"),
        ({"image": INPUT}, {"image": (0, 4, 4, 3)}, "the image has the shape"),
        ({"image": INPUT}, {"mask": (1, 4, 4, 3)}, "the mask has the shape"),
        ({"image": INPUT}, {}, "links nothing, and the file's `input` nodes are: image"),
        ({"a": INPUT, "b": INPUT}, {"image": (1, 4, 4, 3), "mask": (4, 4)}, "name one `mask`"),
        ({"a": INPUT, "mask": INPUT}, {"image": (2, 4, 4, 3), "mask": (3, 4, 4)}, "2 images and 3 masks"),
        ({"a": INPUT | {"size": "8x8"}}, {"image": (1, 4, 4, 3)}, "the batch is 4x4"),
        ({"a": INPUT, "b": {"type": "tensor", "input": "a"}}, {"image": (1, 4, 4, 3)}, "and no picture"),
    ],
)
def test_what_does_not_fit_is_refused(comfy, nodes, shapes, said):
    comfy.save(nodes)
    with pytest.raises((PipelineError, UsageError), match=said):
        comfy.run(**{name: batch(*shape) for name, shape in shapes.items()})


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_functions_get_cupy_and_its_memory_is_given_back(comfy, device):
    import cupy

    write(comfy.pipelines / "flip.py", "import cupy\ndef flip(image): return cupy.flipud(image) + cupy.zeros(1, 'f')")
    comfy.save({"image": INPUT, "half": HALF, "flip": python("flip.py:flip", "half")}, route="alias")
    images = batch(8, 256, 256, 3, device=device)
    assert torch.equal(comfy.run(image=images)[0], images.flip(1) / 2)
    assert cupy.get_default_memory_pool().free_bytes() < 256 * 256 * 16 * 8


@pytest.mark.gpu
def test_cuda_tensors_never_reach_the_host_and_wait_for_torch(comfy, monkeypatch):
    from crossframe import arrays
    from crossframe.pipeline import ports

    def on_device(value, xp=None):
        array = as_array(value, xp)
        assert type(array).__module__.startswith("cupy") or array.dtype == "uint8"  # the route's trial has bytes
        return array

    as_array = arrays.as_array
    for module in (arrays, ports):
        monkeypatch.setattr(module, "as_array", on_device)
    comfy.save({"image": INPUT, "half": HALF}, route="alias")
    images = torch.zeros(4, 64, 64, 3, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(2_000_000_000)
        images += 1
    assert comfy.run(image=images)[0].unique().tolist() == [0.5]
