"""One site's training under FLARE's Client API. It is handed its features, and reads no recordings."""

import sys

import nvflare.client as flare
import torch
from model import Perceptron
from torch.nn.functional import cross_entropy

task = torch.load(sys.argv[1])
flare.init()
inputs, labels = task["sites"][flare.get_site_name()]
model = Perceptron(task["widths"])
while flare.is_running():
    model.load_state_dict(flare.receive().params)
    accuracy = float((model(inputs).argmax(1) == labels).float().mean())
    optimiser = torch.optim.SGD(
        model.parameters(), task["learning_rate"], momentum=0.8, weight_decay=task["weight_decay"]
    )
    for rows in torch.randint(len(labels), (task["local_steps"], task["batch_size"])):
        batch = inputs[rows]
        optimiser.zero_grad()
        cross_entropy(model(batch + task["input_noise"] * torch.randn_like(batch)), labels[rows]).backward()
        optimiser.step()
    meta = {"NUM_STEPS_CURRENT_ROUND": task["local_steps"]}
    flare.send(flare.FLModel(params=model.state_dict(), metrics={"accuracy": accuracy}, meta=meta))
