import numpy as np
import pytest

import crossframe

FLAT, DEEP = np.zeros((5, 2), "float32"), np.zeros((5, 3), "float32")


@pytest.mark.parametrize(
    ("inputs", "keys", "message"),
    [
        ({"color": DEEP}, {}, "no input called `position`"),
        ({"position": FLAT, "colour": DEEP}, {}, "no input 'colour'.*'color'"),
        ({"position": {"type": "solid"}}, {}, "'the_position' is a picture"),
        ({"position": DEEP}, {}, r"'the_position' is float32 \[5, 3\].*Add a `camera`"),
        ({"position": FLAT}, {"camera": {}}, "'the_position'.*Take `camera` away"),
        ({"position": FLAT.astype("complex64")}, {}, "'the_position'.*cannot be drawn"),
        ({"position": FLAT, "color": FLAT}, {}, r"'the_color'.*\[n, 3\] or \[n, 4\]"),
        ({"position": FLAT, "color": DEEP[:4]}, {}, "'the_color'.*there are 5 positions"),
        ({"position": FLAT, "point_size": FLAT}, {}, "'the_point_size'.*there are 5 positions"),
        ({"position": FLAT, "indices": FLAT[0]}, {}, "'the_indices'.*dtype: int32"),
        ({"position": FLAT, "indices": np.arange(2)}, {"indices": [0]}, "both a key and an input"),
        ({"position": FLAT}, {"indices": [[0, 1, 2]]}, "`indices`.*points take their vertices 1 at a time"),
        ({"position": FLAT}, {"indices": [[0, 1], [2]]}, "one length"),
        ({"position": FLAT}, {"indices": []}, "needs a list"),
        ({"position": FLAT}, {"primitive": "triangles"}, "'the_position'.*3 at a time"),
        ({"position": FLAT, "background": [FLAT]}, {}, "'the_background' is an array"),
        ({"position": FLAT, "background": {"type": "solid"}}, {"size": "3x3"}, "its background's size"),
        ({"position": DEEP}, {"camera": {"position": [0, 0, 0]}}, "stands on its target"),
        ({"position": FLAT}, {"instances": 2}, "`instances` has no effect without"),
        ({"position": FLAT}, {"vertex": __file__}, "go together"),
    ],
)
def test_refused_when_planning(draw, inputs, keys, message):
    with pytest.raises(crossframe.PipelineError, match=f"(?s){message}"):
        draw(inputs, **keys)


def test_too_few_colours_in_one_frame(draw):
    with pytest.raises(crossframe.NodeError, match="'the_color' has 2 rows, but 5 are drawn"):
        draw({"position": FLAT, "color": [DEEP, DEEP[:2]]}, frames=2)
