"""Models from the hub on the corpus's photos, against timm's and transformers' own pipelines.

Those resize bytes on the CPU, and round after each axis. A GPU rounds once, so a few pixels differ by one level.
"""

import numpy as np
import pytest

from support import constant, corpus, render

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
timm = pytest.importorskip("timm")
pil = pytest.importorskip("PIL.Image")

RESNET, DETR, DINO = "timm/resnet18.a1_in1k", "facebook/detr-resnet-50", "facebook/dinov2-small"


@pytest.fixture(params=["astronaut.png", "rocket.jpg"])
def photo(request):
    return pil.open(corpus(f"photos/{request.param}")).convert("RGB")


def ours(model, photo, options, output="net", **keys):
    nodes = {"photo": constant(np.array(photo.convert("RGBA"))), "net": {"type": "model", "model": model, **keys}}
    nodes["net"]["input"] = "photo"
    return render(nodes, output, options=options)[0]


@pytest.mark.hub(RESNET)
def test_resnet_agrees_with_timm(photo, options):
    network = timm.create_model(f"hf-hub:{RESNET}", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    wanted = network(prepare(photo)[None]).softmax(-1)[0].detach().numpy()
    np.testing.assert_allclose(ours(RESNET, photo, options), wanted, atol=0.01)
    nearly_tied = np.flatnonzero(wanted > wanted.max() - 0.01)  # the astronaut has two
    best = [wanted.argmax()] if options["device"] == "cpu" else nearly_tied
    assert ours(RESNET, photo, options, "net.label") in map(timm.data.ImageNetInfo().index_to_description, best)


@pytest.mark.hub(DETR)
def test_detr_s_boxes_are_within_two_pixels_of_transformers(photo, options):
    """On the CPU all hundred of them. One level moves those that the model has no faith in."""
    pipeline = transformers.pipeline("object-detection", DETR, device="cpu")
    wanted, rows = pipeline(photo, threshold=0), ours(DETR, photo, options, threshold=0)
    labels = np.array([pipeline.model.config.id2label[int(row[5])] for row in rows])
    assert len(rows) == len(wanted) == 100
    least, drift = (0, 0.02) if options["device"] == "cpu" else (0.2, 0.1)
    wanted = [each for each in wanted if each["score"] >= least]
    assert np.count_nonzero(rows[:, 4] >= least) == len(wanted)
    worst = 0
    for each in wanted:
        alike = rows[(labels == each["label"]) & (np.abs(rows[:, 4] - each["score"]) < drift)]
        assert len(alike), f"no box has the label and score of {each}"
        worst = max(worst, np.abs(alike[:, :4] - list(each["box"].values())).max(1).min())
    assert worst <= 2


@pytest.mark.hub(DINO)
def test_dino_s_features_agree_with_transformers(photo, options):
    (wanted,) = transformers.pipeline("image-feature-extraction", DINO, device="cpu")(photo, pool=True)
    features = ours(DINO, photo, options)
    assert features.shape == (384,)
    assert np.linalg.norm(features - wanted) < (0.02 if options["device"] == "cpu" else 0.05) * np.linalg.norm(wanted)
