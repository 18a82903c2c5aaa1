import json
import subprocess
import sys
from dataclasses import asdict

import pytest

from corpus.errors import InputError
from fuzz.generator import Settings
from fuzz.generator.stream import Stream


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ops": ["sofmax"]}, "unknown op 'sofmax': did you mean softmax"),
        ({"exclude_ops": ["zzzzzz"]}, "unknown op 'zzzzzz': choose from"),
        ({"dtypes": ["float23"]}, "did you mean float32"),
        ({"features": ["dinamic"]}, "did you mean dynamic"),
        ({"ops": ["add"], "exclude_ops": ["add_"]}, "also excluded"),
        ({"features": ["empty"], "exclude_features": ["empty"]}, "also excluded"),
        ({"features": ["autocast"], "dtypes": ["float32"]}, "autocast needs float16"),
        ({"ops": ["add", "conv2d"], "dtypes": ["int8"]}, "no call of conv2d fits"),
        ({"ops": ["nonzero"], "features": ["dynamic"]}, "needs the feature data-dependent"),
        ({"min_ops": 9, "max_ops": 3}, "raise max_ops"),
        ({"max_elements": 0}, "max_elements must be a whole number"),
        ({"large_bytes": 10**6, "ops": ["conv2d"]}, "large programs need"),
    ],
)
def test_settings_that_cannot_work_name_the_cause(settings, message):
    with pytest.raises(InputError, match=message):
        Stream(Settings(**settings))


def test_settings_survive_json():
    settings = Settings(ops=("add", "mul"), features=("dynamic",), max_ops=4)
    assert Settings(**json.loads(json.dumps(asdict(settings)))) == settings


def test_settings_load_without_torch_or_hypothesis():
    script = (
        "import sys, fuzz.generator.settings; print({'torch', 'hypothesis'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
