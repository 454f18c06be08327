"""The speed baseline must really be the paper's network."""

from pathlib import Path

import torch
from paper_backbone import UsefTfGridNet
from reference.seeded import seeded
from safetensors.torch import load_file


def test_it_gives_the_output_of_the_authors_code():
    network = UsefTfGridNet().eval()
    network.load_state_dict({name: torch.tensor(seeded(name, w.shape)) for name, w in network.state_dict().items()})
    known = load_file(Path(__file__).parent / "reference" / "usef-tfgridnet.safetensors")
    with torch.inference_mode():
        output = network(known["mixture"], known["enrollment"])
    assert sum(weight.numel() for weight in network.parameters()) == 15_641_885
    assert (output - known["output"]).norm() < 1e-4 * known["output"].norm()
