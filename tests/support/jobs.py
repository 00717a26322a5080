"""Jobs for tests of the runner and the backends, with no workspace around them."""

from ocrlab._util.hashing import hash_bytes
from ocrlab.backends import BACKENDS
from ocrlab.backends.base import Question
from ocrlab.backends.options import Options
from ocrlab.inference.job import Job, Request
from ocrlab.records import Sample

OLLAMA = {"backend": "ollama", "tag": "vlm"}


def openai(server, **more):
    return {"backend": "openai", "tag": "vlm", "base_url": f"{server.url}/v1", **more}


def make_job(server, count=8, entry=OLLAMA, benchmark="words", question=None, **more):
    """Samples labelled "0", "1" and so on. Only the scripted server could take their bytes for images."""
    model = BACKENDS[entry["backend"]].model_validate(entry)
    samples = [Sample(f"secret-name-{number}.png", str(number)) for number in range(count)]
    images = {sample.id: f"{benchmark} {sample.text}".encode() for sample in samples}
    server.labels |= {images[sample.id]: sample.text for sample in samples}
    asked = {"layout": "line", "prompt": "Read.", "options": Options(num_predict=80)} | (question or {})
    identity = model.identify()
    return Job(
        benchmark,
        entry.get("tag", entry["backend"]),
        model,
        Request(model.backend, identity, model.settings(Question(**asked), identity)),
        samples,
        [hash_bytes(image) for image in images.values()],
        lambda names: ((name, image) for name, image in images.items() if name in names),
        **more,
    )


def only(labels, response):
    """A script in which these labels get the response, and the others are read right."""
    return lambda label, body: response if label in labels else label


def in_turn(label, *responses):
    """A script in which one label gets these responses before it is read right."""
    left = list(responses)
    return lambda asked, body: left.pop(0) if asked == label and left else asked


def texts(answers):
    return [answer.text for answer in answers]


def labels(job):
    return [sample.text for sample in job.samples]
