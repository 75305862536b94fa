"""For the report's tests: stand-ins that skip the sampling or fail, and a reader of figures."""

import base64
import os
import re
import time
from xml.etree import ElementTree

import twinbayes as tb
from twinbayes.topics.topic import for_side

SAMPLING = {"seed": 0, "sampler": "nutpie", "timeout": None}


def exact_draws(topic, inputs, **_):
    """Like `compare_twins`, with exact draws in place of NUTS's."""
    exact = topic.posterior(**for_side(inputs, "analytic"))
    draws = {k: x.reshape(2, 500, *x.shape[1:]) for k, x in exact.sample(1000, seed=0).items()}
    return exact, tb.check_draws(draws, dict(exact), tolerance=1)


def faulty_job(name, **options):
    """Runs in a worker process."""
    if name == "conditioning":
        os._exit(1)
    if name in ("normal_mean", "geometry"):
        raise RuntimeError("planted <fault>")
    from twinbayes.run import run_job

    return run_job(name, **options)


def endless_job(name, traces, sampling):
    """Begins a file, says so, and outlasts any test. Its output stays open while it lives."""
    (traces / f"{name}.nc").write_text("half")
    print("working", flush=True)
    time.sleep(600)


def figure_texts(page):
    """Parsing also proves each image well-formed."""
    images = re.findall('src="data:image/svg\\+xml;base64,(.*?)"', page)
    trees = (ElementTree.fromstring(base64.b64decode(each)) for each in images)
    return [node.text for tree in trees for node in tree.iter() if node.tag.endswith("}text")]
