"""Train a model, or fine-tune the bundled one, on a folder of speech."""


def add_arguments(parser):
    pass


def run(o):
    pass
